/* A whole data set in one process, from which batches are sampled for a model that isn't tgpipe's. */
#pragma once

#include "data/batches.h"
#include "data/ids.h"
#include "data/split.h"
#include "graph/graph.h"
#include "graph/pool.h"

typedef enum { TG_PART_ALL, TG_PART_TRAIN, TG_PART_VAL, TG_PART_TEST } tg_split_part;

typedef struct {
    int64_t batch_size, negatives, seed;
    int part;     /* a tg_split_part */
    int sampling; /* a tg_sampling */
    bool keeps_ties;
    double window; /* 0 is no limit */
    int hops;
    const int *fanout;
    tg_split_rule split;
} tg_batch_sampling;

typedef struct {
    tg_batch_sampling settings;
    tgpipe_sampler_data data;
    tg_ids ids;
    tg_node *ends[2];
    tg_time *times;
    tg_graph graph;
    tg_pool destinations;
    tg_batches batches;
    tg_arena arena, batch_arena;
} tg_batch_sampler;

/* Destroy the zeroed `sampler` whatever the status. */
tg_status tg_batch_sampler_load(tg_batch_sampler *sampler, const char *path, tg_batch_sampling settings);
void tg_batch_sampler_destroy(tg_batch_sampler *sampler);

/* As tgpipe_sampler_batch. */
tg_status tg_batch_sampler_make(tg_batch_sampler *sampler, int64_t epoch, int64_t index, tgpipe_batch *batch);
