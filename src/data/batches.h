/* Where the batches and the steps of one pass begin and end.
 *
 * A *batch* is the events that read the same memory, and whose writes land together. A *step* is the events
 * that go through the model at once. A batch is one step, unless a long tie has made it several. */
#pragma once

#include "base/arena.h"
#include "io/hdf5/times.h"

typedef enum {
    TG_TIES_HOLD, /* a batch grows to the end of its last timestamp, and a long one is divided into steps */
    TG_TIES_CUT,  /* a batch never grows, so later ones may find events of their own time in memory */
    TG_TIES_IN_ONE_STEP /* a batch grows, and stays one step */
} tg_ties;

typedef struct {
    tg_event begin, end;
    int64_t size;      /* of a batch, before it grows over ties */
    int64_t shortened; /* the first batch is smaller by this much */
    int64_t steps;
    int64_t largest_step, largest_batch; /* in events */
    bool divided;                        /* some batch has several steps */

    /* By step, once listed: */
    tg_event *starts;
    tg_event *ends;   /* only where events are left out between the steps */
    tg_time *times;   /* of its batch's first event */
    int64_t *numbers; /* of its batch */

    /* With time slices, a step has events of each. Its start is then the number of events in earlier steps.
     */
    int slices;             /* or 0 */
    tg_event *slice_starts; /* by step and slice, with the ends as one more step */
    tg_time *slice_times;   /* by step and slice: of the first event of the slice's batch */
} tg_batches;

/* As under TG_TIES_CUT, which needs no lists. */
tg_batches tg_batches_of(tg_event begin, tg_event end, int64_t size, int64_t shortened);

/* Collective, with an agreed status. Lists the steps under that rule for ties. */
tg_status tg_batches_list(tg_batches *batches, tg_ties ties, tg_dataset *dataset, const tg_comm *comm,
                          tg_arena *arena);

/* For other makers of lists: room for `most` steps, and giving every rank what rank 0 has put there. Both are
 * collective, and agree on the status. */
tg_status tg_batches_reserve(tg_batches *batches, int64_t most, const tg_comm *comm, tg_arena *arena);
tg_status tg_batches_share(tg_batches *batches, tg_status status, const tg_comm *comm);

/* Adds the step [first, end) to the lists. It `joins` the batch of the step before, or begins one at `time`.
 */
void tg_batches_append(tg_batches *batches, tg_event first, tg_event end, tg_time time, bool joins);

/* Into how many steps a batch of so many events is divided. */
int64_t tg_batches_steps_for(const tg_batches *batches, int64_t events, tg_ties ties);

/* Adds the batches of the events [first, end), the first of which may join the one before. They take at most
 * twice the steps that they would without ties. */
void tg_batches_append_range(tg_batches *batches, tg_event first, tg_event end, tg_ties ties, bool joins,
                             tg_times *times);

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

/* The number of a step's batch. Steps after the last count as a batch each. */
int64_t tg_batches_number(const tg_batches *batches, int64_t step);

/* The first step of a step's batch, and the step after its last. */
int64_t tg_batches_first_step(const tg_batches *batches, int64_t step);
int64_t tg_batches_end_step(const tg_batches *batches, int64_t step);

/* The end of the events that one memory has been through, in whole batches, after so many steps. Time slices
 * leave it at their beginning until they have all ended. */
static inline tg_event tg_batches_position(const tg_batches *batches, int64_t steps)
{
    if (batches->slices && steps < batches->steps) return batches->begin;
    return tg_batches_start(batches, tg_batches_first_step(batches, steps));
}
