/* A caller's table, for the readers of io/text. Arrays and Arrow streams reach them as lines of CSV, with
 * numbers that read back exactly, so that a table means the same whatever it arrives in. Not collective. */
#pragma once

#include "base/text.h"
#include "data/arrow.h"
#include "io/text/input.h"

typedef struct {
    const char *name;             /* the file's path, or what messages call the table; NULL without a table */
    const tg_text_source *source; /* NULL for a file */

    tgpipe_table table;
    tg_text_source own_source;
    struct ArrowSchema schema;
    struct ArrowArray batch;
    int64_t row, rows; /* of the arrays, or of the batch */
    char *line;
    int64_t length, capacity, taken;
    tg_status status;
    uint64_t digest;
    tg_short_text identity; /* names its contents, once it has been read to its end */
} tg_user_table;

/* Refuses a table that isn't from exactly one place, or has a type of column that can't be read. `given` may
 * be NULL, and what it points at is borrowed. `table` stays where it is; close it whatever the status. */
tg_status tg_user_table_open(tg_user_table *table, const tgpipe_table *given, const char *name);
void tg_user_table_close(tg_user_table *table); /* accepts a zeroed one */

/* Reads a table in memory to its end, for its identity alone. */
tg_status tg_user_table_skip(tg_user_table *table);
