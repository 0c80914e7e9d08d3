#include "data/time_slices.h"

/* Each group keeps a row of memory for every node that an earlier one wrote, and is sent it in every epoch.
 * So a group needs at least one event for this many nodes, or sharing a step's rows costs less. */
enum { NODES_AN_EVENT = 2 };

void tg_time_slices_cut(tg_event *cuts, int count, tg_event events, tg_ties ties, tg_times *times)
{
    cuts[0] = 0;
    for (int s = 1; s <= count; s++) {
        const tg_event cut = events / count * s + events % count * s / count;
        const bool moves = cut && ties != TG_TIES_CUT;
        cuts[s] = !moves               ? cut
                  : cut <= cuts[s - 1] ? cuts[s - 1]
                                       : tg_min(events, tg_times_tie_end(times, cut - 1));
    }
}

/* One rank to a group where that can be; else as many groups as divide both slices and ranks evenly. */
int tg_time_slices_groups(int count, int ranks, tg_event events, tg_node nodes)
{
    int groups = (int)tg_max(1, tg_min(tg_min(count, ranks), NODES_AN_EVENT * events / nodes));
    if (groups == ranks) return groups;
    while (count % groups || ranks % groups) groups--;
    return groups;
}

tg_status tg_time_slices_create(tg_time_slices *slices, int count, tg_event events, tg_ties ties,
                                tg_dataset *dataset, const tg_comm *comm, tg_arena *arena)
{
    const int groups = tg_time_slices_groups(count, comm->size, events, tg_dataset_shape_of(dataset)->nodes);
    *slices = (tg_time_slices){count, tg_arena_take(arena, count + 1, sizeof(tg_event)), groups,
                               comm->size / groups,
                               .group_cuts = tg_arena_take(arena, groups + 1, sizeof(tg_event))};
    tg_times times = {dataset, .status = tg_arena_status(arena, "the time slices")};
    if (!times.status && !comm->rank) tg_time_slices_cut(slices->cuts, count, events, ties, &times);
    const tg_status status = tg_comm_agree(comm, times.status);
    if (status) return status;
    tg_comm_broadcast(comm, slices->cuts, ((size_t)count + 1) * sizeof *slices->cuts, 0);
    for (int g = 0; g <= groups; g++) slices->group_cuts[g] = slices->cuts[tg_first_slice_of(slices, g)];
    slices->first = tg_first_slice_of(slices, comm->rank / slices->group_ranks);
    slices->end = tg_first_slice_of(slices, comm->rank / slices->group_ranks + 1);
    return TG_OK;
}

/* ---- The steps ---- */

/* Finds the batch that each slice has from `starts` on, and returns how many events they have together. */
static int64_t find_batches(const tg_time_slices *slices, const tg_event *starts, int64_t size, tg_ties ties,
                            tg_times *times, tg_event *ends, tg_time *first_times)
{
    int64_t events = 0;
    for (int s = 0; s < slices->count; s++) {
        ends[s] = tg_min(slices->cuts[s + 1], starts[s] + size);
        if (ends[s] == starts[s]) continue;
        first_times[s] = tg_times_at(times, starts[s]);
        if (ties != TG_TIES_CUT) ends[s] = tg_min(slices->cuts[s + 1], tg_times_tie_end(times, ends[s] - 1));
        events += ends[s] - starts[s];
    }
    return events;
}

static void list_steps(const tg_time_slices *slices, tg_batches *b, int64_t size, tg_ties ties,
                       tg_times *times, tg_event *ends)
{
    const int64_t count = slices->count;
    memcpy(b->slice_starts, slices->cuts, (size_t)count * sizeof *slices->cuts);
    for (tg_event done = 0; !times->status && done < b->end;) {
        const tg_event *starts = b->slice_starts + b->steps * count;
        tg_time *first_times = b->slice_times + b->steps * count;
        const int64_t events =
            find_batches(slices, starts, size - (done ? 0 : b->shortened), ties, times, ends, first_times);
        const int64_t steps = tg_batches_steps_for(b, events, ties);
        for (int64_t step = 1; step <= steps; step++) {
            const tg_event first = done;
            tg_event *next = b->slice_starts + (b->steps + 1) * count;
            for (int s = 0; s < count; s++) {
                next[s] = next[s - count] + tg_ceil_div(ends[s] - next[s - count], steps - step + 1);
                done += next[s] - next[s - count];
                b->slice_times[b->steps * count + s] = first_times[s];
            }
            tg_batches_append(b, first, done, 0, step > 1);
        }
    }
}

tg_status tg_time_slices_list(const tg_time_slices *slices, tg_batches *b, int64_t size, int64_t shortened,
                              tg_ties ties, tg_dataset *dataset, const tg_comm *comm, tg_arena *arena)
{
    const int64_t count = slices->count, events = slices->cuts[count];
    const int64_t batches = events / count / size + 3, most = ties == TG_TIES_HOLD ? 2 * batches : batches;
    *b = (tg_batches){.end = events, .size = size * count, .shortened = shortened, .slices = slices->count};
    b->slice_starts = tg_arena_take(arena, (most + 1) * count, sizeof *b->slice_starts);
    b->slice_times = tg_arena_take(arena, most * count, sizeof *b->slice_times);
    tg_event *ends = tg_arena_take(arena, count, sizeof *ends);
    tg_status status = tg_batches_reserve(b, most, comm, arena);
    if (status) return status;
    tg_times times = {.dataset = dataset};
    if (!comm->rank) list_steps(slices, b, size, ties, &times, ends);
    status = tg_batches_share(b, times.status, comm);
    if (status) return status;
    tg_comm_broadcast(comm, b->slice_starts, (size_t)((b->steps + 1) * count) * sizeof *b->slice_starts, 0);
    tg_comm_broadcast(comm, b->slice_times, (size_t)(b->steps * count) * sizeof *b->slice_times, 0);
    return TG_OK;
}
