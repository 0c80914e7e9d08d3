#include "graph/distributed_sampler.h"

void tg_distributed_sampler_create(tg_distributed_sampler *sampler, tg_row roots, tg_row edges,
                                   const tg_partition *partition, tg_channel *channel,
                                   tg_workspace *workspace)
{
    const int64_t ranks = channel->comm->size;
    *sampler = (tg_distributed_sampler){.backend = workspace->backend, .partition = partition};
    tg_route_create(&sampler->route, channel, roots, sizeof(tg_sample_query), &workspace->host);
    sampler->owners = tg_arena_take(&workspace->host, roots, sizeof *sampler->owners);
    sampler->leaving = tg_arena_take(&workspace->host, roots, sizeof *sampler->leaving);
    sampler->arrived = tg_arena_take(&workspace->host, ranks > 1 ? edges : 0, sizeof *sampler->arrived);
    sampler->queries = tg_workspace_mirror(workspace, roots * ranks, sizeof(tg_sample_query));
    sampler->answers = tg_workspace_mirror(workspace, edges * ranks, sizeof(tg_entry));
}

void tg_distributed_sampler_begin(tg_distributed_sampler *sampler, const tg_sample_job *how,
                                  const tg_key *roots, const uint64_t *subjects, tg_row count)
{
    for (tg_row i = 0; i < count; i++) {
        sampler->owners[i] = tg_partition_owner(sampler->partition, roots[i].id);
        sampler->leaving[i] =
            (tg_sample_query){roots[i].with, subjects[i], tg_partition_row(sampler->partition, roots[i].id)};
    }
    sampler->job = *how;
    sampler->state = TG_SAMPLER_ROUTING;
    tg_route_begin(&sampler->route, sampler->leaving, sampler->owners, count);
}

static void sample(tg_distributed_sampler *sampler)
{
    tg_backend *backend = sampler->backend;
    tg_sample_job *job = &sampler->job;
    job->queries = sampler->queries.device;
    job->neighbours = sampler->answers.device;
    job->count = sampler->route.theirs.total;
    const size_t count = (size_t)job->count;
    memcpy(sampler->queries.host, sampler->route.asked, count * sizeof(tg_sample_query));
    tg_mirror_upload(backend, TG_QUEUE_PLAN, sampler->queries, 0, count * sizeof(tg_sample_query));
    backend->sample(backend, job);
    tg_mirror_download(backend, TG_QUEUE_PLAN, sampler->answers, 0,
                       count * (size_t)job->fanout * sizeof(tg_entry));
    sampler->sampled = backend->mark(backend, TG_QUEUE_PLAN);
}

bool tg_distributed_sampler_poll(tg_distributed_sampler *sampler)
{
    if (sampler->state == TG_SAMPLER_ROUTING && tg_route_poll(&sampler->route)) {
        sample(sampler);
        sampler->state = TG_SAMPLER_SAMPLING;
    }
    if (sampler->state == TG_SAMPLER_SAMPLING &&
        sampler->backend->reached(sampler->backend, sampler->sampled)) {
        tg_route_reply(&sampler->route, &sampler->request, sampler->answers.host, sampler->arrived,
                       (size_t)sampler->job.fanout * sizeof(tg_entry));
        sampler->state = TG_SAMPLER_REPLYING;
    }
    if (sampler->state == TG_SAMPLER_REPLYING && tg_comm_request_poll(&sampler->request))
        sampler->state = TG_SAMPLER_DONE;
    return sampler->state == TG_SAMPLER_DONE;
}
