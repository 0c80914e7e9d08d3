/* An undo log of node memory. It keeps each row as it was before some passes touched it, so that they can be
 * rolled back at a cost that doesn't depend on the number of nodes. */
#pragma once

#include "store/table.h"
#include "store/transfer.h"

typedef struct {
    const tg_table *table;
    tg_backend *backend;
    int places;  /* of a node, among the rows of writes */
    bool blanks; /* the passes find an empty memory: a row is kept and zeroed before they read it */

    bool *is_kept; /* by row */
    tg_row *rows;  /* those that are, in pinned memory */
    tg_row count;
    tg_table kept;
    float *zeros; /* one row */
    tg_workspace fixed, sized;
} tg_undo_log;

/* Borrows the table. Destroy the zeroed `undo` whatever the status. */
tg_status tg_undo_log_create(tg_undo_log *undo, const tg_table *table, int places, tg_backend *backend);
void tg_undo_log_destroy(tg_undo_log *undo);

/* While the device is idle. Forgets what it has kept, and makes room for `rows` rows. */
tg_status tg_undo_log_begin(tg_undo_log *undo, int64_t rows);

/* Queue what must come before a step's fetch of memory, and before its write lands. Both accept NULL. */
void tg_undo_log_note_reads(tg_undo_log *undo, const tg_lookup *nodes);
void tg_undo_log_note_writes(tg_undo_log *undo, const tg_lookup *writes);

/* Puts the table back as it was at the beginning, and waits. */
void tg_undo_log_roll_back(tg_undo_log *undo, const tg_comm *comm);
