/* What a predictor can be asked. Each takes answers that have their requests on rank 0, and completes them
 * there. All collective, with an agreed status. */
#pragma once

#include "predict/answers.h"
#include "predict/predictor.h"

typedef enum {
    TG_OF_PAIRS,
    TG_OF_SOURCES_ALONE,
    TG_OF_EVENTS /* the data set's, from the answers' first on */
} tg_query_subject;

/* A link's score, or a classifier's probabilities. */
tg_status tg_predict_rows(tg_predictor *predictor, tg_query_subject subject, tg_answers *answers);

typedef struct {
    int64_t k;
    bool all_sources; /* in place of requests; rank 0's counts */
    bool excludes_seen;
} tg_top_query;

/* The best of the answers' candidates, or without any of all destinations. */
tg_status tg_predict_top(tg_predictor *predictor, tg_top_query query, tg_answers *answers);

tg_status tg_predict_embeddings(tg_predictor *predictor, tg_answers *answers);
