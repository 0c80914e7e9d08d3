/* Going on with a run from a checkpoint. */
#pragma once

#include "base/text.h"
#include "train/run/recovery.h"
#include "train/run/run.h"

/* A new object of what a checkpoint must hold of a run besides its arrays and its position. */
json_t *tg_resume_progress(const tg_run *run, double loss_sum);

/* Fills in the defaults of settings that may resume a run. One that began under format version 1 had other
 * defaults, so the flags that aren't given are taken from its record, as those are that --init had supplied.
 * They borrow from `from`. */
tg_status tg_resume_complete(tg_train_settings *settings, const tg_recovery *from, bool quietly,
                             const tg_comm *comm);

/* Before set-up. Refuses settings that the run didn't have, and gives it back those that it chose itself.
 * They borrow from `from` and `staleness`. */
tg_status tg_resume_adapt(tg_train_settings *settings, const tg_recovery *from, tg_short_text *staleness,
                          const tg_comm *comm);

/* After set-up, which has filled in the model's defaults: refuses other settings again, and sets `*done` if
 * the run has finished and these ask for nothing more. */
tg_status tg_resume_check(const tg_run *run, const tg_recovery *from, bool *done);

/* Collective, with an agreed status. Puts the job, the results and the next pass where the checkpoint was. */
tg_status tg_resume_load(tg_run *run, const tg_recovery *from, tg_pauses *pauses);
