#include "train/run/increments.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/names.h"
#include "io/candidates.h"
#include "partition/method.h"
#include "store/cache.h"
#include "train/local_events.h"

enum { USUAL_STEPS = 10 };
static const double trained_share = 0.85; /* of the first share */

#define FIELD(name) .offset = offsetof(tg_increment_settings, name), .role = TG_ADJUSTABLE

// clang-format off
static const tg_option options[] = {
    {"first", "SHARE", TG_OPTION_REAL, FIELD(first), .least = 1e-9, .most = 1,
     .help = "the events to train on first, of which the last 15% validate (default: up to the test of --split)"},
    {"increment", "N", TG_OPTION_INTEGER, FIELD(events), .least = 1, .most = 1e15,
     .help = "events in an increment, which then grows to the end of its last timestamp (default: ten batches)"},
    {"every", "SPAN", TG_OPTION_REAL, FIELD(every), .least = 1e-300, .most = 1e300,
     .help = "or, begin an increment at each multiple of this time, in the data's unit"},
    {"tune-epochs", "N", TG_OPTION_INTEGER, FIELD(epochs), .fallback = "1", .most = 1e6,
     .help = "passes of fine-tuning over an increment; 0 only scores it"},
    {"tune-lr", "RATE", TG_OPTION_REAL, FIELD(rate), .negative_if_absent = true, .most = 1e38,
     .help = "their learning rate, which is constant (default: --lr)"},
    {"replay", "RATIO", TG_OPTION_REAL, FIELD(replay), .fallback = "0", .most = 1e6,
     .help = "old events that each pass trains on too, for each new one"},
    {"retain", "SPAN", TG_OPTION_REAL, FIELD(retain), .least = 1e-300, .most = 1e300,
     .help = "let events go that are this much older than an increment; they stay in the file (default: keep all)"},
};
// clang-format on

const tg_option_group tg_increment_options = {"Increments", options, TG_COUNT(options)};

static bool is_method(const char *partition)
{
    int method = 0;
    return !tg_names_find(tg_partition_method_names, partition, "--partition", &method);
}

tg_status tg_increments_check(const tg_increment_settings *s, const tg_train_settings *train)
{
    const struct {
        bool holds;
        const char *text;
    } faults[] = {
        {s->events && s->every > 0, "give --increment or --every, not both"},
        {s->first > 0 && train->split, "give --first or --split, not both"},
        {train->holdout > 0, "--holdout-nodes does not work in a stream, which trains on every event once it "
                             "has scored it"},
        {train->mitigate >= 0, "--mitigate does not work in a stream: similar nodes are found once, and new "
                               "nodes would have none"},
        {train->max_steps > 0,
         "--max-steps does not work in a stream, whose first share needs a whole epoch; use --time-limit"},
        {train->cache == TG_CACHE_STATIC,
         "--cache static does not work in a stream: it would keep the first share's rows for ever"},
        {!is_method(train->partition), "--partition must name a method in a stream: a stored table fits only "
                                       "the events that it was made for"}};
    for (int i = 0; i < TG_COUNT(faults); i++)
        if (faults[i].holds) return tg_fail(TG_BAD_INPUT, "%s", faults[i].text);
    return TG_OK;
}

/* Each list is checked with its increment. This finds at once that appended events have none. */
tg_status tg_increments_check_data(const tg_train_settings *train, tg_dataset *dataset, const tg_comm *comm)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    tg_candidate_file *file = NULL;
    tg_candidate_list last = {0};
    tg_status status = TG_OK;
    if (train->negatives == TG_NEGATIVES_STORED) status = tg_candidates_open(&file, train->data, shape);
    if (!status && file) status = tg_candidates_find(file, shape->events - 1, &last);
    if (!status && file && !last.count)
        status =
            tg_fail(TG_BAD_INPUT,
                    "--negatives stored: a stream scores every event, and the last of %s has no candidates",
                    train->data);
    tg_candidates_close(file);
    return tg_comm_agree(comm, status);
}

/* A share with a single time can't spare any for validation. */
static tg_status split_first_share(tg_split *split, double first, bool whole_ties, tg_dataset *dataset)
{
    char shares[64];
    snprintf(shares, sizeof shares, "%.17g,%.17g", trained_share * first, first);
    const tg_status status = tg_split_find(split, shares, whole_ties, dataset);
    snprintf(shares, sizeof shares, "%.17g,%.17g", first, first);
    return status == TG_BAD_INPUT ? tg_split_find(split, shares, whole_ties, dataset) : status;
}

tg_status tg_first_share_find(tg_split *split, const tg_increment_settings *s, const tg_train_settings *train,
                              tg_dataset *dataset, const tg_comm *comm)
{
    const bool whole_ties = train->ties == TG_TIES_HOLD;
    tg_status status = TG_OK;
    if (!comm->rank)
        status = s->first > 0 ? split_first_share(split, s->first, whole_ties, dataset)
                              : tg_split_find(split, train->split, whole_ties, dataset);
    tg_comm_broadcast(comm, split, sizeof *split, 0);
    split->end = split->val_end;
    return tg_comm_agree(comm, status);
}

/* ---- Cutting, on rank 0 ---- */

typedef struct {
    const tg_increment_settings *settings;
    tg_dataset *dataset;
    tg_clock clock;
    tg_time start; /* of the current increment */
    tg_ties ties;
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
    cutter c = {s, dataset, tg_dataset_shape_of(dataset)->clock, 0, TG_TIES_CUT};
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
    next->ends_tie = c->ties == TG_TIES_HOLD && tg_times_is_tied(&times, next->first);
    next->end = tg_times_tie_end(&times, next->ends_tie ? next->first : next->end - 1);
    if (times.status || next->ends_tie || c->settings->every == 0) return times.status;
    return seek(c, is_in_later_period, &next->end, events);
}

static tg_status make_room(tg_increments *list, int64_t count)
{
    tg_increment *at = reallocarray(list->at, (size_t)count + 1, sizeof *at);
    if (at) list->at = at;
    return at ? TG_OK : tg_fail(TG_FAILED, "not enough memory for the list of increments");
}

static tg_status cut_all(tg_increments *list, cutter *c, int64_t size, tg_event position, tg_event first_end)
{
    tg_status status = TG_OK;
    for (tg_increment next = {.end = position};
         !status && next.end < tg_dataset_shape_of(c->dataset)->events;) {
        if (!(list->count & (list->count - 1))) status = make_room(list, 2 * list->count);
        if (!status) status = cut(c, &next, size, first_end);
        if (!status) list->at[list->count++] = next;
    }
    return status;
}

tg_status tg_increments_list(tg_increments *list, const tg_increment_settings *s,
                             const tg_train_settings *train, tg_event position, tg_event first_end,
                             tg_dataset *dataset, const tg_comm *comm)
{
    const int64_t size = s->every > 0 ? 1 : s->events ? s->events : USUAL_STEPS * train->batch_size;
    cutter c = {s, dataset, tg_dataset_shape_of(dataset)->clock, 0, (tg_ties)train->ties};
    *list = (tg_increments){.most_held = 1,
                            .largest_step = tg_min(train->batch_size, tg_dataset_shape_of(dataset)->events)};
    tg_status status = tg_comm_agree(comm, comm->rank ? TG_OK : cut_all(list, &c, size, position, first_end));
    tg_comm_broadcast(comm, &list->count, sizeof list->count, 0);
    if (!status) status = tg_comm_agree(comm, make_room(list, list->count));
    if (!status) tg_comm_broadcast(comm, list->at, (size_t)list->count * sizeof *list->at, 0);
    const int64_t sizes[] = {train->batch_size, tg_eval_batch_size(train)};
    for (int64_t i = 0; !status && i < list->count; i++) {
        for (int k = sizes[0] == sizes[1]; !status && k < TG_COUNT(sizes); k++) {
            tg_arena arena = {0};
            tg_batches steps;
            status = tg_increment_steps(&steps, &list->at[i], sizes[k], train, dataset, comm, &arena);
            tg_arena_release(&arena);
            list->largest_step = tg_max(list->largest_step, steps.largest_step);
        }
        list->most_held = tg_max(list->most_held, list->at[i].end - list->at[i].oldest);
    }
    return status;
}

/* ---- Steps ---- */

tg_status tg_increment_steps(tg_batches *batches, const tg_increment *increment, int64_t size,
                             const tg_train_settings *train, tg_dataset *dataset, const tg_comm *comm,
                             tg_arena *arena)
{
    *batches = tg_batches_of(increment->first, increment->end, size, 0);
    const tg_ties ties = tg_ties_of(train);
    return ties == TG_TIES_CUT ? TG_OK : tg_batches_list(batches, ties, dataset, comm, arena);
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
                              const tg_train_settings *train, tg_dataset *dataset, const tg_comm *comm,
                              tg_arena *arena)
{
    const int64_t steps = tg_ceil_div(replayed, train->batch_size);
    *b = tg_batches_of(increment->oldest, increment->first, train->batch_size, 0);
    b->ends = tg_arena_take(arena, steps, sizeof *b->ends);
    const tg_status status = tg_batches_reserve(b, steps, comm, arena);
    if (status) return status;
    return tg_batches_share(
        b, comm->rank ? TG_OK : draw_steps(b, steps, replayed, key, tg_ties_of(train), dataset), comm);
}
