/* Where a pass finds node memory: in the store's table, with each node's owner; or in the time slices'. */
#pragma once

#include "store/memory_id.h"
#include "store/table.h"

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
