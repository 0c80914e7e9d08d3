/* The batches of a whole data set, which can be looked up by event or by time. A trained model's memory is
 * moved along them. */
#pragma once

#include "data/data.h"

/* Batches begin anew at each cut, as a run's do at each split; but under TG_TIES_HOLD a cut within a tie only
 * begins a step. After them comes an empty batch, at the time of the last event, for what is asked about
 * later times. Zeroed, it has no batches yet. */
typedef struct {
    tg_batches batches;
    tg_time *last_times;   /* of each step's last event */
    bool is_unfinished;    /* the last batch with events is neither full nor cut, so the next would join it */
    int64_t capacities[4]; /* of that list, and of the batches' three */
} tg_batch_index;

typedef struct {
    tg_event fixed[6];    /* in any order */
    const tg_event *more; /* rising */
    int64_t more_count;
    bool at_end; /* the last event ends its batch in any case */

} tg_cuts;

/* Collective, with an agreed status. Lists batches of the size of evaluation's up to the end of the data set.
 * If that has grown, only the last batch changes. Destroy `batch_index` whatever the status. */
tg_status tg_batch_index_update(tg_batch_index *batch_index, tg_cuts cuts, const tg_data *data);
void tg_batch_index_destroy(tg_batch_index *batch_index);

/* The first step of the last batch that has events. */
static inline int64_t tg_batch_index_last(const tg_batch_index *batch_index)
{
    return tg_batches_first_step(&batch_index->batches, tg_max(0, batch_index->batches.steps - 2));
}

/* The step that holds an event; and the first step of the batch that holds the first event at or after a
 * time. If there is no such event, either is the empty one; but a time then belongs to an unfinished batch.
 */
int64_t tg_batch_index_step_of(const tg_batch_index *batch_index, tg_event event);
int64_t tg_batch_index_step_at(const tg_batch_index *batch_index, tg_time time);

/* The steps [first, end), numbered from 0. They borrow from the index. */
tg_batches tg_batch_index_slice(const tg_batch_index *batch_index, int64_t first, int64_t end);
