#include "data/batches.h"

/* A batch stays one step until it has grown by this fraction of its size. */
enum { SLACK_DIVISOR = 4 };

tg_batches tg_batches_of(tg_event begin, tg_event end, int64_t size, int64_t shortened)
{
    return (tg_batches){.begin = begin,
                        .end = end,
                        .size = size,
                        .shortened = shortened,
                        .steps = begin < end ? tg_ceil_div(end - begin + shortened, size) : 0,
                        .largest_step = tg_min(size, end - begin),
                        .largest_batch = tg_min(size, end - begin)};
}

/* ---- Finding a step's batch ---- */

int64_t tg_batches_number(const tg_batches *b, int64_t step)
{
    if (!b->divided || !b->steps) return step;
    const int64_t listed = tg_min(step, b->steps - 1);
    return b->numbers[listed] + step - listed;
}

static int64_t steps_below(const tg_batches *b, int64_t number)
{
    int64_t low = 0;
    for (int64_t count = b->steps, half; count; count = half) {
        half = count / 2;
        low += b->numbers[low + half] < number ? count - half : 0;
    }
    return low;
}

int64_t tg_batches_first_step(const tg_batches *b, int64_t step)
{
    return b->divided && step < b->steps ? steps_below(b, b->numbers[step]) : step;
}

int64_t tg_batches_end_step(const tg_batches *b, int64_t step)
{
    return b->divided && step < b->steps ? steps_below(b, b->numbers[step] + 1) : step + 1;
}

/* ---- Listing ---- */

tg_status tg_batches_reserve(tg_batches *b, int64_t most, const tg_comm *comm, tg_arena *arena)
{
    b->steps = 0;
    b->starts = tg_arena_take(arena, most, sizeof *b->starts);
    b->times = tg_arena_take(arena, most, sizeof *b->times);
    b->numbers = tg_arena_take(arena, most, sizeof *b->numbers);
    return tg_comm_agree(comm, tg_arena_status(arena, "the list of steps"));
}

void tg_batches_append(tg_batches *b, tg_event first, tg_event end, tg_time time, bool joins)
{
    const int64_t step = b->steps++;
    b->starts[step] = first;
    if (b->ends) b->ends[step] = end;
    b->times[step] = joins ? b->times[step - 1] : time;
    b->numbers[step] = step ? b->numbers[step - 1] + !joins : 0;
    b->divided |= joins;
    b->largest_step = tg_max(b->largest_step, end - first);
    b->largest_batch = tg_max(b->largest_batch, end - b->starts[tg_batches_first_step(b, step)]);
}

tg_status tg_batches_share(tg_batches *b, tg_status status, const tg_comm *comm)
{
    status = tg_comm_agree(comm, status);
    if (status) return status;
    int64_t *const counts[] = {&b->steps, &b->largest_step, &b->largest_batch};
    for (int i = 0; i < TG_COUNT(counts); i++) tg_comm_broadcast(comm, counts[i], sizeof *counts[i], 0);
    tg_comm_broadcast(comm, &b->divided, sizeof b->divided, 0);
    tg_comm_broadcast(comm, b->starts, (size_t)b->steps * sizeof *b->starts, 0);
    if (b->ends) tg_comm_broadcast(comm, b->ends, (size_t)b->steps * sizeof *b->ends, 0);
    tg_comm_broadcast(comm, b->times, (size_t)b->steps * sizeof *b->times, 0);
    tg_comm_broadcast(comm, b->numbers, (size_t)b->steps * sizeof *b->numbers, 0);
    return TG_OK;
}

int64_t tg_batches_steps_for(const tg_batches *b, int64_t events, tg_ties ties)
{
    return ties == TG_TIES_HOLD ? tg_ceil_div(tg_max(1, events - b->size / SLACK_DIVISOR), b->size) : 1;
}

/* Its steps are equal, to within an event. */
static void append_batch(tg_batches *b, tg_event first, tg_event end, tg_time time, tg_ties ties, bool joins)
{
    for (int64_t left = tg_batches_steps_for(b, end - first, ties); left; left--, joins = true) {
        const tg_event next = first + tg_ceil_div(end - first, left);
        tg_batches_append(b, first, next, time, joins);
        first = next;
    }
}

void tg_batches_append_range(tg_batches *b, tg_event first, tg_event end, tg_ties ties, bool joins,
                             tg_times *times)
{
    for (tg_event next; !times->status && first < end; first = next, joins = false) {
        const tg_time time = tg_times_at(times, first);
        next = tg_min(end, first + b->size - (b->steps ? 0 : b->shortened));
        if (ties != TG_TIES_CUT) next = tg_min(end, tg_times_tie_end(times, next - 1));
        append_batch(b, first, next, time, ties, joins);
    }
}

tg_status tg_batches_list(tg_batches *batches, tg_ties ties, tg_dataset *dataset, const tg_comm *comm,
                          tg_arena *arena)
{
    const tg_status status = tg_batches_reserve(batches, 2 * batches->steps, comm, arena);
    if (status) return status;
    tg_times times = {.dataset = dataset};
    if (!comm->rank) tg_batches_append_range(batches, batches->begin, batches->end, ties, false, &times);
    return tg_batches_share(batches, times.status, comm);
}
