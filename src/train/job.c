/* Setting a job up. */
#include "train/job.h"

#include <math.h>
#include <stdlib.h>

#include "base/names.h"
#include "io/identity.h"
#include "partition/choose.h"
#include "train/device.h"
#include "train/state.h"
#include "train/tuning.h"

const char *const tg_time_encoding_names[] = {[TG_TIME_FIXED] = "fixed", [TG_TIME_LEARNED] = "learned", NULL};

enum { MAX_FANOUT = 10000, FEW_EVENTS_FOR_A_GPU = 200 };

static tg_status parse_fanout(const char *text, tg_model_settings *model)
{
    char *end = NULL;
    for (const char *at = text; !end || *end; at = end + 1) {
        const long fanout = strtol(at, &end, 10);
        if (end == at || (*end && *end != ',') || fanout < 1 || fanout > MAX_FANOUT ||
            model->hops == TG_MAX_HOPS)
            return tg_fail(TG_BAD_INPUT,
                           "--fanout: '%s' is not a list of up to %d numbers from 1 to %d, as in 10,10", text,
                           TG_MAX_HOPS, MAX_FANOUT);
        model->fanout[model->hops++] = (int)fanout;
    }
    return TG_OK;
}

static tg_status parse_staleness(tg_job *job)
{
    const char *text = job->settings.staleness;
    char *end = NULL;
    job->chooses_staleness = tg_names_equal(text, "auto");
    job->asked_staleness = job->chooses_staleness ? TG_MOST_AUTO_STALENESS : strtoll(text, &end, 10);
    if (job->chooses_staleness || (end != text && !*end && job->asked_staleness >= 0)) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "--staleness: '%s' is neither auto nor a whole number of at least 0", text);
}

/* Fills in the model's defaults, and checks what the option table can't. */
static tg_status settle(tg_train_settings *s, tg_model_settings *model, int ranks)
{
    const tg_model_kind *kind = tg_model_kinds[s->model];
    if (s->batch_size && s->batch_per_rank)
        return tg_fail(TG_BAD_INPUT, "give --batch-size or --batch-per-rank, not both");
    if (!s->batch_size) s->batch_size = s->batch_per_rank ? s->batch_per_rank * ranks : kind->batch_size;
    if (!s->fanout) s->fanout = kind->fanout;
    if (s->chunks > s->batch_size)
        return tg_fail(TG_BAD_INPUT, "--chunks %lld is more than a batch has events", (long long)s->chunks);
    if (s->dim % TG_HEADS)
        return tg_fail(TG_BAD_INPUT, "--dim %lld can't be divided among %d attention heads",
                       (long long)s->dim, TG_HEADS);
    *model = (tg_model_settings){.dim = (int)s->dim,
                                 .dropout = (float)s->dropout,
                                 .learned_time = s->time_encoding == TG_TIME_LEARNED,
                                 .mitigate = s->mitigate >= 0};
    return parse_fanout(s->fanout, model);
}

static tg_status find_split(tg_job *job, tg_dataset *dataset)
{
    const tg_comm *comm = job->comm;
    const tg_status status = comm->rank ? TG_OK : tg_split_find(&job->split, job->settings.split, dataset);
    tg_comm_broadcast(comm, &job->split, sizeof job->split, 0);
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
    *job->validation = tg_batches_of(split->train_end, split->val_end, s->batch_size, 0);
    *job->test = tg_batches_of(split->val_end, split->end, s->batch_size, 0);
    for (int64_t i = 0; !status && i < count && (s->keep_ties || s->mitigate >= 0); i++)
        status = tg_batches_list(&job->training[i], s->keep_ties, dataset, job->comm, &job->arena);
    return status;
}

/* Decides which events and which nodes are this rank's. */
static tg_status divide(tg_job *job, tg_dataset *dataset)
{
    const tg_train_settings *s = &job->settings;
    tg_status status = find_split(job, dataset);
    if (!status) status = find_batches(job, dataset);
    if (!status)
        status = tg_stream_load(&job->stream, dataset, &job->split, tg_min(s->batch_size, job->data.events),
                                s->negatives, job->comm);
    if (!status)
        status = tg_partition_choose(&job->partition, s->partition, dataset, job->stream.fingerprint,
                                     job->comm, &job->arena);
    return status;
}

/* The most events of one step that can be dealt to a rank: as many as the first rank has of a stream that
 * long. */
static int64_t most_events(const tg_job *job)
{
    int64_t largest = 0;
    for (const tg_batches *batches = job->training; batches <= job->test; batches++)
        largest = tg_max(largest, batches->largest);
    return tg_dealt_before((tg_dealing){job->stream.dealing.run, 0, job->stream.dealing.ranks}, largest);
}

static tg_status build_graph(tg_job *job, tg_model_settings *model)
{
    const tg_comm *comm = job->comm;
    const tg_train_settings *s = &job->settings;
    model->edge_dim = job->data.edge_dim;
    model->node_dim = job->data.node_dim;
    model->edge_element = job->data.edge_element;
    model->node_element = job->data.node_element;
    job->staleness = (int)tg_min(job->asked_staleness, tg_min(job->training->steps + 1, INT32_MAX / 2));
    tg_status status =
        tg_capacity_find(&job->capacity, model, &job->data, most_events(job), job->stream.dealing.ranks);
    if (status) return status;

    job->model = tg_arena_take(&job->arena, 1, sizeof *job->model);
    status = tg_comm_agree(comm, tg_arena_status(&job->arena, "the model"));
    if (status) return status;
    tg_model_build(job->model, tg_model_kinds[s->model], model);
    return TG_OK;
}

/* Takes the memory of the model and of its steps, so that the data is placed in what is left. */
static tg_status build(tg_job *job, tg_model_settings *model)
{
    const tg_comm *comm = job->comm;
    const tg_train_settings *s = &job->settings;
    job->workspace = tg_workspace_for(job->backend);
    tg_status status = build_graph(job, model);
    if (!status)
        status = tg_program_create(&job->program, &job->model->net, tg_optimizer_of(&s->optimizing),
                                   job->capacity.rows, &job->workspace);
    if (!status)
        status = tg_monitor_create(&job->monitor, &s->logging, s->max_steps, &job->program,
                                   job->capacity.rows, &job->workspace, comm);
    status = tg_comm_agree(comm, status);
    if (status) return status;

    const tg_pipeline_settings pipeline = {
        .from = {&job->model->settings, &job->capacity, s->sampling, s->window > 0 ? s->window : INFINITY,
                 &job->partition, &job->shard, &job->stream},
        .max_staleness = job->chooses_staleness ? TG_MOST_AUTO_STALENESS : job->staleness,
        .memory_width = job->model->memory.width,
        .features_on_disk = s->features_on_disk,
        .cache = s->cache,
        .trace = &job->trace};
    return tg_comm_agree(comm,
                         tg_pipeline_create(&job->pipeline, &pipeline, &job->program, &job->workspace, comm));
}

static tg_status load_shard(tg_job *job, tg_dataset *dataset)
{
    const tg_train_settings *s = &job->settings;
    const tg_shard_settings shard = {.partition = job->partition,
                                     .memory_width = job->model->memory.width,
                                     .placement = s->placement,
                                     .features_on_disk = s->features_on_disk,
                                     .similar_until = s->mitigate >= 0 ? job->split.train_end : 0};
    return tg_shard_load(&job->shard, dataset, &shard, job->backend, job->comm);
}

/* Those of a run that goes on have just been checked. */
static tg_status find_contents(tg_job *job, tg_dataset *dataset)
{
    const tg_train_settings *s = &job->settings;
    if (s->restart.data) job->contents = s->restart.data->contents;
    if (job->contents.of[TG_CONTENT_EDGE_FEATURES]) return TG_OK;
    return tg_contents_find(&job->contents, dataset, s->negatives == TG_NEGATIVES_STORED, job->comm);
}

/* Where a GPU waits for memory, the host doesn't see it; so only a measurement can say what auto would gain.
 */
static tg_status tune(tg_job *job)
{
    const tg_status status = tg_tune_caches(job);
    if (status || (!job->chooses_staleness && !job->backend->ship)) return status;
    tg_tune_staleness(job);
    return tg_state_start(job);
}

static void introduce(const tg_job *job)
{
    const tg_comm *comm = job->comm;
    const tg_split *split = &job->split;
    tg_comm_note(
        comm, "%s: %s events (%s training, %s validation, %s test), %s nodes, %d edge and %d node features",
        job->settings.data, tg_count_text(split->end).text, tg_count_text(split->train_end).text,
        tg_count_text(split->val_end - split->train_end).text,
        tg_count_text(split->end - split->val_end).text, tg_count_text(job->data.nodes).text,
        job->data.edge_dim, job->data.node_dim);
    char placement[256];
    tg_placement_describe(&job->shard.placement, job->backend, placement, sizeof placement);
    tg_comm_note(comm, "%s %s; a step's buffers take up to %s%s", comm->size > 1 ? "rank 0 holds" : "holding",
                 placement, tg_bytes_text((double)job->workspace.device.bytes).text,
                 job->backend->separate ? " of the GPU" : "");

    if (split->val_end == split->train_end)
        tg_comm_note(comm, "note: there are no validation events, so the last epoch counts as the best");
    if (!job->backend->separate && job->settings.placement != TG_PLACE_AUTO)
        tg_comm_note(comm, "note: --placement does not apply on the CPU");
    if (job->settings.max_staleness >= 0 && !job->chooses_staleness)
        tg_comm_note(comm, "note: --max-staleness does not apply without --staleness auto");
    if (job->settings.features_on_disk && !job->data.edge_dim && !job->data.node_dim)
        tg_comm_note(comm, "note: --features-on-disk does not apply: there are no features");
    if (job->backend->separate && job->stream.dealing.run < FEW_EVENTS_FOR_A_GPU)
        tg_comm_note(
            comm,
            "warning: each GPU gets only %lld events a step and will mostly wait; raise --batch-size, "
            "or use fewer ranks",
            (long long)job->stream.dealing.run);
}

tg_status tg_job_create(tg_job *job, const tg_train_settings *settings, const tg_comm *comm)
{
    *job =
        (tg_job){.comm = comm, .settings = *settings, .progress = tg_progress_for(settings->progress, comm)};
    tg_model_settings model;
    tg_dataset *dataset = NULL;
    tg_status status = settle(&job->settings, &model, comm->size);
    if (!status) status = parse_staleness(job);
    if (!status) status = tg_optimizing_check(&settings->optimizing);
    if (!status) status = tg_dataset_open(&dataset, settings->data, comm);
    if (status) return status;
    if (settings->restart.data) status = tg_identity_adopt(settings->restart.data, dataset, comm);
    job->data = *tg_dataset_shape_of(dataset);

    if (!status) status = tg_device_open(&job->backend, &job->settings.hardware, comm);
    if (!status) status = divide(job, dataset);
    if (!status) status = build(job, &model);
    if (!status) status = tg_state_start(job);
    if (!status) status = load_shard(job, dataset);
    if (!status) status = find_contents(job, dataset);
    tg_dataset_close(dataset);
    if (status) return status;
    if (!settings->quiet) introduce(job);
    return tune(job);
}

tg_status tg_job_outline(tg_job *job, const tg_train_settings *settings, int ranks, const tg_comm *comm)
{
    *job = (tg_job){.comm = comm, .settings = *settings};
    const tg_train_settings *s = &job->settings;
    tg_model_settings model;
    tg_dataset *dataset = NULL;
    tg_status status = settle(&job->settings, &model, ranks);
    if (!status) status = tg_dataset_open(&dataset, s->data, comm);
    if (status) return status;
    job->data = *tg_dataset_shape_of(dataset);
    job->stream.dealing = (tg_dealing){tg_ceil_div(tg_min(s->batch_size, job->data.events), ranks), 0, ranks};
    status = find_split(job, dataset);
    if (!status) status = find_batches(job, dataset);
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
    tg_stream_destroy(&job->stream);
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
                              .fingerprint = job->stream.fingerprint,
                              .contents = job->contents};
}
