/* Keeps the rows of memory that some passes touch as they were before, so that the passes can be undone at a
 * cost that doesn't depend on the number of nodes. */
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
} tg_journal;

/* Borrows the table. Destroy the zeroed `journal` whatever the status. */
tg_status tg_journal_create(tg_journal *journal, const tg_table *table, int places, tg_backend *backend);
void tg_journal_destroy(tg_journal *journal);

/* While the device is idle. Forgets what it has kept, and makes room for `rows` rows. */
tg_status tg_journal_begin(tg_journal *journal, int64_t rows);

/* Queue what must come before a step's fetch of memory, and before its write lands. Both accept NULL. */
void tg_journal_note_reads(tg_journal *journal, const tg_lookup *nodes);
void tg_journal_note_writes(tg_journal *journal, const tg_lookup *writes);

/* Puts the table back as it was at the beginning, and waits. */
void tg_journal_undo(tg_journal *journal, const tg_comm *comm);
