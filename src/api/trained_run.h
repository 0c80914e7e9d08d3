/* A run that has trained, for evaluation and prediction: which of its checkpoints is meant, with what options
 * it was made, and where its data set is now. */
#pragma once

#include "api/options.h"

typedef struct {
    bool last;
    const char *data;
    tg_running_options running;
} tg_trained_options;

/* Of those: the first two; and the rest, which help lists last. */
extern const tg_option_group tg_trained_table, tg_trained_running_table;

typedef struct {
    tg_path folder, path; /* the second is the checkpoint's */
    tg_checkpoint_header header;
    tg_options options; /* as recorded, but for the data set and those of running; not yet resolved */
    json_t *record;     /* which they borrow from */
    tg_path moved_data;
} tg_trained_run;

/* Collective, with an agreed status. `place` is a run folder or a checkpoint. With `furthest`, a folder's
 * last.h5 is taken if it has seen more events than its best.h5. `run` borrows the options' texts, and must
 * stay where it is. Release the zeroed `run` whatever the status. */
tg_status tg_trained_run_find(tg_trained_run *run, const char *place, const tg_trained_options *options,
                              bool furthest, const tg_comm *comm);
void tg_trained_run_release(tg_trained_run *run);

/* Resolves its options, once. The settings borrow from it. */
tg_status tg_trained_run_settings(tg_trained_run *run, tg_settings *settings, const tg_comm *comm);

/* Refuses an output that is in the way, or that is a data set or a checkpoint of the run. */
tg_status tg_trained_run_check_output(const tg_trained_run *run, const char *path, bool replace);
