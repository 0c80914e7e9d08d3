/* Where a pass finds node memory: in the store's table, with each node's owner; or in the time slices'.
 *
 * One step may read several *versions* of a node's memory: that of each time slice, or that of each batch in
 * a step that scores several. So memory is looked up by a *memory id*, which is a node with a version. */
#pragma once

#include "store/table.h"

static inline int64_t tg_memory_id(tg_node node, int version)
{
    return node + ((int64_t)version << TG_NODE_BITS);
}

static inline tg_node tg_node_in(int64_t id)
{
    return id & (int64_t)TG_NODE_MASK;
}

static inline int tg_version_in(int64_t id)
{
    return (int)(id >> TG_NODE_BITS);
}

typedef struct {
    const tg_table *table;
    const tg_partition *partition;
    const struct tg_sliced_memory *sliced; /* or NULL */
    bool is_local;                         /* every rank holds all rows that its steps use */
} tg_memory_view;

int tg_sliced_memory_holder(const struct tg_sliced_memory *memory, int64_t id);
tg_row tg_sliced_memory_row(const struct tg_sliced_memory *memory, int64_t id);

/* The rank that holds an id's row. */
static inline int tg_memory_holder(const tg_memory_view *view, int64_t id)
{
    return view->sliced ? tg_sliced_memory_holder(view->sliced, id)
                        : tg_partition_owner(view->partition, tg_node_in(id));
}

/* On that rank. */
static inline tg_row tg_memory_row(const tg_memory_view *view, int64_t id)
{
    return view->sliced ? tg_sliced_memory_row(view->sliced, id)
                        : tg_partition_row(view->partition, tg_node_in(id));
}
