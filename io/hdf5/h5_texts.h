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

/* The same for some rows of an open list of strings. A failure sticks in the file. */
tg_status tg_h5_read_text_rows(const tg_h5_array *array, int64_t first, int64_t count, tg_arena *arena,
                               const char **texts);

/* Writes one, of UTF-8 whose length is fixed unless a variable one takes less room. Not collective. */
tg_status tg_h5_put_texts(tg_h5_file *file, const char *name, int64_t count, const char *const *texts);
