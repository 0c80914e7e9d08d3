#include "train/scoring/batch_index.h"

#include "io/times.h"

/* Drops the further cuts that have been passed. */
static tg_event next_cut(tg_batch_index_settings *s, tg_event after, tg_event end)
{
    for (int i = 0; i < TG_COUNT(s->cuts); i++)
        if (s->cuts[i] > after) end = tg_min(end, s->cuts[i]);
    for (; s->more_count && *s->more_cuts <= after; s->more_count--) s->more_cuts++;
    return s->more_count ? tg_min(end, *s->more_cuts) : end;
}

static tg_status find_steps(tg_batch_index *batch_index, tg_batch_index_settings s, tg_dataset *dataset)
{
    tg_batches *all = &batch_index->batches;
    tg_times times = {.dataset = dataset};
    for (tg_event first = 0, end; !times.status && first < all->end; first = end) {
        const bool joins = s.ties == TG_TIES_HOLD && tg_times_is_tied(&times, first);
        end = next_cut(&s, first, joins ? tg_times_tie_end(&times, first) : all->end);
        tg_batches_append_range(all, first, end, s.ties, joins, &times);
    }
    for (int64_t step = 0; step < all->steps; step++)
        batch_index->last_times[step] = tg_times_at(&times, tg_batches_start(all, step + 1) - 1);
    const tg_time last = batch_index->last_times[all->steps] = tg_times_at(&times, all->end - 1);
    tg_batches_append(all, all->end, all->end, last, false);
    return times.status;
}

tg_status tg_batch_index_list(tg_batch_index *batch_index, tg_batch_index_settings s, tg_dataset *dataset,
                              const tg_comm *comm, tg_arena *arena)
{
    const tg_event events = tg_dataset_shape_of(dataset)->events;
    const int64_t most = 2 * (tg_ceil_div(events, s.batch_size) + 2 * (TG_COUNT(s.cuts) + s.more_count) + 1);
    tg_batches *all = &batch_index->batches;
    *all = (tg_batches){.end = events, .size = s.batch_size};
    batch_index->last_times = tg_arena_take(arena, most, sizeof *batch_index->last_times);
    tg_status status = tg_batches_reserve(all, most, comm, arena);
    if (!status)
        status = tg_batches_share(all, comm->rank ? TG_OK : find_steps(batch_index, s, dataset), comm);
    if (!status) tg_comm_broadcast(comm, batch_index->last_times, (size_t)all->steps * sizeof(tg_time), 0);
    return status;
}

int64_t tg_batch_index_step_of(const tg_batch_index *batch_index, tg_event event)
{
    int64_t low = 0;
    for (int64_t count = batch_index->batches.steps, half; count > 1; count -= half) {
        half = count / 2;
        low += batch_index->batches.starts[low + half] <= event ? half : 0;
    }
    return low;
}

int64_t tg_batch_index_step_at(const tg_batch_index *batch_index, tg_time time)
{
    int64_t low = 0;
    for (int64_t count = batch_index->batches.steps - 1, half; count; count = half) {
        half = count / 2;
        low += batch_index->last_times[low + half] < time ? count - half : 0;
    }
    return tg_batches_first_step(&batch_index->batches, low);
}

tg_batches tg_batch_index_slice(const tg_batch_index *batch_index, int64_t first, int64_t end)
{
    tg_batches part = batch_index->batches;
    part.begin = tg_batches_start(&batch_index->batches, first);
    part.end = tg_batches_start(&batch_index->batches, end);
    part.steps = end - first;
    part.starts += first;
    part.times += first;
    part.numbers += first;
    return part;
}
