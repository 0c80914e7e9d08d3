/* Which of a run folder's checkpoints a run goes on from. Both collective, with an agreed status. */
#pragma once

#include "io/run/checkpoint.h"
#include "io/run/folder.h"

enum { TG_LAST, TG_PREVIOUS, TG_BEST, TG_KEPT_CHECKPOINTS };

typedef struct {
    const char *path; /* NULL if the folder has no checkpoint */
    tg_checkpoint_header header;
    json_t *summary;    /* the folder's, or NULL */
    int64_t kept_epoch; /* that of best.h5 if it is whole, or 0 */
    bool damaged[TG_KEPT_CHECKPOINTS];
} tg_recovery;

/* Takes the newest that is whole, and says what is wrong with newer ones. Fails if there are some and none
 * will do. Changes nothing. Release the zeroed `recovery` whatever the status. */
tg_status tg_recovery_find(tg_recovery *recovery, const tg_run_folder *folder, const tg_comm *comm);

/* Sets the damaged ones aside, and makes the one that was taken the last. */
tg_status tg_recovery_apply(const tg_recovery *recovery, const tg_run_folder *folder, const tg_comm *comm);

void tg_recovery_release(tg_recovery *recovery);
