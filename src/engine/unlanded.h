/* The writes that a pass has made, and that its next step must not see yet. A checkpoint in the middle of a
 * pass needs them besides the memory. */
#pragma once

#include "io/run/checkpoint.h"
#include "store/store.h"
#include "store/undo_log.h"

/* Of this rank's nodes, where the host can read them. Zeroed, it is empty. */
typedef struct {
    /* The latest batches, which staleness hides. A checkpoint's memory has them landed, so TG_UNDO first puts
     * back what the next step may see. A batch's number in the epoch is the version that lands when its write
     * would. */
    tg_undo_log pending;
    /* Within a batch: what its steps so far have left in the write buffer, in any order. An entry is one
     * write, and its version is 0, or 1 for a mailbox. */
    tg_undo_log buffered;
} tg_unlanded;

void tg_unlanded_destroy(tg_unlanded *unlanded); /* once the device is idle */

/* Collective, with an agreed status. The file has all ranks' rows in one order. */
tg_status tg_unlanded_save(const tg_unlanded *unlanded, const tg_store *store, tg_checkpoint *file);
tg_status tg_unlanded_load(tg_unlanded *unlanded, const tg_store *store, const tg_batches *epoch,
                           tg_checkpoint *file);
