#include "train/batches.h"

enum { SCAN = 256 };

tg_batches tg_batches_of(tg_event begin, tg_event end, int64_t size, int64_t shortened)
{
    return (tg_batches){.begin = begin,
                        .end = end,
                        .size = size,
                        .shortened = shortened,
                        .steps = begin < end ? tg_ceil_div(end - begin + shortened, size) : 0,
                        .largest = tg_min(size, end - begin)};
}

tg_status tg_events_skip_ties(tg_dataset *dataset, tg_event *event, tg_event end)
{
    tg_time times[SCAN];
    while (*event < end) {
        const int64_t count = tg_min(SCAN, end - *event + 1);
        const tg_status status = tg_dataset_read_times(dataset, *event - 1, count, times);
        if (status) return status;
        for (int64_t i = 1; i < count; i++, ++*event)
            if (times[i] != times[0]) return TG_OK;
    }
    return TG_OK;
}

static tg_status find_starts(tg_batches *b, bool keep_ties, tg_dataset *dataset)
{
    tg_status status = TG_OK;
    b->steps = 0;
    for (tg_event first = b->begin, end; !status && first < b->end; first = end) {
        end = tg_min(b->end, first + b->size - (b->steps ? 0 : b->shortened));
        if (keep_ties) status = tg_events_skip_ties(dataset, &end, b->end);
        if (!status) status = tg_dataset_read_times(dataset, first, 1, &b->times[b->steps]);
        b->starts[b->steps++] = first;
        b->largest = tg_max(b->largest, end - first);
    }
    return status;
}

tg_status tg_batches_list(tg_batches *batches, bool keep_ties, tg_dataset *dataset, const tg_comm *comm,
                          tg_arena *arena)
{
    batches->starts = tg_arena_take(arena, batches->steps, sizeof *batches->starts);
    batches->times = tg_arena_take(arena, batches->steps, sizeof *batches->times);
    tg_status status = tg_arena_status(arena, "the list of steps");
    status = tg_comm_agree(comm, status || comm->rank ? status : find_starts(batches, keep_ties, dataset));
    if (status) return status;
    tg_comm_broadcast(comm, &batches->steps, sizeof batches->steps, 0);
    tg_comm_broadcast(comm, &batches->largest, sizeof batches->largest, 0);
    tg_comm_broadcast(comm, batches->starts, (size_t)batches->steps * sizeof *batches->starts, 0);
    tg_comm_broadcast(comm, batches->times, (size_t)batches->steps * sizeof *batches->times, 0);
    return TG_OK;
}
