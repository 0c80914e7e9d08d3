/* Which rank trains on and scores an event.
 *
 * Events go to the ranks round-robin in blocks of B/P, for a batch size B and P ranks. Any B consecutive
 * events therefore give each rank B/P, so one distribution serves every split and epoch. With time slices,
 * the training split is first divided among groups of ranks, and goes round-robin within each. */
#pragma once

#include "base/types.h"

typedef struct {
    int64_t block;
    int rank, ranks;

    /* With time slices: group g has ranks/groups consecutive ranks, and the events from cuts[g] on. */
    int groups;
    const tg_event *cuts; /* and last the training split's end; NULL without slices */
    int64_t group_block;
} tg_distribution;

static inline tg_distribution tg_distribution_of(int64_t batch_size, int rank, int ranks)
{
    return (tg_distribution){tg_ceil_div(batch_size, ranks), rank, .ranks = ranks};
}

/* How many of the events before `event` belong to this rank. That is the local index of its next one. */
int64_t tg_local_count_before(tg_distribution distribution, tg_event event);

/* The event with that local index on this rank. */
tg_event tg_global_event(tg_distribution distribution, int64_t place);

/* The rank that an event belongs to. */
int tg_rank_of_event(tg_distribution distribution, tg_event event);

/* The most that any rank has of so many consecutive events outside time slices. */
static inline int64_t tg_largest_share(tg_distribution distribution, int64_t events)
{
    return tg_local_count_before((tg_distribution){distribution.block, .ranks = distribution.ranks}, events);
}
