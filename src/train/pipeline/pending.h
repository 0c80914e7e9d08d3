/* The writes of the latest steps, which staleness still hides from the next ones, as whole rows of memory.
 *
 * A checkpoint's memory has every write landed. To take a pass up again, the rows of TG_UNDO first put back
 * what the next step may see, and each step's rows then land when its write would have. */
#pragma once

#include "io/checkpoint.h"
#include "store/table.h"

enum { TG_UNDO = -1 };

typedef struct {
    int64_t step; /* from 0 in the epoch, or TG_UNDO */
    tg_node node;
} tg_pending_key;

/* Of this rank's nodes, by step and then by node. Zeroed, it is empty. */
typedef struct {
    int64_t count, landed;
    tg_pending_key *keys;
    tg_row *places; /* in the table; pinned, as are the rows */
    float *rows;
    tg_arena host, pinned;
} tg_pending;

/* Takes room for `most` rows of the table. Destroy `pending` whatever the status, once the device is idle. */
tg_status tg_pending_create(tg_pending *pending, int64_t most, const tg_table *table, tg_backend *backend);
void tg_pending_destroy(tg_pending *pending);

/* Puts the keys in order, drops repeated ones, and finds their places. */
void tg_pending_settle(tg_pending *pending, const tg_partition *partition);

/* Queue, on TG_QUEUE_MOVE: copying one step's rows from the table; and putting into it those of the steps up
 * to `last` that haven't landed. */
void tg_pending_take(const tg_pending *pending, int64_t step, const tg_table *table, tg_backend *backend);
void tg_pending_land(tg_pending *pending, int64_t last, const tg_table *table, tg_backend *backend);

/* Collective, with an agreed status. The file has all ranks' rows in one order. */
tg_status tg_pending_save(const tg_pending *pending, int width, tg_checkpoint *file, const tg_comm *comm);
tg_status tg_pending_load(tg_pending *pending, tg_checkpoint *file, const tg_table *table,
                          const tg_partition *partition, tg_backend *backend, const tg_comm *comm);
