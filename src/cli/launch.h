/* Starts and ends MPI for a process that mpirun or srun has launched. Any other never initialises it. */
#pragma once

#include "tgpipe.h"

/* Collective, once in a process. `*mpi_comm` points at MPI_COMM_WORLD, or is NULL without a launcher. Refuses
 * a launch whose ranks can't find each other; each may then go on alone, with that `*mpi_comm`. */
tgpipe_status tg_launch_begin(const void **mpi_comm);
void tg_launch_end(void);

/* Which of how many processes the launcher says that this is, before MPI can. Where it doesn't say, 0
 * of 1. */
int tg_launch_rank(void);
int tg_launch_count(void);
