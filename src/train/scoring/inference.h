/* Answers queries at any times with a trained model. Each reads the memory as it stands before the batch that
 * holds the first event at or after its time. Queries write nothing, so none changes another's answer. */
#pragma once

#include "io/requests.h"
#include "train/scoring/trained.h"

typedef struct {
    /* Rank 0's. Or, with `of_events`, the queries are that many of the stream's events from `first` on. */
    const tg_request *rows;
    int64_t count;
    bool of_events;
    tg_event first;
    bool pairs; /* a row's destination is its one candidate */

    /* A query is asked `rounds` times, with the `width` candidates that `list` gives for each round, and
     * `take` builds its zeroed answer. Without these, the answer is the model's outputs. */
    int64_t rounds;
    int width;
    bool wants_marks;
    size_t answer_bytes;
    void (*list)(const void *context, int64_t round, tg_node *candidates);
    void (*take)(const void *context, int64_t round, const float *outputs, const uint8_t *marks,
                 void *answer);
    const void *context;
} tg_inference;

/* The node that stands for an unknown source (0) or destination (1), in a job that has the whole data set. */
static inline tg_node tg_placeholder_node(const tg_job *job, tg_node node, int end)
{
    const tg_node first_spare = job->data.nodes - TG_SPARE_NODES;
    return node == TG_NO_NODE || node >= first_spare ? first_spare + end : node;
}

/* Collective, with an agreed status, and once for a job: it moves the memory. Rank 0 gets the answers in the
 * order of the rows, in `arena`. Refuses outputs that aren't finite. */
tg_status tg_inference_run(tg_trained *trained, tg_inference inference, tg_arena *arena, void **answers);
