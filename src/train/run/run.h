/* A run's results and checkpoints. The results are rewritten after every epoch, so they can be read while the
 * job runs. All collective, with an agreed status; rank 0 does the writing. */
#pragma once

#include "io/checkpoint.h"
#include "train/job.h"
#include "train/pipeline/pause.h"
#include "train/run/run_folder.h"

typedef struct {
    tg_job *job;
    tg_run_folder folder;
    tg_results results;
    int64_t kept_epoch;    /* that of best.h5, or 0 */
    int64_t first_version; /* as its checkpoints have it */
} tg_run;

/* Fills in the results of a job that has done nothing yet, and writes nothing. The folder has been claimed.
 * Destroy the zeroed `run` whatever the status. */
tg_status tg_run_create(tg_run *run, tg_job *job);

/* Creates the folder, and writes the first results. */
tg_status tg_run_begin(tg_run *run, double setup_seconds);

/* Writes last.h5, and keeps the one before: after the results' latest pass, or at a `pause` in it. */
tg_status tg_run_save(tg_run *run, const tg_pause *pause);

/* The same with any header; and the results alone, as they stand. */
tg_status tg_run_write_last(tg_run *run, const tg_checkpoint_header *header, const tg_unlanded *unlanded);
tg_status tg_run_publish(tg_run *run);

/* If it is the `best` so far, the last checkpoint becomes the best one too. */
tg_status tg_run_add_epoch(tg_run *run, const tg_epoch_result *epoch, bool best);

/* Records how the job ended. Returns the first failure. */
tg_status tg_run_end(tg_run *run, tg_status status);

void tg_run_destroy(tg_run *run);
