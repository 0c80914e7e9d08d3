/* The arrays of a plan, which lie in one *block*. models/inputs.h says what they mean. Compiled as C and as
 * CUDA. */
#pragma once

#include "base/element.h"
#include "models/inputs.h"

/* After the ports come lists of rows, for moving memory and features. */
enum {
    TG_LIST_NODES,
    TG_LIST_SIMILAR,
    TG_LIST_WRITES,
    TG_LIST_FEATURES, /* this and the next two: plus the tg_feature_kind */
    TG_LIST_HITS = TG_LIST_FEATURES + TG_FEATURE_KINDS,
    TG_LIST_FILLS = TG_LIST_HITS + TG_FEATURE_KINDS,
    TG_LISTS = TG_LIST_FILLS + TG_FEATURE_KINDS
};

/* What the plans of one engine have in common. */
typedef struct {
    tg_row most[TG_DIMS];
    tg_map_dims maps[TG_MAPS];
    int64_t ports[TG_PORTS], lists[TG_LISTS]; /* in bytes; negative for a port that isn't in the block */
    size_t bytes;
} tg_plan_layout;

typedef struct {
    tg_row rows[TG_DIMS];   /* as found */
    tg_row padded[TG_DIMS]; /* as computed */
    tg_row featured_nodes;  /* distinct, whatever their versions */
} tg_plan_counts;

/* All on the side where the plan is built. */
typedef struct {
    const tg_plan_layout *layout;
    char *block;
    tg_plan_counts count;
} tg_plan_contents;

typedef struct {
    tg_row *index, *starts, *members;
} tg_map;

/* These are NULL for what the model lacks. */
TG_SCALAR void *tg_plan_port(const tg_plan_contents *plan, int port)
{
    return plan->layout->ports[port] < 0 ? NULL : plan->block + plan->layout->ports[port];
}

TG_SCALAR tg_row *tg_plan_index(const tg_plan_contents *plan, int map)
{
    return (tg_row *)tg_plan_port(plan, tg_map_port(map) + TG_MAP_INDEX);
}

TG_SCALAR tg_map tg_plan_map(const tg_plan_contents *plan, int map)
{
    const tg_map found = {tg_plan_index(plan, map),
                          (tg_row *)tg_plan_port(plan, tg_map_port(map) + TG_MAP_STARTS),
                          (tg_row *)tg_plan_port(plan, tg_map_port(map) + TG_MAP_MEMBERS)};
    return found;
}

TG_SCALAR tg_row *tg_plan_list(const tg_plan_contents *plan, int list)
{
    return (tg_row *)(plan->block + plan->layout->lists[list]);
}
