/* Time slices: stretches of the training split that train side by side, each in small batches on a memory of
 * its own. This is where they are cut, which steps they make, and which ranks take them.
 *
 * The ranks form equal *groups*, each of which takes some consecutive slices. How they do so changes no
 * result. */
#pragma once

#include "data/batches.h"

enum { TG_MOST_TIME_SLICES = 1 << 20 };

/* Zeroed, there are none: one slice is ordinary training. */
typedef struct {
    int count;
    tg_event *cuts; /* where each begins, and then where the last ends */
    int groups, group_ranks;
    tg_event *group_cuts; /* likewise */
    int first, end;       /* the slices of this rank's group */
} tg_time_slices;

/* Not collective. Cuts the first `events` events. Unless `ties` may be cut, a cut moves to the end of its
 * timestamp, which may leave slices empty. */
void tg_time_slices_cut(tg_event *cuts, int count, tg_event events, tg_ties ties, tg_times *times);

/* Not collective. How many groups the ranks form for so many slices, training events and nodes. */
int tg_time_slices_groups(int count, int ranks, tg_event events, tg_node nodes);

/* Collective, with an agreed status. */
tg_status tg_time_slices_create(tg_time_slices *slices, int count, tg_event events, tg_ties ties,
                                tg_dataset *dataset, const tg_comm *comm, tg_arena *arena);

/* Collective, with an agreed status. Lists an epoch, in which each slice has batches of `size` events, and a
 * first one that is `shortened`. A batch of the epoch is the next batch of every slice, and a long one is
 * divided into steps that take the same share of each. */
tg_status tg_time_slices_list(const tg_time_slices *slices, tg_batches *batches, int64_t size,
                              int64_t shortened, tg_ties ties, tg_dataset *dataset, const tg_comm *comm,
                              tg_arena *arena);

static inline int tg_first_slice_of(const tg_time_slices *slices, int group)
{
    return (int)tg_ceil_div((int64_t)group * slices->count, slices->groups);
}

static inline int tg_group_of_slice(const tg_time_slices *slices, int slice)
{
    return (int)((int64_t)slice * slices->groups / slices->count);
}
