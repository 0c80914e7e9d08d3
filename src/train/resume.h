/* Going on with a run by epochs from the checkpoint of its context. api/reconcile.h has matched the settings.
 */
#pragma once

#include "train/run.h"

/* A new object of what a checkpoint must hold of a run besides its arrays and its position. */
json_t *tg_resume_progress(const tg_run *run, double loss_sum);

/* Collective. Sets `*done` if the run in the folder has finished, and the settings ask for nothing more.
 * Refuses one that would have to go on without a checkpoint. */
tg_status tg_resume_check(const tg_run *run, bool *done);

/* Collective, with an agreed status. Puts the trainer, the results and the next pass where the checkpoint
 * was. */
tg_status tg_resume_load(tg_run *run, tg_pauses *pauses);
