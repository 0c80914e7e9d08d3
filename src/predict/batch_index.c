#include "predict/batch_index.h"

#include <stdlib.h>

/* Drops the further cuts that have been passed. */
static tg_event next_cut(tg_cuts *cuts, tg_event after, tg_event end)
{
    for (int i = 0; i < TG_COUNT(cuts->fixed); i++)
        if (cuts->fixed[i] > after) end = tg_min(end, cuts->fixed[i]);
    for (; cuts->more_count && *cuts->more <= after; cuts->more_count--) cuts->more++;
    return cuts->more_count ? tg_min(end, *cuts->more) : end;
}

static tg_status append_steps(tg_batch_index *batch_index, tg_event first, tg_cuts cuts, const tg_data *data)
{
    tg_batches *all = &batch_index->batches;
    const tg_ties ties = data->settings.ties;
    const int64_t kept = all->steps;
    tg_times times = {.dataset = data->dataset};
    for (tg_event end; !times.status && first < all->end; first = end) {
        const bool joins = ties == TG_TIES_HOLD && tg_times_is_tied(&times, first);
        end = next_cut(&cuts, first, joins ? tg_times_tie_end(&times, first) : all->end);
        tg_batches_append_range(all, first, end, ties, joins, &times);
    }
    for (int64_t step = kept; step < all->steps; step++)
        batch_index->last_times[step] = tg_times_at(&times, tg_batches_start(all, step + 1) - 1);
    const tg_time last = batch_index->last_times[all->steps] = tg_times_at(&times, all->end - 1);
    tg_batches_append(all, all->end, all->end, last, false);
    return times.status;
}

static bool is_unfinished(const tg_batch_index *batch_index, tg_cuts cuts)
{
    const tg_batches *all = &batch_index->batches;
    const tg_event first = tg_batches_start(all, tg_batch_index_last(batch_index));
    return !cuts.at_end && all->end - first < all->size && next_cut(&cuts, first, all->end + 1) > all->end;
}

static tg_status reserve(tg_batch_index *batch_index, int64_t steps)
{
    tg_batches *all = &batch_index->batches;
    void *const lists[] = {(void *)&batch_index->last_times, (void *)&all->starts, (void *)&all->times,
                           (void *)&all->numbers};
    tg_status status = TG_OK;
    for (int i = 0; !status && i < TG_COUNT(lists); i++)
        status = tg_array_reserve(lists[i], &batch_index->capacities[i], steps, sizeof(int64_t),
                                  "the list of steps");
    return status;
}

tg_status tg_batch_index_update(tg_batch_index *batch_index, tg_cuts cuts, const tg_data *data)
{
    const tg_comm *comm = data->comm;
    tg_batches *all = &batch_index->batches;
    const int64_t kept = tg_batch_index_last(batch_index);
    const tg_event first = tg_batches_start(all, kept);
    all->steps = kept;
    all->end = data->shape->events;
    all->size = data->settings.eval_batch_size;
    const int64_t most = kept + 2 * (tg_ceil_div(all->end - first, all->size) +
                                     2 * (TG_COUNT(cuts.fixed) + cuts.more_count) + 1);
    tg_status status = tg_comm_agree(comm, reserve(batch_index, most));
    if (!status)
        status =
            tg_batches_share(all, comm->rank ? TG_OK : append_steps(batch_index, first, cuts, data), comm);
    if (status) return status;
    tg_comm_broadcast(comm, batch_index->last_times, (size_t)all->steps * sizeof(tg_time), 0);
    batch_index->is_unfinished = is_unfinished(batch_index, cuts);
    return TG_OK;
}

void tg_batch_index_destroy(tg_batch_index *batch_index)
{
    free(batch_index->last_times);
    free(batch_index->batches.starts);
    free(batch_index->batches.times);
    free(batch_index->batches.numbers);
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
    return tg_batches_first_step(&batch_index->batches,
                                 tg_min(low, batch_index->batches.steps - 1 - batch_index->is_unfinished));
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
