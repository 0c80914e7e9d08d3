/* How well a table of owners divides a data set. */
#pragma once

#include "io/hdf5/dataset.h"

typedef struct {
    tg_event cut;                  /* events whose ends have different owners */
    double edge_share, node_share; /* the largest that any part has, of all edge load and of all nodes */
    uint64_t fingerprint;          /* of the events that were measured */
} tg_partition_quality;

/* Not collective. One pass over the stream; `owners` is by node. */
tg_status tg_partition_measure(tg_partition_quality *quality, const int32_t *owners, int parts,
                               tg_dataset *dataset);
