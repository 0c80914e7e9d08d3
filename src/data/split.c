#include "data/split.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/hdf5/times.h"
#include "io/text/values.h"

static const double usual_shares[] = {0.70, 0.85};

typedef struct {
    tg_times times;
    const tg_dataset_shape *shape;
    tg_event ends[2];
    bool wants_validation, wants_test; /* as a share above 0, or as stored events */
} cutting;

/* NumPy's quantile lies from the time at this position up to, but short of, the next distinct one. */
static tg_event cut_at_share(cutting *c, double share)
{
    const tg_event last = c->shape->events - 1;
    return tg_times_tie_end(&c->times, tg_min(last, (tg_event)floor(share * (double)last + 1e-6)));
}

static tg_event cut_at_time(cutting *c, tg_split_point time)
{
    const tg_clock clock = c->shape->clock;
    const tg_stamp stamp =
        clock.integer ? (tg_stamp){.integer = time.integer} : (tg_stamp){.real = time.real};
    if (tg_stamp_ordinal(stamp, clock.integer) < clock.origin) return 0;
    return tg_times_through(&c->times, tg_clock_time(clock, stamp));
}

static const char *parse_date(const char *text, char terminator, tg_split_point *value)
{
    const char *end = strchr(text, terminator);
    tg_time_text date;
    tg_moment moment;
    if (!end || end - text >= (int)sizeof date.text) return NULL;
    snprintf(date.text, sizeof date.text, "%.*s", (int)(end - text), text);
    if (!tg_parse_moment(date.text, (tg_notation){.date_format = "%Y-%m-%d"}, &moment)) return NULL;
    const double seconds = moment.integer ? (double)moment.stamp.integer : moment.stamp.real;
    *value = (tg_split_point){seconds, (int64_t)floor(seconds), true};
    return end + 1;
}

/* Reads a number or date that `terminator` follows, and returns what comes after that, or NULL. */
static const char *parse_number(const char *text, char terminator, tg_split_point *value)
{
    char *end = NULL, *integer_end = NULL;
    *value = (tg_split_point){.real = strtod(text, &end)};
    if (end == text || *end != terminator || !isfinite(value->real))
        return parse_date(text, terminator, value);
    value->integer = strtoll(text, &integer_end, 10);
    if (integer_end != end) value->integer = (int64_t)fmax(-9.2e18, fmin(9.2e18, floor(value->real)));
    return end + 1;
}

static bool are_shares(const tg_split_point at[2])
{
    return !at[0].date && !at[1].date && fmin(at[0].real, at[1].real) >= 0 &&
           fmax(at[0].real, at[1].real) <= 1;
}

/* A date outside the events shows that their times are in another unit, or that it is mistyped. */
static tg_status check_training_end(const char *text, tg_split_point at, tg_event end, tg_dataset *dataset)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    const tg_short_text first = tg_stamp_text(shape->clock, 0);
    if (at.date && (!end || end == shape->events))
        return tg_fail(
            TG_BAD_INPUT,
            "{split} %s: the first date, %s in seconds since 1970, is %s the events, which begin at %s", text,
            tg_real_text(at.real).text, end ? "after" : "before", first.text);
    if (end) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "{split} %s leaves nothing to train on: the first event is at %s", text,
                   first.text);
}

tg_status tg_split_parse(tg_split_rule *rule, const char *text)
{
    static const char prefix[] = "time:";
    *rule = (tg_split_rule){.text = text};
    if (!text) return TG_OK;
    const bool prefixed = !strncmp(text, prefix, strlen(prefix));
    tg_split_point *at = rule->ends;
    const char *second = parse_number(prefixed ? text + strlen(prefix) : text, ',', &at[0]);
    if (!second || !parse_number(second, '\0', &at[1]))
        return tg_fail(TG_BAD_INPUT,
                       "{split}: '%s' is not two shares, as in 0.7,0.85, or two times or dates: where "
                       "training ends, and where validation does",
                       text);

    const bool shares = !prefixed && are_shares(at);
    rule->kind = shares ? TG_SPLIT_BY_SHARES : TG_SPLIT_BY_TIMES;
    if (shares && at[1].real < at[0].real) at[1].real += at[0].real; /* sizes, and not ends */
    if (shares && (at[0].real == 0 || at[1].real > 1 + 1e-9))
        return tg_fail(TG_BAD_INPUT, "{split} %s: %s", text,
                       at[0].real == 0 ? "that leaves nothing to train on"
                                       : "the shares add up to more than 1");
    if (at[1].real < at[0].real || (!shares && at[1].integer < at[0].integer))
        return tg_fail(TG_BAD_INPUT, "{split} %s: validation would end before training does", text);
    return TG_OK;
}

static tg_status cut_as_told(cutting *c, const tg_split_rule *rule)
{
    const bool shares = rule->kind == TG_SPLIT_BY_SHARES;
    const tg_split_point *at = rule->ends;
    for (int i = 0; i < 2; i++) c->ends[i] = shares ? cut_at_share(c, at[i].real) : cut_at_time(c, at[i]);
    c->wants_validation = shares && at[1].real > at[0].real;
    c->wants_test = shares && at[1].real < 1 - 1e-9;
    return c->times.status || shares ? c->times.status
                                     : check_training_end(rule->text, at[0], c->ends[0], c->times.dataset);
}

static void cut_as_stored(cutting *c)
{
    const tg_event stored[] = {c->shape->train_end, c->shape->val_end};
    for (int i = 0; i < 2; i++) c->ends[i] = stored[i] < 0 ? cut_at_share(c, usual_shares[i]) : stored[i];
    if (stored[0] < 0) c->ends[0] = tg_min(c->ends[0], c->ends[1]);
    c->ends[1] = tg_max(c->ends[0], c->ends[1]);
    const bool usual = stored[0] < 0 && stored[1] < 0;
    c->wants_validation = usual || c->ends[1] > c->ends[0];
    c->wants_test = usual || c->ends[1] < c->shape->events;
}

/* Moves the boundaries to the ends of their ties, and then back, or else on, until no wanted split is empty.
 * Returns whether there are enough distinct times for that. */
static bool make_ties_whole(cutting *c)
{
    tg_times *times = &c->times;
    const tg_event events = c->shape->events;
    tg_event train_end = tg_times_tie_end(times, c->ends[0] - 1),
             val_end = tg_times_tie_end(times, c->ends[1] - 1);
    c->ends[0] = train_end, c->ends[1] = val_end;
    if (c->wants_test && val_end == events) val_end = tg_times_tie_start(times, events - 1);
    if (!val_end) return false;
    train_end = tg_min(train_end, val_end);
    if (c->wants_validation && train_end == val_end) train_end = tg_times_tie_start(times, val_end - 1);
    if (!train_end) {
        train_end = val_end;
        if (train_end == events) return false;
        val_end = tg_times_tie_start(times, c->wants_test ? (train_end + events) / 2 : events - 1);
        if (val_end == train_end || !c->wants_test) val_end = tg_times_tie_end(times, val_end);
        if (c->wants_test && val_end == events) return false;
    }
    c->ends[0] = train_end, c->ends[1] = val_end;
    return true;
}

static tg_status respect_ties(cutting *c, bool as_stored)
{
    const tg_event asked[] = {c->ends[0], c->ends[1]};
    const int splits = 1 + c->wants_validation + c->wants_test;
    const char *path = tg_dataset_path(c->times.dataset);
    if (!make_ties_whole(c) && c->shape->events >= splits && !c->times.status)
        return tg_fail(TG_BAD_INPUT,
                       "%s has %s, and a timestamp is never divided between splits, so there can't be %d of "
                       "them; check its column of times, or choose fewer splits, as with {split} 1,1",
                       path,
                       tg_times_tie_end(&c->times, 0) == c->shape->events ? "only one distinct time"
                                                                          : "only two distinct times",
                       splits);
    const bool stored = as_stored && (c->shape->train_end >= 0 || c->shape->val_end >= 0);
    if (stored && (asked[0] != c->ends[0] || asked[1] != c->ends[1]))
        tg_note("note: the stored split divides a timestamp, so training and validation end after %s and %s "
                "events",
                tg_count_text(c->ends[0]).text, tg_count_text(c->ends[1]).text);
    return c->times.status;
}

tg_status tg_split_find(tg_split *split, const tg_split_rule *rule, bool whole_ties, tg_dataset *dataset)
{
    cutting c = {.times.dataset = dataset, .shape = tg_dataset_shape_of(dataset)};
    const bool as_stored = rule->kind == TG_SPLIT_AS_STORED;
    if (as_stored) cut_as_stored(&c);
    tg_status status = as_stored ? c.times.status : cut_as_told(&c, rule);
    if (!status && !c.ends[0])
        status = tg_fail(TG_BAD_INPUT, "%s: its stored split leaves nothing to train on; give {split}",
                         tg_dataset_path(dataset));
    if (!status && whole_ties) status = respect_ties(&c, as_stored);
    *split = (tg_split){c.ends[0], c.ends[1], c.shape->events};
    return status;
}
