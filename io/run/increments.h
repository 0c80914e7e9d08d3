/* The metrics of a stream's increments: a JSON list with an object for each, as summary.json has it. */
#pragma once

#include "io/run/checkpoint.h"
#include "io/run/metrics.h"

typedef struct {
    int64_t first_event, events;
    tg_metrics metrics, baseline;
    int64_t steps, replayed; /* in all its passes of fine-tuning */
    double loss;             /* of the last one; NaN without any */
    int64_t held_events, held_bytes;
    double add_seconds, score_seconds, tune_seconds;
} tg_increment_result;

tg_status tg_increments_add(json_t *list, const tg_increment_result *result);

/* Each metric's mean over the increments that have it, weighted by their scored events. */
tg_metrics tg_increments_mean(const json_t *list);

/* The same of the baseline, and of the model over the increments that have one. */
void tg_increments_compare(const json_t *list, tg_metrics *model, tg_metrics *baseline);

/* Collective, with an agreed status. Writes /progress/increments, less the first `archived` ones. Of those it
 * writes only the first events, on which a predictor's batches depend. */
tg_status tg_increments_write(tg_checkpoint *checkpoint, const json_t *list, int64_t archived,
                              const tg_comm *comm);

/* Adds an object for each increment that a checkpoint has archived, with only its `first_event`. */
tg_status tg_increments_read_archived(const char *path, json_t *list);

/* Adds a checkpoint's other increments to the list. */
tg_status tg_increments_read(const char *path, json_t *list);
