/* Turns the rows of a table into staged events. */
#pragma once

#include "io/import/layout.h"
#include "io/import/staging.h"

enum { TG_MAX_ID_BYTES = 1024, TG_MAX_CATEGORIES = 4096 };

/* Starts `staging` for the data set `output`, and adds every row. The first bad one is refused by its line
 * and column. `staging` borrows names from `layout`; destroy it whatever the status. */
tg_status tg_table_read(tg_rows *rows, const tg_layout *layout, const char *output, tg_staging *staging);
