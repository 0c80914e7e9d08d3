/* Who owns a node, and which of the owner's rows it is. */
#pragma once

#include "base/random.h"

/* The hash partition. Each block of `parts` consecutive nodes is dealt one to a part, starting from a part
 * that is a hash of the block. So the parts are equal to within a node, patterns in the numbering don't pile
 * up on one of them, and no table is needed in either direction. */
typedef struct {
    tg_node nodes;
    int parts;
} tg_partition;

static inline int tg_partition_owner(const tg_partition *partition, tg_node node)
{
    if (partition->parts == 1) return 0;
    const uint64_t parts = (uint64_t)partition->parts;
    return (int)(((uint64_t)node + (tg_mix((uint64_t)node / parts) >> 32)) % parts);
}

static inline tg_row tg_partition_row(const tg_partition *partition, tg_node node)
{
    return (tg_row)(partition->parts == 1 ? node : node / partition->parts);
}

/* How many rows a part needs. The last may belong to no node. */
static inline int64_t tg_partition_rows(const tg_partition *partition)
{
    return tg_ceil_div(partition->nodes, partition->parts);
}
