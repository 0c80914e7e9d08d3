/* A run's model, set up again from one of its checkpoints to be used. Nothing here changes the run.
 * All collective, with an agreed status. */
#pragma once

#include "base/files.h"
#include "io/checkpoint.h"
#include "train/job.h"
#include "train/scoring/retention.h"

typedef struct {
    const char *run; /* a run folder or a checkpoint */
    const char *data;
    bool last;
    tg_train_settings running; /* only what tg_running_options sets */
} tg_trained_settings;

/* The options for `run`, `data` and `last`; and those for `running`. */
extern const tg_option_group tg_trained_options, tg_trained_running_options;

typedef struct {
    const tg_comm *comm;
    tg_path folder, path; /* the checkpoint's */
    tg_path data;         /* if it was found in the folder */
    tg_checkpoint_header header;
    tg_train_settings settings; /* as recorded, to be adjusted before tg_trained_load */
    tg_retention retention;
    tg_job job;
} tg_trained;

/* Reads the settings of best.h5; or of last.h5 where that is asked for or alone, or with `furthest` has seen
 * more events. `trained` must stay where it is; finish it whatever the status. */
tg_status tg_trained_find(tg_trained *trained, const tg_trained_settings *settings, bool furthest,
                          const tg_comm *comm);

/* Creates the job, with the checkpoint's weights and memory. It sets the position and cuts of `use`. */
tg_status tg_trained_load(tg_trained *trained, tg_job_use use);

/* Moves the memory through the batches [first, end) of the job's batch index, if the model has one. */
tg_status tg_trained_catch_up(tg_trained *trained, int64_t first, int64_t end);

/* Not collective. tg_output_check, which also refuses the data set and the run's checkpoints. */
tg_status tg_trained_check_output(const tg_trained *trained, const char *path, bool replace);

/* Writes any trace unless `status` is a failure, and frees everything. Returns the first failure. */
tg_status tg_trained_finish(tg_trained *trained, tg_status status);
