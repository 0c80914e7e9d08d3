/* The life of the HDF5 library in a process. */
#pragma once

#include "base/text.h"

/* Call before MPI starts. HDF5 then shuts down neither at exit nor in MPI_Finalize, where it would crash on a
 * file that failed to close. */
void tg_io_start(void);

tg_short_text tg_io_version(void);
