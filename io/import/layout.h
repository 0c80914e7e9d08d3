/* How a table of events is to be read, as told from its first rows and the user's flags. */
#pragma once

#include "io/import/columns.h"
#include "io/import/sample.h"
#include "io/import/values.h"

typedef struct {
    tg_sample sample;
    const tg_text_row *header; /* in the sample, or NULL */
    int first;                 /* the sample's row at which events begin; earlier ones are titles */
    int width;
    bool row_names;      /* the header had no cell for the first column, and was given an empty one */
    bool doubtful_first; /* the first event is 0,1,2..., which may be a header */
    tg_column_kind *kinds;
    const char **names; /* each column's, from the header or else by its number */
    char *columns_text; /* `kinds` as a value of --columns */
    tg_notation notation;
    bool bipartite;
    const char *bipartite_reason; /* if it wasn't the user's flag */
} tg_layout;

/* Leaves `rows` at its first row. Where the layout can't be told, the message shows the first rows and the
 * flag to add. Destroy `layout` whatever the status. */
tg_status tg_layout_find(tg_layout *layout, tg_rows *rows, const tg_import_settings *settings);
void tg_layout_destroy(tg_layout *layout);

/* The last step of tg_layout_find: sets `notation` from the values of the columns. */
tg_status tg_layout_find_notation(tg_layout *layout, const tg_import_settings *settings);

/* Says on standard error all that was decided. */
void tg_layout_report(const tg_layout *layout);
