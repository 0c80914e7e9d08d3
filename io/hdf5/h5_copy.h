/* Copying from one file of this rank alone to another. A failure sticks in the file that is written. */
#pragma once

#include "io/hdf5/h5.h"

/* Copies the first `count` rows to an array of the same width, converting them to its type. */
void tg_h5_copy_rows(const tg_h5_array *from, const tg_h5_array *to, int64_t count);

/* Copies every attribute, array, group and link that `to` doesn't have. */
void tg_h5_copy_rest(tg_h5_file *from, tg_h5_file *to);
