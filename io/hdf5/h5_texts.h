/* Arrays of strings, whether their length is fixed or not. */
#pragma once

#include "base/arena.h"
#include "io/hdf5/h5.h"

typedef struct {
    const char **texts;
    int64_t count;
} tg_texts;

/* Reads a whole array into `arena`. One that isn't there has no texts. Not collective. */
tg_status tg_h5_read_texts(tg_h5_file *file, const char *name, tg_arena *arena, tg_texts *texts);

/* Writes one, of fixed-length UTF-8. Not collective. */
tg_status tg_h5_put_texts(tg_h5_file *file, const char *name, int64_t count, const char *const *texts);
