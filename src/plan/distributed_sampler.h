/* Sampling across ranks: each root goes to its node's owner, which samples on its backend and sends the
 * neighbours back. Begin, then poll. */
#pragma once

#include "base/distinct.h"
#include "comm/remote_query.h"
#include "nn/backend.h"
#include "store/memory_view.h"

typedef struct {
    tg_backend *backend;
    const tg_partition *partition;
    tg_remote_query remote;
    tg_mirror queries, answers; /* of the roots that this rank owns */

    tg_sample_job job;
    bool queued;
    tg_fence sampled;
} tg_distributed_sampler;

/* For up to `roots` roots with `edges` places for neighbours in all, on each rank. */
void tg_distributed_sampler_create(tg_distributed_sampler *sampler, tg_row roots, tg_row edges,
                                   const tg_partition *partition, tg_channel *channel,
                                   tg_workspace *workspace);

/* Collective. Begins the job for its `count` roots, each a memory id with a time, whose draws are for
 * `subjects`. If its graph `is_replica`, each rank samples for itself. */
void tg_distributed_sampler_begin(tg_distributed_sampler *sampler, const tg_sample_job *job,
                                  const tg_key *roots, const uint64_t *subjects, bool is_replica);

/* Once it returns true, each root's `fanout` places are among the replies of `remote`. */
bool tg_distributed_sampler_poll(tg_distributed_sampler *sampler);
