/* The K best of many candidates, which are scored in rounds. */
#pragma once

#include "predict/inference.h"

typedef struct {
    float score;
    int64_t candidate; /* its place in the list or the pool */
} tg_choice;

/* An answer. Until it is sorted it is a heap, with the worst choice first. */
typedef struct {
    int64_t count;
    tg_choice choices[];
} tg_top_list;

typedef struct {
    const tg_data *data;
    const tg_request *listed; /* the candidates, on every rank; or NULL for the members of the pool */
    const tg_pool *pool;
    int64_t candidates, wanted; /* each at least one */
    bool excludes_seen;
    int width; /* the most candidates in a round */
} tg_top;

/* The inference that finds the K best. It borrows `top`, whose `width` and `wanted` it may lower, and leaves
 * the rows to the caller. */
tg_inference tg_top_inference(tg_top *top);

/* Puts the best first, and of equal ones the earlier candidate. */
void tg_top_list_sort(tg_top_list *top_list);
