/* Setting a job up. */
#include "train/job.h"

#include <math.h>
#include <stdlib.h>

#include "train/device.h"
#include "train/state.h"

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

/* Fills in the model's defaults, and checks what the option table can't. */
static tg_status settle(tg_train_settings *s, tg_model_settings *model, int ranks)
{
    const tg_model_kind *kind = tg_model_kinds[s->model];
    if (s->batch_size && s->batch_per_rank)
        return tg_fail(TG_BAD_INPUT, "give --batch-size or --batch-per-rank, not both");
    if (!s->batch_size) s->batch_size = s->batch_per_rank ? s->batch_per_rank * ranks : kind->batch_size;
    if (!s->fanout) s->fanout = kind->fanout;
    if (s->dim % TG_HEADS)
        return tg_fail(TG_BAD_INPUT, "--dim %lld can't be divided among %d attention heads",
                       (long long)s->dim, TG_HEADS);
    *model = (tg_model_settings){.dim = (int)s->dim,
                                 .dropout = (float)s->dropout,
                                 .learned_time = s->time_encoding == TG_TIME_LEARNED};
    return parse_fanout(s->fanout, model);
}

static tg_status find_split(tg_job *job, tg_dataset *dataset)
{
    const tg_comm *comm = job->comm;
    const tg_status status = comm->rank ? TG_OK : tg_split_find(&job->split, job->settings.split, dataset);
    tg_comm_broadcast(comm, &job->split, sizeof job->split, 0);
    return tg_comm_agree(comm, status);
}

/* Takes the memory of the model and of its steps, so that the data is placed in what is left. */
static tg_status build(tg_job *job, tg_model_settings *model)
{
    const tg_comm *comm = job->comm;
    const tg_train_settings *s = &job->settings;
    model->edge_dim = job->data.edge_dim;
    model->node_dim = job->data.node_dim;
    job->batch_size = tg_min(s->batch_size, job->data.events);
    job->staleness = (int)tg_min(s->staleness, tg_ceil_div(job->split.train_end, job->batch_size));
    tg_capacity capacity;
    tg_status status =
        tg_capacity_find(&capacity, model, &job->data, tg_ceil_div(job->batch_size, comm->size), comm->size);
    if (status) return status;

    job->workspace = tg_workspace_for(job->backend);
    job->model = tg_arena_take(&job->workspace.host, 1, sizeof *job->model);
    status = tg_comm_agree(comm, tg_workspace_status(&job->workspace, "the model"));
    if (status) return status;
    tg_model_build(job->model, tg_model_kinds[s->model], model);
    status = tg_program_create(&job->program, &job->model->net, s->optimizer, capacity.rows, &job->workspace);
    if (status) return status;

    const tg_plan_sources from = {&job->model->settings, s->sampling, s->window > 0 ? s->window : INFINITY,
                                  &job->shard, &job->stream};
    return tg_comm_agree(comm,
                         tg_pipeline_create(&job->pipeline, &from, &capacity, job->staleness,
                                            job->model->memory.width, &job->program, &job->workspace, comm));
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
    if (!status) status = tg_dataset_open(&dataset, settings->data, comm);
    if (status) return status;
    job->data = *tg_dataset_shape_of(dataset);

    status = find_split(job, dataset);
    if (!status) status = tg_device_open(&job->backend, &job->settings.hardware, comm);
    if (!status) status = build(job, &model);
    if (!status) status = tg_state_start(job);
    if (!status)
        status = tg_shard_load(&job->shard, dataset, job->model->memory.width, settings->placement,
                               job->backend, comm);
    if (!status)
        status =
            tg_stream_load(&job->stream, dataset, &job->split, job->batch_size, settings->negatives, comm);
    tg_dataset_close(dataset);
    if (!status && !settings->quiet) introduce(job);
    return status;
}

void tg_job_destroy(tg_job *job)
{
    tg_pipeline_destroy(job->pipeline);
    tg_stream_destroy(&job->stream);
    tg_shard_destroy(&job->shard);
    tg_workspace_release(&job->workspace);
    if (job->backend) job->backend->destroy(job->backend);
}

tg_data_identity tg_job_data_identity(const tg_job *job)
{
    return (tg_data_identity){.events = job->data.events,
                              .train_end = job->split.train_end,
                              .val_end = job->split.val_end,
                              .nodes = job->data.nodes,
                              .clock = job->data.clock,
                              .fingerprint = job->stream.fingerprint};
}
