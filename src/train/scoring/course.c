#include "train/scoring/course.h"

/* Drops the further cuts that have been passed. */
static tg_event next_cut(tg_course_settings *s, tg_event after, tg_event end)
{
    for (int i = 0; i < TG_COUNT(s->cuts); i++)
        if (s->cuts[i] > after) end = tg_min(end, s->cuts[i]);
    for (; s->more_count && *s->more_cuts <= after; s->more_count--) s->more_cuts++;
    return s->more_count ? tg_min(end, *s->more_cuts) : end;
}

static tg_status add_stretch(tg_batches *all, tg_batches stretch, bool keep_ties, tg_dataset *dataset,
                             const tg_comm *comm)
{
    tg_arena arena = {0};
    const tg_status status = tg_batches_list(&stretch, keep_ties, dataset, comm, &arena);
    for (int64_t i = 0; !status && i < stretch.steps; i++) {
        all->starts[all->steps] = stretch.starts[i];
        all->times[all->steps++] = stretch.times[i];
    }
    all->largest = tg_max(all->largest, stretch.largest);
    tg_arena_release(&arena);
    return status;
}

static tg_status find_last_times(const tg_course *course, tg_dataset *dataset, const tg_comm *comm)
{
    const tg_batches *all = &course->batches;
    tg_status status = TG_OK;
    for (int64_t i = 0; !status && !comm->rank && i < all->steps; i++)
        status = tg_dataset_read_times(dataset, tg_batches_start(all, i + 1) - 1, 1, &course->last_times[i]);
    tg_comm_broadcast(comm, course->last_times, (size_t)all->steps * sizeof(tg_time), 0);
    return tg_comm_agree(comm, status);
}

tg_status tg_course_list(tg_course *course, tg_course_settings s, tg_dataset *dataset, const tg_comm *comm,
                         tg_arena *arena)
{
    const tg_event events = tg_dataset_shape_of(dataset)->events;
    const int64_t most = tg_ceil_div(events, s.batch_size) + TG_COUNT(s.cuts) + s.more_count + 1;
    tg_batches *all = &course->batches;
    *all = (tg_batches){.end = events, .size = s.batch_size};
    all->starts = tg_arena_take(arena, most, sizeof *all->starts);
    all->times = tg_arena_take(arena, most, sizeof *all->times);
    course->last_times = tg_arena_take(arena, most, sizeof *course->last_times);
    tg_status status = tg_comm_agree(comm, tg_arena_status(arena, "the list of steps"));
    for (tg_event first = 0, end; !status && first < events; first = end) {
        end = next_cut(&s, first, events);
        status = add_stretch(all, tg_batches_of(first, end, s.batch_size, 0), s.keep_ties, dataset, comm);
    }
    if (status) return status;
    const int64_t empty = all->steps++;
    all->starts[empty] = events;
    status = find_last_times(course, dataset, comm);
    all->times[empty] = course->last_times[empty];
    return status;
}

int64_t tg_course_batch_of(const tg_course *course, tg_event event)
{
    int64_t low = 0;
    for (int64_t count = course->batches.steps, half; count > 1; count -= half) {
        half = count / 2;
        low += course->batches.starts[low + half] <= event ? half : 0;
    }
    return low;
}

int64_t tg_course_batch_at(const tg_course *course, tg_time time)
{
    int64_t low = 0;
    for (int64_t count = course->batches.steps - 1, half; count; count = half) {
        half = count / 2;
        low += course->last_times[low + half] < time ? count - half : 0;
    }
    return low;
}

tg_batches tg_course_part(const tg_course *course, int64_t first, int64_t end)
{
    tg_batches part = course->batches;
    part.begin = tg_batches_start(&course->batches, first);
    part.end = tg_batches_start(&course->batches, end);
    part.steps = end - first;
    part.starts += first;
    part.times += first;
    return part;
}
