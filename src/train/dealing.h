/* Which rank trains on and scores an event.
 *
 * The stream is dealt to the ranks in turn, in runs of the batch size over the ranks. A full step then has
 * one run's worth for each rank wherever it begins, so the dealing holds for every split and epoch. */
#pragma once

#include "base/types.h"

typedef struct {
    int64_t run;
    int rank, ranks;
} tg_dealing;

/* How many of the events before `event` are the rank's: so, the place among its events of the next one. */
static inline int64_t tg_dealt_before(tg_dealing dealing, tg_event event)
{
    const int64_t turn = dealing.run * dealing.ranks, into_run = event % turn - dealing.rank * dealing.run;
    return event / turn * dealing.run + tg_max(0, tg_min(into_run, dealing.run));
}

/* The event at a place among the rank's. */
static inline tg_event tg_dealt_event(tg_dealing dealing, int64_t place)
{
    return (place / dealing.run * dealing.ranks + dealing.rank) * dealing.run + place % dealing.run;
}

/* The rank that has an event. */
static inline int tg_dealt_to(tg_dealing dealing, tg_event event)
{
    return (int)(event / dealing.run % dealing.ranks);
}
