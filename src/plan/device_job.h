/* What a device is given to build a window of plans, and the phases that only it runs. Compiled as C and as
 * CUDA. */
#pragma once

#include "plan/packing.h"
#include "plan/phases/alone.h"
#include "plan/phases/finish.h"
#include "plan/read_ages.h"

enum {
    TG_DEVICE_WINDOW_STEPS = 32,
    TG_MOST_PLANNING_THREADS = 512, /* of a plan */
    TG_QUERY_WORDS = sizeof(tg_query) / sizeof(int32_t),
    TG_NODE_WORDS = sizeof(tg_node) / sizeof(int32_t)
};

/* All that crosses the bus for a plan. The arrays follow it, at so many bytes from its start. */
typedef struct {
    tg_plan_request request;  /* its pointers mean nothing */
    size_t items, candidates; /* as plan/packing.h has them */
    size_t stretches;         /* or 0 */
    tg_read_step read_step;
} tg_packed_request;

/* All pointers are the device's. */
typedef struct tg_plan_job {
    int count;
    tg_plan_builder *builders[TG_DEVICE_WINDOW_STEPS];
    const tg_packed_request *requests[TG_DEVICE_WINDOW_STEPS];
    bool wants_history;
    tg_read_ages ages; /* without `written`, nothing is counted */
} tg_plan_job;

TG_PLANNING void tg_unpack_table(void *table, const void *packed, tg_row rows, int columns)
{
    TG_FOR (1, i, rows * columns) tg_unpack_word(table, packed, rows, columns, i % rows, i / rows);
}

TG_PLANNING void tg_unpack_request(tg_plan_builder *b, const tg_packed_request *packed)
{
    const char *bytes = (const char *)packed;
    tg_queries *queries = &b->request.queries;
    TG_ONCE
    {
        tg_query *items = queries->items;
        tg_node *candidates = queries->candidates;
        b->request = packed->request;
        b->request.stretches = packed->stretches ? (const float *)(bytes + packed->stretches) : NULL;
        queries->items = items;
        queries->candidates = candidates;
    }
    tg_unpack_table(queries->items, bytes + packed->items, queries->count, TG_QUERY_WORDS);
    tg_unpack_table(queries->candidates, bytes + packed->candidates, queries->count,
                    TG_NODE_WORDS * queries->width);
}
