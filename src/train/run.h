/* The run folder. Its results are rewritten after every epoch, so they can be read while the job runs.
 * All collective, with an agreed status; rank 0 does the writing. */
#pragma once

#include "base/files.h"
#include "train/job.h"

typedef struct {
    const tg_job *job;
    tg_path last, best, scores;
    tg_results results;
} tg_run;

/* Refuses a run folder that is anything but missing or empty, and a trace that exists or couldn't be written.
 */
tg_status tg_run_check(const tg_train_settings *settings, const tg_comm *comm);

/* Creates the folder. Destroy the zeroed `run` whatever the status. */
tg_status tg_run_begin(tg_run *run, const tg_job *job, double setup_seconds);

/* If it is the `best` so far, the last checkpoint becomes the best one too. */
tg_status tg_run_add_epoch(tg_run *run, const tg_epoch_result *epoch, bool best);

/* Records how the job ended. Returns the first failure. */
tg_status tg_run_end(tg_run *run, tg_status status);

void tg_run_destroy(tg_run *run);
