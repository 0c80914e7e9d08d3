/* A stored partition: the nodes' owners, and what it is for. See docs/reference/clusters.md. Not collective.
 */
#pragma once

#include "base/status.h"
#include "io/hdf5/formats.h"

/* What a table is good for: one data set, on one number of ranks. */
typedef struct {
    int parts;
    tg_event events;
    tg_node nodes;
    uint64_t fingerprint; /* see io/hdf5/provenance.h */
} tg_partition_scope;

/* Replaces `path` with a table of `owners` (by node), whole or not at all. */
tg_status tg_partition_table_write(const char *path, const tg_partition_scope *scope, const char *method,
                                   const int32_t *owners);

/* Fills `owners` (by node). Refuses a table of any other scope, or with an owner that isn't a part. */
tg_status tg_partition_table_read(const char *path, const tg_partition_scope *scope, int32_t *owners);
