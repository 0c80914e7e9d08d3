/* Where the steps of one pass begin and end. */
#pragma once

#include "base/arena.h"
#include "io/dataset.h"

typedef struct {
    tg_event begin, end;
    int64_t size;      /* of a step, before it grows over ties */
    int64_t shortened; /* the first step is smaller by this much */
    int64_t steps, largest;
    tg_event *starts; /* by step, once listed */
    tg_event *ends;   /* by step, where events are left out between them */
    tg_time *times;   /* of the events that they start with */
} tg_batches;

tg_batches tg_batches_of(tg_event begin, tg_event end, int64_t size, int64_t shortened);

/* Collective, with an agreed status. Looks up the time at which each step starts, and with `keep_ties` lets
 * each grow to the end of its last timestamp. */
tg_status tg_batches_list(tg_batches *batches, bool keep_ties, tg_dataset *dataset, const tg_comm *comm,
                          tg_arena *arena);

/* Not collective. Moves `*event` past all that have the time of the one before it, up to `end`. */
tg_status tg_events_skip_ties(tg_dataset *dataset, tg_event *event, tg_event end);

/* The first event of a step, or the end for the one after the last. */
static inline tg_event tg_batches_start(const tg_batches *batches, int64_t step)
{
    if (step >= batches->steps) return batches->end;
    if (batches->starts) return batches->starts[step];
    return step ? batches->begin + step * batches->size - batches->shortened : batches->begin;
}

static inline tg_event tg_batches_end(const tg_batches *batches, int64_t step)
{
    return batches->ends && step < batches->steps ? batches->ends[step] : tg_batches_start(batches, step + 1);
}
