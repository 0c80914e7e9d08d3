/* Goes through the rows of a table. */
#pragma once

#include "io/text/entry.h"

/* Takes a good row. The message of a failure leaves the file and the line to the caller. */
typedef tg_status (*tg_table_entry_sink)(void *context, tg_table_entry *entry);

/* Gives every row to `sink`. The first bad one is refused by its line and column, unless the layout's
 * settings skip them. `*count` is the number of rows, bad ones too. */
tg_status tg_table_read(tg_rows *rows, const tg_table_layout *layout, tg_fields *fields,
                        tg_table_entry_sink sink, void *context, int64_t *count);
