#include "data/increments.h"

#include <math.h>
#include <stdlib.h>

#include "base/random.h"

static const double trained_share = 0.85; /* of the first share */

/* A share with a single time can't spare any for validation. */
static tg_status split_first_share(tg_split *split, double first, bool whole_ties, tg_dataset *dataset)
{
    tg_split_rule rule = {TG_SPLIT_BY_SHARES, .ends = {{.real = trained_share * first}, {.real = first}}};
    const tg_status status = tg_split_find(split, &rule, whole_ties, dataset);
    rule.ends[0].real = first;
    return status == TG_BAD_INPUT ? tg_split_find(split, &rule, whole_ties, dataset) : status;
}

tg_status tg_first_share_find(tg_split *split, const tg_increment_settings *s, const tg_data *data)
{
    const bool whole_ties = data->settings.whole_ties;
    tg_status status = TG_OK;
    if (!data->comm->rank)
        status = s->first > 0 ? split_first_share(split, s->first, whole_ties, data->dataset)
                              : tg_split_find(split, &data->settings.split, whole_ties, data->dataset);
    tg_comm_broadcast(data->comm, split, sizeof *split, 0);
    split->end = split->val_end;
    return tg_comm_agree(data->comm, status);
}

/* ---- Cutting, on rank 0 ---- */

typedef struct {
    const tg_increment_settings *settings;
    tg_dataset *dataset;
    tg_clock clock;
    tg_time start; /* of the current increment */
    bool whole_ties;
} cutter;

static double period_of(const cutter *c, tg_time time)
{
    const tg_stamp stamp = tg_clock_stamp(c->clock, time);
    return floor((c->clock.integer ? (double)stamp.integer : stamp.real) / c->settings->every);
}

static bool is_in_later_period(const cutter *c, tg_time time)
{
    return period_of(c, time) > period_of(c, c->start);
}

static bool is_retained(const cutter *c, tg_time time)
{
    return tg_clock_gap(c->clock, c->start, time) <= c->settings->retain;
}

/* Moves `*event` on to the first before `end` whose time it `holds` for, as it does for all after that. */
static tg_status seek(const cutter *c, bool (*holds)(const cutter *, tg_time), tg_event *event, tg_event end)
{
    while (*event < end) {
        const tg_event middle = *event + (end - *event) / 2;
        tg_time time = 0;
        const tg_status status = tg_dataset_read_times(c->dataset, middle, 1, &time);
        if (status) return status;
        if (holds(c, time))
            end = middle;
        else
            *event = middle + 1;
    }
    return TG_OK;
}

tg_status tg_increment_seek_oldest(tg_event *oldest, tg_event first, const tg_increment_settings *s,
                                   tg_dataset *dataset)
{
    if (s->retain == 0) return TG_OK;
    cutter c = {s, dataset, tg_dataset_shape_of(dataset)->clock, 0, false};
    const tg_status status = tg_dataset_read_times(dataset, first, 1, &c.start);
    return status ? status : seek(&c, is_retained, oldest, first);
}

/* Makes `next`, which holds the one before, the next increment. */
static tg_status cut(cutter *c, tg_increment *next, int64_t size, tg_event first_end)
{
    const tg_event events = tg_dataset_shape_of(c->dataset)->events;
    next->first = next->end;
    tg_status status = tg_dataset_read_times(c->dataset, next->first, 1, &c->start);
    if (!status) status = tg_increment_seek_oldest(&next->oldest, next->first, c->settings, c->dataset);
    next->end = next->first < first_end ? first_end : tg_min(events, next->first + size);
    if (status || next->first < first_end) return status;
    tg_times times = {.dataset = c->dataset};
    next->ends_tie = c->whole_ties && tg_times_is_tied(&times, next->first);
    next->end = tg_times_tie_end(&times, next->ends_tie ? next->first : next->end - 1);
    if (times.status || next->ends_tie || c->settings->every == 0) return times.status;
    return seek(c, is_in_later_period, &next->end, events);
}

static tg_status reserve(tg_increments *list, int64_t count)
{
    return tg_array_reserve((void *)&list->at, &list->capacity, count, sizeof *list->at,
                            "the list of increments");
}

static tg_status cut_all(tg_increments *list, const tg_increment_settings *s, const tg_data *data,
                         tg_event position)
{
    const int64_t size = s->every > 0 ? 1
                         : s->events  ? s->events
                                      : TG_BATCHES_AN_INCREMENT * data->settings.batch_size;
    cutter c = {s, data->dataset, data->shape->clock, 0, data->settings.whole_ties};
    tg_status status = TG_OK;
    for (tg_increment next = {.end = position}; !status && next.end < data->shape->events;) {
        status = reserve(list, list->count + 1);
        if (!status) status = cut(&c, &next, size, data->split.val_end);
        if (!status) list->at[list->count++] = next;
    }
    return status;
}

tg_status tg_increments_list(tg_increments *list, const tg_increment_settings *s, const tg_data *data,
                             tg_event position)
{
    const tg_comm *comm = data->comm;
    *list = (tg_increments){0};
    tg_status status = tg_comm_agree(comm, comm->rank ? TG_OK : cut_all(list, s, data, position));
    tg_comm_broadcast(comm, &list->count, sizeof list->count, 0);
    if (!status) status = tg_comm_agree(comm, reserve(list, list->count));
    if (!status) tg_comm_broadcast(comm, list->at, (size_t)list->count * sizeof *list->at, 0);
    return status;
}

/* ---- Steps ---- */

tg_status tg_increment_steps(tg_batches *batches, const tg_increment *increment, int64_t size,
                             const tg_data *data, tg_arena *arena)
{
    const tg_ties ties = data->settings.ties;
    *batches = tg_batches_of(increment->first, increment->end, size, 0);
    return ties == TG_TIES_CUT ? TG_OK : tg_batches_list(batches, ties, data->dataset, data->comm, arena);
}

int64_t tg_increment_replayed(const tg_increment *increment, const tg_increment_settings *s)
{
    return (int64_t)fmin(round(s->replay * (double)(increment->end - increment->first)),
                         (double)(increment->first - increment->oldest));
}

/* The events that are left out are shared among the steps, and each lies at a random place in its share.
 * Unless ties may be cut, a step gives up the events that have the time of the step before. But one that has
 * no others joins that step's batch, where writes can be held. */
static tg_status draw_steps(tg_batches *b, int64_t steps, int64_t replayed, uint64_t key, tg_ties ties,
                            tg_dataset *dataset)
{
    const int64_t skipped = b->end - b->begin - replayed;
    tg_times times = {.dataset = dataset};
    for (int64_t i = 0, free_from = b->begin; !times.status && i < steps; i++) {
        const int64_t least = i * skipped / steps, most = (i + 1) * skipped / steps;
        const tg_event origin =
            b->begin + least +
            tg_random_below(tg_random(key, TG_DRAW_CHUNK, (uint64_t)i, 0), 0, most - least + 1);
        const tg_event drawn = origin + i * replayed / steps, end = origin + (i + 1) * replayed / steps;
        const bool joins = ties == TG_TIES_HOLD && end <= free_from;
        const tg_event first = joins ? drawn : tg_max(free_from, drawn);
        if (first >= end) continue;
        tg_batches_append(b, first, end, 0, joins);
        free_from = ties == TG_TIES_CUT ? end : tg_times_tie_end(&times, end - 1);
    }
    return times.status;
}

tg_status tg_increment_replay(tg_batches *b, const tg_increment *increment, int64_t replayed, uint64_t key,
                              const tg_data *data, tg_arena *arena)
{
    const tg_comm *comm = data->comm;
    const int64_t steps = tg_ceil_div(replayed, data->settings.batch_size);
    *b = tg_batches_of(increment->oldest, increment->first, data->settings.batch_size, 0);
    b->ends = tg_arena_take(arena, steps, sizeof *b->ends);
    const tg_status status = tg_batches_reserve(b, steps, comm, arena);
    if (status) return status;
    return tg_batches_share(
        b, comm->rank ? TG_OK : draw_steps(b, steps, replayed, key, data->settings.ties, data->dataset),
        comm);
}

tg_status tg_increment_of_labels(tg_increment *known, const tg_increment *increment, const tg_data *data)
{
    const double delay = data->settings.withheld_span;
    tg_times times = {.dataset = data->dataset};
    *known = *increment;
    if (!data->settings.labelled || delay == 0) return TG_OK;
    known->first = tg_max(increment->oldest, tg_labels_known_by(&times, increment->first, delay));
    known->end = tg_max(known->first, tg_labels_known_by(&times, increment->end, delay));
    return tg_comm_agree(data->comm, times.status);
}
