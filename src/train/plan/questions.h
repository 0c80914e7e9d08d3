/* What a step is asked: on this rank, some sources at some times, each with the same number of candidates. */
#pragma once

#include "base/time.h"

typedef struct {
    tg_node source;
    tg_time time;
    tg_event event; /* if it is one of the stream's; else any number that its asker likes */
    tg_row truth;   /* its class, or TG_NO_ROW */
    float weight;   /* of that class in the loss */
} tg_question;

typedef struct {
    tg_question *items;
    tg_node *candidates; /* `width` for each; TG_NO_NODE is none, and gets a score that means nothing */
    uint8_t *marks;      /* once planned, if they were wanted: each candidate's tg_pair_mark */
    float *baseline;     /* likewise: each candidate's score by train/plan/baseline.h */
    tg_row count;
    int width;
    bool wants_marks, wants_baseline;
    bool writes; /* they are events in order, each with its destination first, and go into the memory */
    const tg_time *now; /* at which nodes are idle or not; NULL for the time of the batch's first event */
} tg_questions;

/* The steps of a pass that scores. Several may belong to one step of its tg_batches, and at most the last of
 * them writes. */
typedef struct {
    int64_t steps;
    int width;
    bool wants_marks;
    /* Sets this rank's items, candidates, count and `writes`, and may set `now`. Returns the step of the
     * tg_batches that it belongs to, which is the same on all ranks, and is their number if it comes after
     * all of them. */
    int64_t (*pose)(void *context, int64_t step, tg_questions *questions);
    /* Is given each step's outputs, in order, some steps after it was posed. */
    void (*take)(void *context, int64_t step, const tg_questions *questions, const float *outputs);
    void *context;
    bool wants_baseline;
    int64_t questions; /* in all, for showing progress; 0 if they are the batches' events */
} tg_agenda;
