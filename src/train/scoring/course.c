#include "train/scoring/course.h"

#include "io/times.h"

/* Drops the further cuts that have been passed. */
static tg_event next_cut(tg_course_settings *s, tg_event after, tg_event end)
{
    for (int i = 0; i < TG_COUNT(s->cuts); i++)
        if (s->cuts[i] > after) end = tg_min(end, s->cuts[i]);
    for (; s->more_count && *s->more_cuts <= after; s->more_count--) s->more_cuts++;
    return s->more_count ? tg_min(end, *s->more_cuts) : end;
}

static tg_status find_steps(tg_course *course, tg_course_settings s, tg_dataset *dataset)
{
    tg_batches *all = &course->batches;
    tg_times times = {.dataset = dataset};
    for (tg_event first = 0, end; !times.status && first < all->end; first = end) {
        const bool joins = s.ties == TG_TIES_HOLD && tg_times_is_tied(&times, first);
        end = next_cut(&s, first, joins ? tg_times_tie_end(&times, first) : all->end);
        tg_batches_append_range(all, first, end, s.ties, joins, &times);
    }
    for (int64_t step = 0; step < all->steps; step++)
        course->last_times[step] = tg_times_at(&times, tg_batches_start(all, step + 1) - 1);
    const tg_time last = course->last_times[all->steps] = tg_times_at(&times, all->end - 1);
    tg_batches_append(all, all->end, all->end, last, false);
    return times.status;
}

tg_status tg_course_list(tg_course *course, tg_course_settings s, tg_dataset *dataset, const tg_comm *comm,
                         tg_arena *arena)
{
    const tg_event events = tg_dataset_shape_of(dataset)->events;
    const int64_t most = 2 * (tg_ceil_div(events, s.batch_size) + 2 * (TG_COUNT(s.cuts) + s.more_count) + 1);
    tg_batches *all = &course->batches;
    *all = (tg_batches){.end = events, .size = s.batch_size};
    course->last_times = tg_arena_take(arena, most, sizeof *course->last_times);
    tg_status status = tg_batches_reserve(all, most, comm, arena);
    if (!status) status = tg_batches_share(all, comm->rank ? TG_OK : find_steps(course, s, dataset), comm);
    if (!status) tg_comm_broadcast(comm, course->last_times, (size_t)all->steps * sizeof(tg_time), 0);
    return status;
}

int64_t tg_course_step_of(const tg_course *course, tg_event event)
{
    int64_t low = 0;
    for (int64_t count = course->batches.steps, half; count > 1; count -= half) {
        half = count / 2;
        low += course->batches.starts[low + half] <= event ? half : 0;
    }
    return low;
}

int64_t tg_course_step_at(const tg_course *course, tg_time time)
{
    int64_t low = 0;
    for (int64_t count = course->batches.steps - 1, half; count; count = half) {
        half = count / 2;
        low += course->last_times[low + half] < time ? count - half : 0;
    }
    return tg_batches_first_step(&course->batches, low);
}

tg_batches tg_course_part(const tg_course *course, int64_t first, int64_t end)
{
    tg_batches part = course->batches;
    part.begin = tg_batches_start(&course->batches, first);
    part.end = tg_batches_start(&course->batches, end);
    part.steps = end - first;
    part.starts += first;
    part.times += first;
    part.numbers += first;
    return part;
}
