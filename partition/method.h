/* The ways to give every node an owner. See docs/reference/clusters.md. */
#pragma once

#include "io/hdf5/dataset.h"

typedef enum {
    TG_PARTITION_HASH,
    TG_PARTITION_ROUND_ROBIN,
    TG_PARTITION_EDGE_COUNT,
    TG_PARTITION_TIMESTAMP_SUM,
    TG_PARTITION_TIMESTAMP_AVERAGE,
    TG_PARTITION_FENNEL,
    TG_PARTITION_FENNEL_EDGE,
    TG_PARTITION_METIS
} tg_partition_method;

/* By method, NULL-terminated. */
extern const char *const tg_partition_method_names[];

/* Not collective. Fills `owners` (by node) with parts below `parts`, as a function of the events, the node
 * count and the arguments alone. Only METIS holds the graph; the rest need at most two passes, 8 more bytes
 * for each node and a window of events. */
tg_status tg_partition_compute(int32_t *owners, tg_partition_method method, int parts, tg_dataset *dataset);
