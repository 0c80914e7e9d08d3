/* The MPI side of tg_comm: for this folder, and for handing HDF5 a communicator. */
#pragma once

#include <mpi.h>

#include "comm/comm.h"

struct tg_comm_mpi {
    MPI_Comm world, host;
};

/* Whether `request` has completed. Asking also drives every other transfer on. */
static inline bool tg_request_done(MPI_Request *request)
{
    int done = 0;
    MPI_Test(request, &done, MPI_STATUS_IGNORE);
    return done;
}
