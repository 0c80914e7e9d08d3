/* What HDF5 takes on trust about an array's storage. A failure sticks in the array's file. */
#pragma once

#include "io/hdf5/h5.h"

/* Refuses a large array of which nearly nothing was written. With `holes`, for an array that can't be all
 * zeros, the holes of a sparse file count as unwritten; that needs a file of this rank alone. */
tg_status tg_h5_check_stored(const tg_h5_array *array, bool holes);

/* Refuses rows of variable-length strings that HDF5 couldn't safely read. */
tg_status tg_h5_check_heap(const tg_h5_array *array, int64_t first, int64_t count);
