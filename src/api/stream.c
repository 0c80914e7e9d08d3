/* tgpipe_stream */
#include "train/stream.h"

#include <math.h>
#include <unistd.h>

#include "api/auto_import.h"
#include "api/import.h"
#include "api/init.h"
#include "api/option_sets.h"
#include "api/resolve.h"
#include "api/run_setup.h"
#include "api/settings.h"
#include "api/train.h"
#include "base/names.h"
#include "base/system.h"
#include "io/run/record.h"
#include "partition/method.h"
#include "store/cache.h"

typedef struct {
    tg_options options;
    tg_increment_settings increments;
    tg_import_settings reading;
    int index;
} stream_options;

static const tg_option groups[] = {
    {.type = TG_OPTION_GROUP, .offset = offsetof(stream_options, options), .group = &tg_train_table},
    {.type = TG_OPTION_GROUP, .offset = offsetof(stream_options, increments), .group = &tg_increment_table},
    {.type = TG_OPTION_GROUP, .offset = offsetof(stream_options, index), .group = &tg_index_table},
    {.type = TG_OPTION_GROUP, .offset = offsetof(stream_options, reading), .group = &tg_copying_table},
};
const tg_option_group tg_stream_call_table = {NULL, groups, TG_COUNT(groups)};

/* ---- What a stream refuses ---- */

static bool is_method(const char *partition)
{
    int method = 0;
    return !tg_names_find(tg_partition_method_names, partition, "{partition}", &method);
}

static tg_status check_options(const tg_increment_settings *s, const tg_options *train)
{
    const struct {
        bool holds;
        const char *text;
    } faults[] = {
        {s->events && s->every > 0, "give {increment} or {every}, not both"},
        {s->first > 0 && train->split, "give {first} or {split}, not both"},
        {train->holdout > 0, "{holdout-nodes} does not work in a stream, which trains on every event once it "
                             "has scored it"},
        {train->mitigate >= 0, "{mitigate} does not work in a stream: similar nodes are found once, and new "
                               "nodes would have none"},
        {train->max_steps > 0,
         "{max-steps} does not work in a stream, whose first share needs a whole epoch; use {time-limit}"},
        {train->running.cache.policy == TG_CACHE_STATIC,
         "{cache} static does not work in a stream: it would keep the first share's rows for ever"},
        {!is_method(train->running.partition),
         "{partition} must name a method in a stream: a stored table fits only "
         "the events that it was made for"}};
    for (int i = 0; i < TG_COUNT(faults); i++)
        if (faults[i].holds) return tg_fail(TG_BAD_INPUT, "%s", tg_spell_options(faults[i].text).text);
    return TG_OK;
}

/* Gives the settings that the options have in a new run. */
static tg_status check(const stream_options *o, tg_training_settings *usual, const tg_comm *comm)
{
    tg_options resolved = o->options;
    tg_status status = tg_options_resolve(&resolved, comm->size, NULL);
    if (!status) status = check_options(&o->increments, &resolved);
    return status ? status : tg_settings_from_options(usual, &resolved);
}

/* Of resolved options. */
static tg_status check_delay(const tg_increment_settings *s, const tg_options *train)
{
    if (s->retain > 0 && s->retain <= train->outcome_delay)
        return tg_fail(
            TG_BAD_INPUT,
            "{retain} must be longer than the {outcome-delay} of %s, or an event would be let go before its "
            "label is known",
            tg_real_text(train->outcome_delay).text);
    if (train->outcome_delay <= 0 || !s->epochs || !(tg_options_traits(train) & TG_HAS_MEMORY)) return TG_OK;
    return tg_fail(
        TG_BAD_INPUT,
        "a stream can't fine-tune {model} %s under an {outcome-delay}: when a label becomes known, "
        "the memory has moved past its event; use {model} hybrid, or {tune-epochs} 0",
        tg_model_names[train->model]);
}

/* The model and the delay may be those of the starting weights. */
static tg_status check_first_delay(const stream_options *o, const tg_comm *comm)
{
    tg_options options = o->options;
    tg_checkpoint_header init = {0};
    tg_status status = tg_init_read(&options, &init, comm);
    if (!status) status = tg_options_resolve(&options, comm->size, NULL);
    if (!status) status = check_delay(&o->increments, &options);
    tg_checkpoint_header_release(&init);
    return status;
}

static tg_status refuse_other_run(const tg_run_setup *setup)
{
    const tg_recovery *own = &setup->recovery;
    const bool is_stream = own->path ? json_object_get(own->header.progress, "increments") != NULL
                                     : !own->summary || json_object_get(own->summary, "increments");
    if (is_stream) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "{resume}: the run in %s is one of `tgpipe train`; start a stream from its weights with "
                   "{init} and another {output}",
                   setup->folder.path);
}

static tg_status refuse_text(const char *path, const tg_comm *comm)
{
    if (!tg_comm_sum(comm, !comm->rank && tg_import_applies(path))) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "%s is not a data set; a stream follows one that `tgpipe import` has made and `tgpipe "
                   "append` adds to",
                   path);
}

/* ---- The run ---- */

typedef struct {
    tg_path folder, best;
    tg_recovery checkpoint;
} first_share;

/* That run resumes by itself, and does nothing if it has finished. The stream's folder then exists, and is
 * locked. */
static tg_status train_first_share(first_share *first, const tg_split *share, tg_run_setup *setup)
{
    const tg_comm *comm = setup->comm;
    tg_options options = setup->options;
    options.output = first->folder.text;
    options.split = options.running.trace = NULL;
    options.save_scores = false;
    first->checkpoint.path = first->best.text;
    tg_status status = tg_path_format(&first->folder, "%s/first", setup->folder.path);
    if (!status) status = tg_path_format(&first->best, "%s/best.h5", first->folder.text);
    if (!status)
        status = tg_train_by_epochs(&options, &(tgpipe_table){.path = options.data}, NULL, share, comm);
    if (!status && !tg_comm_sum(comm, setup->folder.lock.held))
        status = tg_run_folder_claim(&setup->folder, setup->folder.path, true, comm);
    if (!status) status = tg_checkpoint_verify(first->best.text, comm, NULL);
    return status ? status : tg_checkpoint_read_header(&first->checkpoint.header, first->best.text, comm);
}

/* After time slices, increments have evaluation's batches. The defaults that follow from that are recorded.
 */
static tg_increment_settings after_slices(tg_increment_settings s, const tg_training_settings *training)
{
    const tg_data_settings *data = &training->common.data;
    if (training->time_slices == 1) return s;
    if (!s.events && s.every == 0) s.events = TG_BATCHES_AN_INCREMENT * data->eval_batch_size;
    if (s.rate < 0 && s.epochs)
        s.rate = training->optimizing.rate *
                 sqrt(fmin(1, (double)data->eval_batch_size / (double)data->batch_size));
    return s;
}

static tg_status train_increments(tg_run_setup *setup, const stream_options *o, const tg_recovery *origin)
{
    tg_call_set_place("set-up", 0);
    setup->timer.began = tg_seconds(); /* of this set-up; the deadline stays */
    setup->options.split = NULL;       /* the checkpoint has it */
    tg_status status = tg_run_setup_resolve(setup, origin, origin != &setup->recovery);
    if (!status) status = check_delay(&o->increments, &setup->options);
    if (!status) status = tg_run_setup_record(setup, setup->options.data, NULL);
    if (status) return status;
    setup->settings.common.store.index = (tg_index_settings){setup->folder.path, .use = o->index};
    const tg_increment_settings increments = after_slices(o->increments, &setup->settings);
    json_object_update_new(setup->record, tg_record_settings(&tg_increment_table, &increments));
    return tg_train_increments(&setup->settings, &increments, origin, tg_run_setup_context(setup),
                               setup->comm);
}

static tg_status stream(const stream_options *o, const tg_training_settings *usual, const tg_comm *comm)
{
    tg_run_setup setup;
    first_share first = {0};
    tg_split share;
    tg_status status = tg_run_setup_create(&setup, &o->options, comm);
    const bool begins = !setup.recovery.path;
    if (!status) status = refuse_other_run(&setup);
    if (!status && begins) status = check_first_delay(o, comm);
    if (!status) status = refuse_text(o->options.data, comm);
    if (!status)
        status = tg_stream_check_data(&usual->common.data, &o->increments, begins ? &share : NULL, comm);
    tg_auto_import import = {&(tgpipe_table){.path = o->options.data}, .reading = &o->reading};
    if (!status && o->reading.copy_data) {
        status = tg_auto_import_run(&import, &setup.folder, comm);
        setup.options.data = import.data.text;
    }
    if (!status && begins) status = train_first_share(&first, &share, &setup);
    if (!status) status = train_increments(&setup, o, begins ? &first.checkpoint : &setup.recovery);
    if (status && !setup.folder.begun && access(first.folder.text, F_OK))
        tg_auto_import_undo(&import, &setup.folder);
    tg_recovery_release(&first.checkpoint);
    tg_run_setup_destroy(&setup);
    return status;
}

tgpipe_status tgpipe_stream(const tgpipe_context *context, const char *dataset, const char *const *given,
                            tgpipe_result **result)
{
    tg_scope scope;
    tg_scope_begin(&scope, context);
    stream_options o = {.options.data = dataset};
    tg_training_settings usual;
    tg_run_paths paths = {0};
    tg_status status = tg_comm_agree(&scope.comm, tg_require(dataset, "dataset"));
    if (!status) status = tg_scope_parse(&scope, &tg_stream_call_table, given, &o, &scope.arena);
    if (!status) status = check(&o, &usual, &scope.comm);
    if (!status) status = tg_run_call_begin(&paths, &o.options, &scope);
    if (!status) status = stream(&o, &usual, &scope.comm);
    return tg_run_call_end(&paths, &o.options, &scope, status, result);
}
