/* Copies of rows of node memory, by which the memory is put back as it was, at a cost that doesn't depend on
 * the number of nodes. It undoes passes over an increment, the landing of a predictor's unfinished batch, and
 * the early landing of writes for a checkpoint.
 *
 * Each copy belongs to a *version*. TG_UNDO is the memory as it was, and a caller may number later states
 * from 0, to redo them one at a time. All work on rows is queued on TG_QUEUE_MOVE. */
#pragma once

#include "store/transfer.h"

enum { TG_UNDO = -1 };

/* Zeroed, it is empty. */
typedef struct {
    tg_distinct entries; /* a key is a node with a version; versions never fall */
    tg_row *rows;        /* by entry, pinned: the node's row of the table */
    tg_table values;     /* by entry */
    tg_row copied, applied;
    float *zeros; /* one row */
    tg_workspace workspace;
} tg_undo_log;

/* While the device is idle. Empties it, with room for so many entries: on the device, or where the host can
 * read them. Destroy it whatever the status. */
tg_status tg_undo_log_reset(tg_undo_log *log, int64_t entries, int width, bool on_host, tg_backend *backend);
void tg_undo_log_destroy(tg_undo_log *log);

/* Returns the number of the entry, which is new unless that version has the node. */
tg_row tg_undo_log_add(tg_undo_log *log, int64_t version, tg_node node, tg_row row);

/* Adds the nodes that a lookup asks this rank for, where each has so many `places` among its keys and rows.
 */
void tg_undo_log_add_lookup(tg_undo_log *log, int64_t version, const tg_lookup *lookup, int places);

/* Copies the rows of the entries that were added since the last time. With `blank`, it then zeroes those
 * rows. */
void tg_undo_log_copy(tg_undo_log *log, const tg_table *table, bool blank);

/* Puts into the table those versions up to `last` that it hasn't yet. */
void tg_undo_log_apply(tg_undo_log *log, int64_t last, const tg_table *table);

/* Applies TG_UNDO, waits, and empties the log. */
void tg_undo_log_roll_back(tg_undo_log *log, const tg_table *table, const tg_comm *comm);

static inline int64_t tg_undo_log_version(const tg_undo_log *log, tg_row entry)
{
    return (int64_t)log->entries.keys[entry].with;
}
