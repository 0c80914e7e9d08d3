#include "io/text/jumps.h"

#include <math.h>
#include <time.h>

static const char *const unit_names[] = {"", "seconds", "milliseconds", "microseconds", "nanoseconds"};

/* From 1989 to 2049. */
static const double first_unix = 6e8, last_unix = 2.5e9, year = 365.25 * 86400;

/* Times that count from their own origin may reach this many times as far as a data set of some events does.
 */
enum { MOST_GROWTH = 300, FEWEST_EVENTS = 10 };

static int unit_of(double time)
{
    double each = 1;
    for (int unit = 1; unit < TG_COUNT(unit_names); unit++, each *= 1000)
        if (time >= first_unix * each && time < last_unix * each) return unit;
    return 0;
}

static double value_of(tg_stamp stamp, bool integer)
{
    return integer ? (double)stamp.integer : stamp.real;
}

void tg_jumps_follow(tg_jumps *jumps, const tg_dataset_shape *shape, tg_stamp last)
{
    const double begin = value_of(tg_clock_stamp(shape->clock, 0), shape->clock.integer),
                 end = value_of(last, shape->clock.integer);
    const int unit = unit_of(begin) == unit_of(end) ? unit_of(end) : 0;
    const double each = pow(1000, unit - 1);
    jumps->base_last = end;
    if (unit)
        jumps->limit = fmax(end, each * (double)time(NULL)) + each * year;
    else if (shape->events >= FEWEST_EVENTS)
        jumps->limit = MOST_GROWTH * fmax(fabs(begin), fabs(end));
}

tg_status tg_jumps_see(tg_jumps *jumps, double time, bool *for_now)
{
    const int unit = unit_of(time);
    *for_now = false;
    if (jumps->limit > 0 && time > jumps->limit)
        return tg_fail(TG_BAD_INPUT,
                       "%s is implausibly far after the data set's last event, at %s, and would make all "
                       "later ones late; is it in %s? If it is meant, add {allow-jumps}",
                       tg_real_text(time).text, tg_real_text(jumps->base_last).text,
                       unit > unit_of(jumps->base_last) && unit_of(jumps->base_last) ? unit_names[unit]
                                                                                     : "the same unit");
    jumps->counts |= !unit && time > 0;
    if (!jumps->unit) jumps->unit = unit, jumps->first = time;
    *for_now = unit && unit != jumps->unit && !jumps->counts && !*jumps->mixed.text;
    if (!*for_now) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "%s looks like a Unix time in %s, and the earlier %s like one in %s; write all in one "
                   "unit, or add {allow-jumps}",
                   tg_real_text(time).text, unit_names[unit], tg_real_text(jumps->first).text,
                   unit_names[jumps->unit]);
}

tg_status tg_jumps_finish(const tg_jumps *jumps)
{
    return *jumps->mixed.text && !jumps->counts ? tg_fail(TG_BAD_INPUT, "%s", jumps->mixed.text) : TG_OK;
}
