/* The queries of a step on this rank. A query is a source at a time, and all of a step's have the same number
 * of candidates. */
#pragma once

#include "base/time.h"

typedef struct {
    tg_node source;
    tg_time time;
    tg_event event; /* if the query is an event; else a number of the caller's choice */
    tg_row truth;   /* its class, or TG_NO_ROW */
    float weight;   /* of that class in the loss */
} tg_query;

typedef struct {
    tg_query *items;
    tg_node *candidates; /* `width` for each; TG_NO_NODE is none, and gets a score that means nothing */
    uint8_t *marks;      /* once planned, if they were wanted: each candidate's tg_pair_mark */
    float *baseline;     /* likewise: each candidate's score by train/plan/baseline.h */
    tg_row count;
    int width;
    bool wants_marks, wants_baseline;
    bool writes; /* they are events in order, each with its destination first, and go into the memory */
    const tg_time *now; /* at which nodes are idle or not; NULL for the time of the batch's first event */
} tg_queries;

/* The schedule of a pass that scores. Several of its steps may belong to one step of the pass's tg_batches,
 * and at most the last of those writes memory. */
typedef struct {
    int64_t steps;
    int width;
    bool wants_marks;
    /* Sets this rank's items, candidates, count and `writes`, and may set `now`. Returns the step of the
     * tg_batches that it belongs to, which is the same on all ranks, and is their number if it comes after
     * all of them. */
    int64_t (*make_queries)(void *context, int64_t step, tg_queries *queries);
    /* Is given each step's outputs, in order, some steps after its queries were made. */
    void (*take)(void *context, int64_t step, const tg_queries *queries, const float *outputs);
    void *context;
    bool wants_baseline;
    int64_t queries; /* in all, for showing progress; 0 if they are the batches' events */
} tg_scoring_schedule;
