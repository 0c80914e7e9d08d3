/* What tgpipe_train and tgpipe_stream do before they train: they name a run folder, claim it, and reconcile
 * their options with what it holds. Whatever returns a status is collective, and the ranks agree on it. */
#pragma once

#include "api/context.h"
#include "api/options.h"
#include "base/files.h"
#include "train/run.h"

/* The paths that a call's options may come to point at. */
typedef struct {
    tg_path folder, weights;
    bool is_temporary; /* the folder; on rank 0 */
} tg_run_paths;

/* Begins a call with parsed options: refuses those that can't be resolved, and gives a run without an
 * `output` one. End it whatever the status, if `paths` was zeroed. */
tg_status tg_run_call_begin(tg_run_paths *paths, tg_options *options, tg_scope *scope);

/* Gives the run's result, unless `result` is NULL, and ends the scope. */
tg_status tg_run_call_end(const tg_run_paths *paths, const tg_options *options, tg_scope *scope,
                          tg_status status, tgpipe_result **result);

typedef struct {
    const tg_comm *comm;
    tg_options options, given; /* the second as they were before they were resolved */
    tg_timer timer;
    tg_run_folder folder;
    tg_recovery recovery;

    tg_training_settings settings; /* once it is resolved */
    tg_short_text staleness;       /* what `options.staleness` may point at */
    json_t *record;
} tg_run_setup;

/* Claims the folder, and finds its checkpoint if the options resume. Writes nothing but a lock. `setup` must
 * stay where it is. Destroy it whatever the status; a zeroed one too. */
tg_status tg_run_setup_create(tg_run_setup *setup, const tg_options *options, const tg_comm *comm);
void tg_run_setup_destroy(tg_run_setup *setup);

/* Turns the options into settings, for going on `from` a checkpoint if that has one. */
tg_status tg_run_setup_resolve(tg_run_setup *setup, const tg_recovery *from, bool quietly);

/* Sets the data set, which has that `split` or with NULL the options' own. Chooses what depends on it, and
 * records the options. */
tg_status tg_run_setup_record(tg_run_setup *setup, const char *data, const tg_split *split);

static inline tg_run_context tg_run_setup_context(tg_run_setup *setup)
{
    return (tg_run_context){&setup->folder, &setup->recovery, setup->record, &setup->timer};
}
