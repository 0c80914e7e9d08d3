#include "train/advice.h"

#include <math.h>

enum { FEW_EVENTS_FOR_A_GPU = 200 };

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
    if (job->local.held_out.size)
        tg_comm_note(comm, "holding out %s nodes, which leaves %.1f%% of the training events",
                     tg_count_text(job->local.held_out.size).text, 100 * job->local.kept_share);
    if (job->local.labels.classes)
        tg_comm_note(comm, "the training split has %d classes", job->local.labels.classes);
}

static void advise_on_data(const tg_job *job)
{
    const tg_comm *comm = job->comm;
    const tg_model_settings *model = &job->model->settings;
    const char *name = tg_model_names[job->settings.model];
    if (tg_has_random_features(model))
        tg_comm_note(comm, "note: there are no node features, so each node gets %d fixed pseudo-random ones",
                     model->dim);
    if (job->data.edge_dim && !model->edge_dim)
        tg_comm_note(comm, "note: %s doesn't read edge features", name);
    if (job->data.node_dim && !model->node_dim)
        tg_comm_note(comm, "note: %s doesn't read node features", name);
    if (job->settings.window > job->local.span)
        tg_comm_note(
            comm,
            "warning: --window %s is wider than the data's whole span of time, %s; is it in the data's unit?",
            tg_real_text(model->window).text, tg_real_text(job->local.span).text);
}

void tg_advise(const tg_job *job)
{
    const tg_comm *comm = job->comm;
    const tg_split *split = &job->split;
    introduce(job);
    advise_on_data(job);
    if (split->val_end == split->train_end)
        tg_comm_note(comm, "note: there are no validation events, so the last epoch counts as the best");
    if (!job->backend->separate && job->settings.placement != TG_PLACE_AUTO)
        tg_comm_note(comm, "note: --placement does not apply on the CPU");
    if (comm->size == 1 && strcmp(job->settings.partition, "hash") != 0)
        tg_comm_note(comm, "note: --partition does not apply on one rank");
    if (job->settings.max_staleness >= 0 && !job->chooses_staleness)
        tg_comm_note(comm, "note: --max-staleness does not apply without --staleness auto");
    if (job->settings.features_on_disk && !job->data.edge_dim && !job->data.node_dim)
        tg_comm_note(comm, "note: --features-on-disk does not apply: there are no features");
    if (job->backend->separate &&
        job->local.distribution.block <
            tg_min(FEW_EVENTS_FOR_A_GPU, tg_model_kinds[job->settings.model]->batch_size))
        tg_comm_note(
            comm,
            "warning: each GPU gets only %lld events a step and will mostly wait; raise --batch-size, "
            "or use fewer ranks",
            (long long)job->local.distribution.block);
}
