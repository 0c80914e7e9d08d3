#include "data/distribution.h"

/* The events [first, end), which go to some consecutive ranks in turn. */
typedef struct {
    tg_event first, end;
    int64_t block;
    int first_rank, ranks;
} range;

static range of_group(tg_distribution d, int group)
{
    const int ranks = d.ranks / d.groups;
    return (range){d.cuts[group], d.cuts[group + 1], d.group_block, group * ranks, ranks};
}

static range of_own_group(tg_distribution d)
{
    return of_group(d, d.rank / (d.ranks / d.groups));
}

static range after_slices(tg_distribution d)
{
    return (range){d.cuts ? d.cuts[d.groups] : 0, INT64_MAX, d.block, 0, d.ranks};
}

static int64_t count_before(range r, int rank, tg_event event)
{
    const int64_t events = tg_max(0, tg_min(event, r.end) - r.first), turn = r.block * r.ranks;
    const int64_t into_block = events % turn - (rank - r.first_rank) * r.block;
    return events / turn * r.block + tg_max(0, tg_min(into_block, r.block));
}

static tg_event event_at(range r, int rank, int64_t place)
{
    if (r.ranks == 1) return r.first + place;
    return r.first + (place / r.block * r.ranks + rank - r.first_rank) * r.block + place % r.block;
}

int64_t tg_local_count_before(tg_distribution d, tg_event event)
{
    return (d.cuts ? count_before(of_own_group(d), d.rank, event) : 0) +
           count_before(after_slices(d), d.rank, event);
}

tg_event tg_global_event(tg_distribution d, int64_t place)
{
    const int64_t sliced = d.cuts ? count_before(of_own_group(d), d.rank, INT64_MAX) : 0;
    return d.cuts && place < sliced ? event_at(of_own_group(d), d.rank, place)
                                    : event_at(after_slices(d), d.rank, place - sliced);
}

int tg_rank_of_event(tg_distribution d, tg_event event)
{
    if (d.ranks == 1) return 0;
    range r = after_slices(d);
    if (d.cuts && event < r.first) {
        int group = 0;
        for (int count = d.groups, half; count > 1; count -= half) {
            half = count / 2;
            group += d.cuts[group + half] <= event ? half : 0;
        }
        r = of_group(d, group);
    }
    return r.first_rank + (int)((event - r.first) / r.block % r.ranks);
}
