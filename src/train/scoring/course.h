/* A whole data set as one list of batches, along which a trained model's memory is carried. */
#pragma once

#include "train/batches.h"

/* Batches begin anew at each cut, as a run's do at each split; but under TG_TIES_HOLD a cut within a tie only
 * begins a step. After them comes an empty batch, at the time of the last event, for what is asked about
 * later times. */
typedef struct {
    tg_batches batches;
    tg_time *last_times; /* of each step's last event */
} tg_course;

typedef struct {
    int64_t batch_size;
    tg_ties ties;
    tg_event cuts[4];          /* in any order */
    const tg_event *more_cuts; /* rising */
    int64_t more_count;
} tg_course_settings;

/* Collective, with an agreed status. */
tg_status tg_course_list(tg_course *course, tg_course_settings settings, tg_dataset *dataset,
                         const tg_comm *comm, tg_arena *arena);

/* The step that holds an event; and the first step of the batch that holds the first event at or after a
 * time. Either is the empty one if there is no such event. */
int64_t tg_course_step_of(const tg_course *course, tg_event event);
int64_t tg_course_step_at(const tg_course *course, tg_time time);

/* The steps [first, end), numbered from 0. They borrow from the course. */
tg_batches tg_course_part(const tg_course *course, int64_t first, int64_t end);
