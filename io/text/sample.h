/* A copy of a text's first rows, split at the delimiter that suits them, from which its layout is told. */
#pragma once

#include "io/text/columns.h"

typedef struct {
    const char *name; /* of the input */
    const tg_import_settings *settings;
    tg_delimiter delimiter;
    tg_text_row *rows; /* none of them empty */
    int count;
    int least_width; /* of a row of the table that is looked for */
    int width;       /* the commonest number of cells in a row */
    bool broken;     /* it ends at a row that can't be split */
    tg_arena arena;
} tg_sample;

/* Leaves `rows` at its first row, with the delimiter that makes a table of at least `least_width` columns, or
 * else a comma. Release the arena whatever the status. */
tg_status tg_sample_take(tg_sample *sample, tg_rows *rows, const tg_import_settings *settings,
                         int least_width);

/* Whether `text` is a number or a date, in a usual form or the user's. */
bool tg_sample_is_value(const tg_sample *sample, const char *text);

/* Whether a row could be an event: it has the usual width, three values, and a number or date among them. */
bool tg_sample_is_event(const tg_sample *sample, const tg_text_row *row);

/* Whether a row has the usual or the picked names, which then fill `kinds`. */
bool tg_sample_is_header(const tg_sample *sample, const tg_text_row *row, tg_column_kind *kinds);

/* Refuses the input with the message that was just set, followed by the first rows and `advice`. */
tg_status tg_sample_refuse(const tg_sample *sample, const char *advice);
