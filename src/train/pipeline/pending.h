/* The writes of the latest batches, which staleness still hides from the next ones, as whole rows of memory.
 *
 * A checkpoint's memory has every write landed. To take a pass up again, the rows of TG_UNDO first put back
 * what the next step may see, and each batch's rows then land when its write would have. */
#pragma once

#include "io/checkpoint.h"
#include "models/model.h"
#include "store/table.h"

enum { TG_UNDO = -1 };

typedef struct {
    int64_t batch; /* from 0 in the epoch, or TG_UNDO */
    tg_node node;
} tg_pending_key;

/* Of this rank's nodes, by batch and then by node. Zeroed, it is empty. */
typedef struct {
    int64_t count, landed;
    tg_pending_key *keys;
    tg_row *places; /* in the table; pinned, as are the rows */
    float *rows;
    tg_arena host, pinned;
} tg_pending;

/* All that a pass needs besides the memory to go on in its middle. */
typedef struct {
    tg_pending pending;
    /* Within a batch: what its steps so far have left in the write buffer, in any order. A row is one write,
     * and its key's `batch` is 0, or 1 for a mailbox. */
    tg_pending buffered;
} tg_unlanded;

/* Takes room for `most` rows. Destroy `pending` whatever the status, once the device is idle. */
tg_status tg_pending_create(tg_pending *pending, int64_t most, int width, tg_backend *backend);
void tg_pending_destroy(tg_pending *pending);
void tg_unlanded_destroy(tg_unlanded *unlanded);

/* Puts the keys in order, drops repeated ones, and finds their places. */
void tg_pending_settle(tg_pending *pending, const tg_partition *partition);

/* Queue, on TG_QUEUE_MOVE: copying one batch's rows from the table; and putting into it those of the batches
 * up to `last` that haven't landed. */
void tg_pending_take(const tg_pending *pending, int64_t batch, const tg_table *table, tg_backend *backend);
void tg_pending_land(tg_pending *pending, int64_t last, const tg_table *table, tg_backend *backend);

/* Collective, with an agreed status. The file has all ranks' rows in one order. */
tg_status tg_unlanded_save(const tg_unlanded *unlanded, tg_memory_shape memory, tg_checkpoint *file,
                           const tg_comm *comm);
tg_status tg_unlanded_load(tg_unlanded *unlanded, tg_memory_shape memory, tg_checkpoint *file,
                           const tg_partition *partition, tg_backend *backend, const tg_comm *comm);
