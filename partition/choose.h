/* The partition that a job runs with. See docs/reference/clusters.md. */
#pragma once

#include "io/hdf5/dataset.h"
#include "partition/partition.h"

/* Collective, with an agreed status. `choice` is a method's name or the path of a stored table, which is
 * refused unless it was made for this many ranks and for this data set, whose `fingerprint` is the sum of
 * tg_event_fingerprint. There is a part for each rank, and parts may be empty. `hash` reads nothing and has
 * no table. Otherwise rank 0 computes or reads the table and each rank gets it in `arena`. */
tg_status tg_partition_choose(tg_partition *partition, const char *choice, tg_dataset *dataset,
                              uint64_t fingerprint, const tg_comm *comm, tg_arena *arena);

/* Gives the new nodes below `nodes` owners, in turn. No other node's owner or row changes. Not collective. */
tg_status tg_partition_grow(tg_partition *partition, tg_node nodes, tg_arena *arena);
