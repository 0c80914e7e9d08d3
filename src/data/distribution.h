/* Which rank trains on and scores an event.
 *
 * Events go to the ranks round-robin in blocks of B/P, for a batch size B and P ranks. Any B consecutive
 * events therefore give each rank B/P, so one distribution serves every split and epoch. */
#pragma once

#include "base/types.h"

typedef struct {
    int64_t block;
    int rank, ranks;
} tg_distribution;

/* How many of the events before `event` belong to this rank. That is the local index of its next one. */
static inline int64_t tg_local_count_before(tg_distribution distribution, tg_event event)
{
    const int64_t turn = distribution.block * distribution.ranks,
                  into_block = event % turn - distribution.rank * distribution.block;
    return event / turn * distribution.block + tg_max(0, tg_min(into_block, distribution.block));
}

/* The event with that local index on this rank. */
static inline tg_event tg_global_event(tg_distribution distribution, int64_t place)
{
    return (place / distribution.block * distribution.ranks + distribution.rank) * distribution.block +
           place % distribution.block;
}

/* The rank that an event belongs to. */
static inline int tg_rank_of_event(tg_distribution distribution, tg_event event)
{
    return (int)(event / distribution.block % distribution.ranks);
}

static inline tg_distribution tg_distribution_of(int64_t batch_size, int rank, int ranks)
{
    return (tg_distribution){tg_ceil_div(batch_size, ranks), rank, ranks};
}

/* The most that any rank has of so many consecutive events. */
static inline int64_t tg_largest_share(tg_distribution distribution, int64_t events)
{
    distribution.rank = 0;
    return tg_local_count_before(distribution, events);
}
