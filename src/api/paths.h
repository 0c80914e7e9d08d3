/* What calls make of the paths that they are given. */
#pragma once

#include "base/files.h"

/* The file that the option `init` means: a run folder's best.h5, or else its last.h5, in `room`. Any other
 * path, and NULL, is returned as it is. */
const char *tg_weights_path(const char *path, tg_path *room);

/* Warns if the ending of `output` (may be NULL) promises another format than `format`: "CSV" or "HDF5". */
void tg_warn_of_ending(const char *output, const char *format);
