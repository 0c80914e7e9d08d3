/* Setting a job up. */
#include "train/job.h"

#include <stdlib.h>

#include "base/names.h"
#include "io/identity.h"
#include "partition/choose.h"
#include "train/advice.h"
#include "train/device.h"
#include "train/labels.h"
#include "train/leakage.h"
#include "train/resolve.h"
#include "train/state.h"
#include "train/tuning.h"

static tg_status parse_staleness(tg_job *job)
{
    const char *text = job->settings.staleness;
    char *end = NULL;
    job->chooses_staleness = tg_names_equal(text, "auto");
    job->asked_staleness = job->chooses_staleness ? TG_MOST_AUTO_STALENESS : strtoll(text, &end, 10);
    if (job->chooses_staleness || (end != text && !*end && job->asked_staleness >= 0)) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "--staleness: '%s' is neither auto nor a whole number of at least 0", text);
}

/* A split that a run has made already stays as it is. */
static tg_status find_split(tg_job *job, tg_dataset *dataset)
{
    const tg_comm *comm = job->comm;
    const tg_train_settings *s = &job->settings;
    const bool made = s->restart.data || s->part.events;
    const tg_status status = comm->rank ? TG_OK
                                        : tg_split_find(&job->split, made ? NULL : s->split,
                                                        !made && s->ties == TG_TIES_HOLD, dataset);
    tg_comm_broadcast(comm, &job->split, sizeof job->split, 0);
    if (job->settings.part.most_held) job->split = job->settings.part.split;
    if (job->use.whole) job->split.end = job->settings.restart.data->events;
    return tg_comm_agree(comm, status);
}

static tg_status find_batches(tg_job *job, tg_dataset *dataset)
{
    const tg_train_settings *s = &job->settings;
    const tg_split *split = &job->split;
    const int64_t count = s->chunks + 2;
    job->training = tg_arena_take(&job->arena, count, sizeof *job->training);
    tg_status status = tg_comm_agree(job->comm, tg_arena_status(&job->arena, "the list of steps"));
    if (status) return status;
    job->validation = job->training + s->chunks;
    job->test = job->validation + 1;
    for (int64_t chunk = 0; chunk < s->chunks; chunk++)
        job->training[chunk] =
            tg_batches_of(0, split->train_end, s->batch_size, chunk * s->batch_size / s->chunks);
    *job->validation = tg_batches_of(split->train_end, split->val_end, tg_eval_batch_size(s), 0);
    *job->test = tg_batches_of(split->val_end, split->end, tg_eval_batch_size(s), 0);
    for (int64_t i = 0; !status && i < count && (tg_ties_of(s) != TG_TIES_CUT || s->mitigate >= 0); i++)
        status = tg_batches_list(&job->training[i], tg_ties_of(s), dataset, job->comm, &job->arena);
    const tg_batch_index_settings batch_index = {
        tg_eval_batch_size(s),
        tg_ties_of(s),
        {job->use.position, split->train_end, split->val_end, split->end},
        job->use.cuts,
        job->use.cut_count};
    return status || !job->used
               ? status
               : tg_batch_index_list(&job->batch_index, batch_index, dataset, job->comm, &job->arena);
}

/* Decides which events are this rank's, and how they are evaluated. */
static tg_status load_local_events(tg_job *job, tg_dataset *dataset)
{
    const tg_train_settings *s = &job->settings;
    const tg_local_events_settings local = {
        .batch_size = tg_min(s->batch_size, job->data.events),
        .negatives = (tg_negatives)tg_max(0, s->negatives),
        .keeps_collisions = s->collisions == TG_COLLISIONS_KEEP,
        .draws_trained_nodes = s->negative_nodes == TG_FROM_TRAINING_NODES,
        .fallback_pace = s->ties == TG_TIES_HOLD ? job->scaling.tick : 1,
        .split = job->split,
        .nodes = job->use.whole ? s->restart.data->nodes : job->data.nodes,
        .grows = s->part.most_held > 0,
        .held_out_share = s->holdout,
        .held_out_seed = (uint64_t)s->eval_seed};
    tg_status status = find_batches(job, dataset);
    if (!status) status = tg_local_events_load(&job->local, dataset, &local, job->comm);
    if (!status && s->task != TG_TASK_LINK)
        status = tg_labels_load(&job->local, dataset, job->split.train_end,
                                s->class_weights == TG_WEIGHTS_BALANCED, job->comm);
    if (!status)
        status = tg_comm_agree(job->comm, tg_calibration_create(&job->calibration, &job->local.labels,
                                                                s->calibration == TG_CALIBRATE_ON_VALIDATION,
                                                                &job->arena));
    return status ? status
                  : tg_eval_protocol_create(&job->eval, s, dataset, &job->split, &job->local, job->comm);
}

/* Loads this rank's events, and finds the statistics of the training split. */
static tg_status load_events(tg_job *job, const tg_model_settings *model, tg_dataset *dataset)
{
    const tg_scaling_sources from = {&job->settings, model, dataset, job->split.train_end,
                                     tg_scaling_checkpoint(&job->settings, dataset, job->comm)};
    tg_status status = tg_scaling_find_times(&job->scaling, &from, job->comm);
    if (!status) status = load_local_events(job, dataset);
    if (!status) status = tg_scaling_find_features(&job->scaling, &from, &job->local, job->comm);
    const tg_train_settings *s = &job->settings;
    if (!status && s->task != TG_TASK_LINK && !s->trust_features && !s->restart.checkpoint)
        status = tg_leakage_check(&from, &job->local.labels, job->scaling.dropped, job->comm);
    return status ? status : tg_scaling_upload(&job->scaling, &from, &job->workspace, job->comm);
}

/* The most events that a step can give one rank: the first rank's share of the largest step. */
static int64_t most_events(const tg_job *job)
{
    int64_t largest = tg_max(job->batch_index.batches.largest_step, job->settings.part.largest_step);
    for (const tg_batches *batches = job->training; batches <= job->test; batches++)
        largest = tg_max(largest, batches->largest_step);
    return tg_local_count_before(
        (tg_distribution){job->local.distribution.block, 0, job->local.distribution.ranks}, largest);
}

static tg_status build_graph(tg_job *job, tg_model_settings *model)
{
    const tg_train_settings *s = &job->settings;
    job->staleness = (int)tg_min(job->asked_staleness, tg_min(job->training->steps + 1, INT32_MAX / 2));
    job->model = tg_arena_take(&job->arena, 1, sizeof *job->model);
    const tg_status status = tg_comm_agree(job->comm, tg_arena_status(&job->arena, "the model"));
    if (status) return status;
    model->classes = job->local.labels.classes;
    tg_model_build(job->model, tg_model_kinds[s->model], model);

    const int64_t events = most_events(job);
    tg_eval_protocol_choose_width(&job->eval, model, events);
    if (job->use.ranks) job->settings.inference.width = tg_eval_protocol_most_width(model, events);
    const int64_t candidates = tg_max(tg_max(1 + s->train_negatives, job->eval.width), s->inference.width);
    return tg_capacity_find(&job->capacity, &job->model->settings, &job->data, events, (int)candidates,
                            job->local.distribution.ranks);
}

/* Takes the memory of the model and of its steps, so that the data is placed in what is left. */
static tg_status build(tg_job *job, tg_model_settings *model)
{
    const tg_comm *comm = job->comm;
    const tg_train_settings *s = &job->settings;
    tg_status status = build_graph(job, model);
    if (!status)
        status = tg_program_create(&job->program, &job->model->net, tg_optimizer_of(&s->optimizing),
                                   job->capacity.rows, &job->workspace);
    if (!status)
        status = tg_monitor_create(&job->monitor, &s->logging, s->max_steps, &job->program,
                                   job->capacity.rows, &job->workspace, comm);
    status = tg_comm_agree(comm, status);
    if (status) return status;

    const tg_pipeline_settings pipeline = {.from = {&job->model->settings, &job->capacity, &job->partition,
                                                    &job->shard, job->local.pace, s->time_unit},
                                           .local = &job->local,
                                           .scalers = job->scaling.scalers,
                                           .max_staleness = job->chooses_staleness ? TG_MOST_AUTO_STALENESS
                                                                                   : job->staleness,
                                           .memory = job->model->memory,
                                           .features_on_disk = s->features_on_disk,
                                           .cache = s->cache,
                                           .trace = &job->trace};
    return tg_comm_agree(comm,
                         tg_pipeline_create(&job->pipeline, &pipeline, &job->program, &job->workspace, comm));
}

static tg_status load_shard(tg_job *job, tg_dataset *dataset)
{
    const tg_train_settings *s = &job->settings;
    const tg_model_settings *model = &job->model->settings;
    const tg_scaler *scalers = job->scaling.scalers, none = {0};
    const tg_shard_settings shard = {
        .partition = job->partition,
        .memory_width = job->model->memory.width,
        .placement = s->placement,
        .features_on_disk = s->features_on_disk,
        .skips = {[TG_EDGE_FEATURES] = !model->edge_dim, [TG_NODE_FEATURES] = !model->node_dim},
        .scalers = {[TG_EDGE_FEATURES] = model->scales_edges ? none : scalers[TG_EDGE_FEATURES],
                    [TG_NODE_FEATURES] = model->scales_nodes ? none : scalers[TG_NODE_FEATURES]},
        .directed = s->directed,
        .history =
            tg_history_width(model) || tg_eval_protocol_needs_history(&job->eval) || s->inference.marks,
        .held_out = job->local.held_out.size ? &job->local.held_out : NULL,
        .train_end = job->split.train_end,
        .growth = job->use.releases ? (tg_growth){0, job->data.events, job->data.events}
                                    : (tg_growth){s->part.first, s->part.end, s->part.most_held},
        .similarity = model->mitigate};
    return tg_shard_load(&job->shard, dataset, &shard, job->backend, job->comm);
}

static tg_status find_window(tg_job *job)
{
    static const double usual_quantile = 0.95;
    const double own = tg_model_kinds[job->settings.model]->window_quantile;
    const tg_gaps training = {&tg_shard_adjacency(&job->shard, true)->host, job->split.train_end,
                              job->data.clock, true};
    const tg_status status =
        tg_scaling_find_window(&job->scaling, &training, own > 0 ? own : usual_quantile,
                               job->local.pace * (double)job->split.train_end, job->comm);
    job->model->settings.window = job->scaling.window;
    return status;
}

/* Those of a run that goes on have just been checked. */
static tg_status find_contents(tg_job *job, tg_dataset *dataset)
{
    const tg_train_settings *s = &job->settings;
    if (s->restart.data) job->contents = s->restart.data->contents;
    if (job->contents.of[TG_CONTENT_EDGE_FEATURES] || s->part.most_held) return TG_OK;
    return tg_contents_find(&job->contents, dataset, s->negatives == TG_NEGATIVES_STORED, job->comm);
}

/* The host doesn't see a GPU wait for memory, so only a measurement can say what auto would gain. */
static tg_status tune(tg_job *job)
{
    const tg_status status = tg_tune_caches(job);
    if (status || !job->model->memory.width || job->settings.inference.width ||
        job->settings.part.most_held || (!job->chooses_staleness && !job->backend->ship))
        return status;
    tg_tune_staleness(job);
    return tg_state_start(job);
}

static tg_status adopt_data(const tg_job *job, tg_dataset *dataset)
{
    const tg_data_identity *data = job->settings.restart.data;
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    const tg_part_settings *part = &job->settings.part;
    if (part->events && !data)
        tg_dataset_narrow(dataset, part->events, part->nodes, part->split.train_end, part->split.val_end);
    if (!data) return TG_OK;
    if (!job->use.whole) return tg_identity_adopt(data, dataset, job->comm);
    const tg_status status = tg_identity_check(data, dataset, job->comm);
    tg_dataset_narrow(dataset, shape->events, shape->nodes, data->train_end, data->val_end);
    tg_dataset_add_spare_nodes(dataset, TG_SPARE_NODES);
    return status;
}

static tg_status create(tg_job *job, const tg_train_settings *settings, const tg_comm *comm)
{
    job->comm = comm;
    job->settings = *settings;
    tg_model_settings model;
    tg_dataset *dataset = NULL;
    tg_status status = tg_settings_resolve(&job->settings, comm->size, comm);
    if (!status) status = parse_staleness(job);
    if (!status) status = tg_optimizing_check(&job->settings.optimizing);
    if (!status) status = tg_dataset_open(&dataset, settings->data, comm);
    if (status) return status;
    status = adopt_data(job, dataset);
    if (status == TG_BAD_INPUT && job->use.advice) tg_message_set("%s; %s", tg_message(), job->use.advice);
    job->data = *tg_dataset_shape_of(dataset);

    if (!status) status = tg_settings_to_model(&model, &job->settings, &job->data);
    if (!status) status = tg_device_open(&job->backend, &job->settings.hardware, comm);
    if (!status) job->workspace = tg_workspace_for(job->backend);
    if (!status) status = find_split(job, dataset);
    if (!status) status = load_events(job, &model, dataset);
    if (!status)
        status = tg_partition_choose(&job->partition, settings->partition, dataset, job->local.fingerprint,
                                     comm, &job->arena);
    if (!status) status = build(job, &model);
    if (!status) status = tg_state_start(job);
    if (!status) status = load_shard(job, dataset);
    if (!status && job->settings.window == TG_AUTO) status = find_window(job);
    if (!status) status = find_contents(job, dataset);
    tg_dataset_close(dataset);
    if (status) return status;
    if (!settings->quiet) tg_advise(job);
    return tune(job);
}

tg_status tg_job_create(tg_job *job, const tg_train_settings *settings, const tg_comm *comm)
{
    *job = (tg_job){0};
    return create(job, settings, comm);
}

tg_status tg_job_create_to_use(tg_job *job, const tg_train_settings *settings, tg_job_use use,
                               const tg_comm *comm)
{
    *job = (tg_job){.used = true, .use = use};
    return create(job, settings, comm);
}

tg_status tg_job_outline(tg_job *job, const tg_train_settings *settings, int ranks, const tg_comm *comm)
{
    *job = (tg_job){.comm = comm, .settings = *settings};
    const tg_train_settings *s = &job->settings;
    tg_model_settings model;
    tg_dataset *dataset = NULL;
    tg_status status = tg_settings_resolve(&job->settings, ranks, comm);
    if (!status) status = tg_optimizing_check(&s->optimizing);
    if (!status) status = tg_dataset_open(&dataset, s->data, comm);
    if (status) return status;
    job->data = *tg_dataset_shape_of(dataset);
    job->local.distribution =
        (tg_distribution){tg_ceil_div(tg_min(s->batch_size, job->data.events), ranks), 0, ranks};
    job->eval.width = s->task == TG_TASK_LINK ? 2 : 1;
    status = tg_settings_to_model(&model, s, &job->data);
    if (!status) status = find_split(job, dataset);
    if (!status) status = find_batches(job, dataset);
    if (!status && s->task != TG_TASK_LINK)
        status = tg_labels_list(&job->local.labels, dataset, job->split.train_end, comm, &job->arena);
    tg_dataset_close(dataset);
    if (!status) status = build_graph(job, &model);
    if (status) return status;
    return tg_program_plan(&job->program, &job->model->net, tg_optimizer_of(&s->optimizing),
                           job->capacity.rows);
}

void tg_job_destroy(tg_job *job)
{
    tg_pipeline_destroy(job->pipeline);
    tg_monitor_destroy(job->monitor);
    tg_trace_destroy(&job->trace);
    tg_eval_protocol_destroy(&job->eval);
    tg_local_events_destroy(&job->local);
    tg_scaling_destroy(&job->scaling);
    tg_shard_destroy(&job->shard);
    tg_workspace_release(&job->workspace);
    tg_arena_release(&job->arena);
    if (job->backend) job->backend->destroy(job->backend);
}

tg_data_identity tg_job_data_identity(const tg_job *job)
{
    return (tg_data_identity){.events = job->data.events,
                              .train_end = job->split.train_end,
                              .val_end = job->split.val_end,
                              .nodes = job->data.nodes,
                              .clock = job->data.clock,
                              .fingerprint = job->local.fingerprint,
                              .contents = job->contents};
}
