/* How many events each node lists, in either role. A part's edge load is the sum of its nodes' degrees. */
#pragma once

#include "base/arena.h"
#include "io/hdf5/dataset.h"

typedef struct {
    int64_t *of; /* by node */
    int64_t total;
    tg_node active; /* nodes with an event */
} tg_degree_table;

/* One pass over the stream. The array lives in `arena`. */
tg_status tg_degree_table_count(tg_degree_table *degrees, tg_dataset *dataset, tg_arena *arena);
