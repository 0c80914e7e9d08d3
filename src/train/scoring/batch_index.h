/* The batches of a whole data set, which can be looked up by event or by time. A trained model's memory is
 * moved along them. */
#pragma once

#include "train/batches.h"

/* Batches begin anew at each cut, as a run's do at each split; but under TG_TIES_HOLD a cut within a tie only
 * begins a step. After them comes an empty batch, at the time of the last event, for what is asked about
 * later times. */
typedef struct {
    tg_batches batches;
    tg_time *last_times; /* of each step's last event */
} tg_batch_index;

typedef struct {
    int64_t batch_size;
    tg_ties ties;
    tg_event cuts[4];          /* in any order */
    const tg_event *more_cuts; /* rising */
    int64_t more_count;
} tg_batch_index_settings;

/* Collective, with an agreed status. */
tg_status tg_batch_index_list(tg_batch_index *batch_index, tg_batch_index_settings settings,
                              tg_dataset *dataset, const tg_comm *comm, tg_arena *arena);

/* The step that holds an event; and the first step of the batch that holds the first event at or after a
 * time. Either is the empty one if there is no such event. */
int64_t tg_batch_index_step_of(const tg_batch_index *batch_index, tg_event event);
int64_t tg_batch_index_step_at(const tg_batch_index *batch_index, tg_time time);

/* The steps [first, end), numbered from 0. They borrow from the index. */
tg_batches tg_batch_index_slice(const tg_batch_index *batch_index, int64_t first, int64_t end);
