/* Who owns a node, and which of the owner's rows it is. A part's rows are its nodes in ascending order. */
#pragma once

#include "base/arena.h"
#include "base/random.h"

typedef struct {
    int32_t owner;
    tg_row row;
} tg_home;

/* Without `homes` it is the hash partition: each block of `parts` consecutive nodes gives one node to each
 * part, starting from a part that is a hash of the block. So the parts are equal to within a node, patterns
 * in the numbering don't pile up on one of them, and no table is needed in either direction. */
typedef struct {
    tg_node nodes;
    int parts;
    tg_home *homes; /* by node, or NULL */
    int64_t *sizes; /* by part, with `homes` */
    tg_node room;   /* of `homes` */
} tg_partition;

static inline int tg_partition_owner(const tg_partition *partition, tg_node node)
{
    if (partition->parts == 1) return 0;
    if (partition->homes) return partition->homes[node].owner;
    const uint64_t parts = (uint64_t)partition->parts;
    return (int)(((uint64_t)node + (tg_mix((uint64_t)node / parts) >> 32)) % parts);
}

static inline tg_row tg_partition_row(const tg_partition *partition, tg_node node)
{
    if (partition->parts == 1) return (tg_row)node;
    return partition->homes ? partition->homes[node].row : (tg_row)(node / partition->parts);
}

/* How many rows a part needs. The hash partition's last may belong to no node. */
static inline int64_t tg_partition_rows(const tg_partition *partition, int part)
{
    return partition->homes ? partition->sizes[part] : tg_ceil_div(partition->nodes, partition->parts);
}
