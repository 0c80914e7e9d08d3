#include "train/split.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/import/values.h"

static const double usual_shares[] = {0.70, 0.85};

typedef struct {
    double real;
    int64_t integer; /* the greatest that isn't above it, exact where the text was an integer */
    bool date;       /* as seconds since 1970 */
} number;

tg_status tg_events_through(tg_dataset *dataset, tg_time time, tg_event from, tg_event *end)
{
    tg_status status = TG_OK;
    for (tg_event high = tg_dataset_shape_of(dataset)->events; !status && from < high;) {
        const tg_event middle = from + (high - from) / 2;
        tg_time found = 0;
        status = tg_dataset_read_times(dataset, middle, 1, &found);
        if (found <= time)
            from = middle + 1;
        else
            high = middle;
    }
    *end = from;
    return status;
}

/* NumPy's quantile lies from the time at this position up to, but short of, the next distinct one. */
static tg_status cut_at_share(tg_dataset *dataset, double share, tg_event *end)
{
    const tg_event last = tg_dataset_shape_of(dataset)->events - 1;
    const tg_event position = tg_min(last, (tg_event)floor(share * (double)last + 1e-6));
    tg_time time = 0;
    const tg_status status = tg_dataset_read_times(dataset, position, 1, &time);
    return status ? status : tg_events_through(dataset, time, position, end);
}

static tg_status cut_at_time(tg_dataset *dataset, number time, tg_event *end)
{
    const tg_clock clock = tg_dataset_shape_of(dataset)->clock;
    const tg_stamp stamp =
        clock.integer ? (tg_stamp){.integer = time.integer} : (tg_stamp){.real = time.real};
    *end = 0;
    if (tg_stamp_ordinal(stamp, clock.integer) < clock.origin) return TG_OK;
    return tg_events_through(dataset, tg_clock_time(clock, stamp), 0, end);
}

static const char *parse_date(const char *text, char terminator, number *value)
{
    const char *end = strchr(text, terminator);
    tg_time_text date;
    tg_moment moment;
    if (!end || end - text >= (int)sizeof date.text) return NULL;
    snprintf(date.text, sizeof date.text, "%.*s", (int)(end - text), text);
    if (!tg_parse_moment(date.text, (tg_notation){.date_format = "%Y-%m-%d"}, &moment)) return NULL;
    const double seconds = moment.integer ? (double)moment.stamp.integer : moment.stamp.real;
    *value = (number){seconds, (int64_t)floor(seconds), true};
    return end + 1;
}

/* Reads a number or date that `terminator` follows, and returns what comes after that, or NULL. */
static const char *parse_number(const char *text, char terminator, number *value)
{
    char *end = NULL, *integer_end = NULL;
    *value = (number){.real = strtod(text, &end)};
    if (end == text || *end != terminator || !isfinite(value->real))
        return parse_date(text, terminator, value);
    value->integer = strtoll(text, &integer_end, 10);
    if (integer_end != end) value->integer = (int64_t)fmax(-9.2e18, fmin(9.2e18, floor(value->real)));
    return end + 1;
}

static bool are_shares(const number at[2])
{
    return !at[0].date && !at[1].date && fmin(at[0].real, at[1].real) >= 0 &&
           fmax(at[0].real, at[1].real) <= 1;
}

double tg_split_training_share(const char *text)
{
    number at[2];
    const char *second = parse_number(text, ',', &at[0]);
    return second && parse_number(second, '\0', &at[1]) && are_shares(at) ? at[0].real : 0;
}

/* A date outside the events shows that their times are in another unit, or that it is mistyped. */
static tg_status check_training_end(const char *text, number at, tg_event end, tg_dataset *dataset)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    const tg_short_text first = tg_stamp_text(shape->clock, 0);
    if (at.date && (!end || end == shape->events))
        return tg_fail(
            TG_BAD_INPUT,
            "--split %s: the first date, %s in seconds since 1970, is %s the events, which begin at %s", text,
            tg_real_text(at.real).text, end ? "after" : "before", first.text);
    if (end) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "--split %s leaves nothing to train on: the first event is at %s", text,
                   first.text);
}

static tg_status cut_as_told(const char *text, tg_dataset *dataset, tg_event ends[2])
{
    static const char prefix[] = "time:";
    const bool prefixed = !strncmp(text, prefix, strlen(prefix));
    number at[2];
    const char *second = parse_number(prefixed ? text + strlen(prefix) : text, ',', &at[0]);
    if (!second || !parse_number(second, '\0', &at[1]))
        return tg_fail(TG_BAD_INPUT,
                       "--split: '%s' is not two shares, as in 0.7,0.85, or two times or dates: where "
                       "training ends, and where validation does",
                       text);

    const bool shares = !prefixed && are_shares(at);
    if (shares && at[1].real < at[0].real) at[1].real += at[0].real; /* sizes, and not ends */
    if (shares && (at[0].real == 0 || at[1].real > 1 + 1e-9))
        return tg_fail(TG_BAD_INPUT, "--split %s: %s", text,
                       at[0].real == 0 ? "that leaves nothing to train on"
                                       : "the shares add up to more than 1");
    if (at[1].real < at[0].real || (!shares && at[1].integer < at[0].integer))
        return tg_fail(TG_BAD_INPUT, "--split %s: validation would end before training does", text);

    tg_status status = TG_OK;
    for (int i = 0; !status && i < 2; i++)
        status = shares ? cut_at_share(dataset, at[i].real, &ends[i]) : cut_at_time(dataset, at[i], &ends[i]);
    return status ? status : check_training_end(text, at[0], ends[0], dataset);
}

tg_status tg_split_find(tg_split *split, const char *text, tg_dataset *dataset)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    tg_event ends[] = {shape->train_end, shape->val_end};
    tg_status status = text ? cut_as_told(text, dataset, ends) : TG_OK;
    for (int i = 0; !status && i < 2; i++)
        if (ends[i] < 0) status = cut_at_share(dataset, usual_shares[i], &ends[i]);
    if (status) return status;
    if (!text && shape->train_end < 0 && shape->val_end >= 0) ends[0] = tg_min(ends[0], ends[1]);
    *split = (tg_split){ends[0], tg_max(ends[0], ends[1]), shape->events};
    if (split->train_end) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "%s: its stored split leaves nothing to train on; give --split",
                   tg_dataset_path(dataset));
}
