/* What stands behind tg_partition_compute. Each placer gives an owner to the nodes that have events. */
#pragma once

#include "base/arena.h"
#include "partition/method.h"

enum { TG_UNPLACED = -1 };

typedef struct {
    tg_dataset *dataset;
    tg_partition_method method;
    tg_node nodes;
    int parts;
    int32_t *owners; /* by node; all TG_UNPLACED at first */
    int64_t *sizes;  /* by part: its nodes */
    tg_arena scratch;
} tg_placing;

static inline void tg_place(tg_placing *placing, tg_node node, int part)
{
    placing->owners[node] = part;
    placing->sizes[part]++;
}

tg_status tg_place_least_loaded(tg_placing *placing); /* round robin, edge count and both of timestamps */
tg_status tg_place_fennel(tg_placing *placing);       /* by nodes or by edge load */
tg_status tg_place_metis(tg_placing *placing);
