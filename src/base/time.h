/* Event times, exact whether a data set has integers or reals. Compiled as C and as CUDA. */
#pragma once

#include <string.h>

#include "base/types.h"

/* A time as the data set has it. */
typedef union {
    int64_t integer;
    double real;
} tg_stamp;

/* How many representable times lie between the first event's and this one. Either kind of stamp is thus
 * compared and hashed as one integer type with nothing rounded, and zero is the stream's start. */
typedef uint64_t tg_time;

/* Converts between the two. */
typedef struct {
    uint64_t origin; /* the ordinal of the first event's stamp */
    bool integer;
} tg_clock;

#define TG_SIGN_BIT ((uint64_t)1 << 63)

/* A stamp's place among all values of its kind. Both real zeros have the same. */
TG_SCALAR uint64_t tg_stamp_ordinal(tg_stamp stamp, bool integer)
{
    uint64_t bits;
    memcpy(&bits, &stamp, sizeof bits);
    return integer || !(bits & TG_SIGN_BIT) ? bits ^ TG_SIGN_BIT : ~bits + 1;
}

TG_SCALAR tg_clock tg_clock_starting_at(tg_stamp first, bool integer)
{
    const tg_clock clock = {tg_stamp_ordinal(first, integer), integer};
    return clock;
}

/* `stamp` isn't before the clock's start. */
TG_SCALAR tg_time tg_clock_time(tg_clock clock, tg_stamp stamp)
{
    return tg_stamp_ordinal(stamp, clock.integer) - clock.origin;
}

TG_SCALAR tg_stamp tg_clock_stamp(tg_clock clock, tg_time time)
{
    const uint64_t ordinal = time + clock.origin;
    const uint64_t bits = clock.integer || (ordinal & TG_SIGN_BIT) ? ordinal ^ TG_SIGN_BIT : ~ordinal + 1;
    tg_stamp stamp;
    memcpy(&stamp, &bits, sizeof bits);
    return stamp;
}

/* `later` minus `earlier`, in the data set's unit. It may be negative. */
TG_SCALAR double tg_clock_gap(tg_clock clock, tg_time later, tg_time earlier)
{
    if (!clock.integer) return tg_clock_stamp(clock, later).real - tg_clock_stamp(clock, earlier).real;
    return later >= earlier ? (double)(later - earlier) : -(double)(earlier - later);
}
