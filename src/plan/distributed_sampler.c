#include "plan/distributed_sampler.h"

void tg_distributed_sampler_create(tg_distributed_sampler *sampler, tg_row roots, tg_row edges,
                                   const tg_partition *partition, tg_channel *channel,
                                   tg_workspace *workspace)
{
    const int64_t ranks = channel->comm->size;
    *sampler = (tg_distributed_sampler){.backend = workspace->backend, .partition = partition};
    sampler->queries = tg_workspace_mirror(workspace, roots * ranks, sizeof(tg_sample_query));
    sampler->answers = tg_workspace_mirror(workspace, edges * ranks, sizeof(tg_entry));
    const tg_remote_query_shape shape = {roots, sizeof(tg_sample_query),
                                         .answer_bytes = (size_t)edges * sizeof(tg_entry),
                                         .served = sampler->answers.host};
    tg_remote_query_create(&sampler->remote, channel, shape, &workspace->host);
}

void tg_distributed_sampler_begin(tg_distributed_sampler *sampler, const tg_sample_job *job,
                                  const tg_key *roots, const uint64_t *subjects, bool is_replica)
{
    const tg_row count = job->count;
    tg_sample_query *queries = sampler->remote.queries;
    for (tg_row i = 0; i < count; i++) {
        const tg_node node = tg_node_in(roots[i].id);
        if (!is_replica) sampler->remote.owners[i] = tg_partition_owner(sampler->partition, node);
        queries[i] = (tg_sample_query){roots[i].with, subjects[i],
                                       is_replica ? node : tg_partition_row(sampler->partition, node)};
    }
    sampler->remote.is_local = is_replica;
    sampler->job = *job;
    sampler->queued = false;
    sampler->remote.answer_size = (size_t)job->fanout * sizeof(tg_entry);
    tg_remote_query_begin(&sampler->remote, count);
}

static void queue_sampling(tg_distributed_sampler *sampler, const void *queries, tg_row count)
{
    tg_backend *backend = sampler->backend;
    tg_sample_job *job = &sampler->job;
    job->queries = sampler->queries.device;
    job->neighbours = sampler->answers.device;
    job->count = count;
    memcpy(sampler->queries.host, queries, (size_t)count * sizeof(tg_sample_query));
    tg_mirror_upload(backend, TG_QUEUE_PLAN, sampler->queries, 0, (size_t)count * sizeof(tg_sample_query));
    backend->sample(backend, job);
    tg_mirror_download(backend, TG_QUEUE_PLAN, sampler->answers, 0,
                       (size_t)count * sampler->remote.answer_size);
    sampler->sampled = backend->mark(backend, TG_QUEUE_PLAN);
    sampler->queued = true;
}

/* A device that has failed finds no neighbours, so that the plan stays within its capacity. */
static bool answer(void *context, const void *queries, void *answers, tg_row count)
{
    tg_distributed_sampler *sampler = context;
    tg_backend *backend = sampler->backend;
    if (!sampler->queued) queue_sampling(sampler, queries, count);
    if (!backend->reached(backend, sampler->sampled)) return false;
    for (int64_t i = backend->status(backend) ? (int64_t)count * sampler->job.fanout : 0; i--;)
        ((tg_entry *)answers)[i].code = TG_NO_ENTRY;
    return true;
}

bool tg_distributed_sampler_poll(tg_distributed_sampler *sampler)
{
    return tg_remote_query_poll(&sampler->remote, answer, sampler);
}
