/* What the mitigation of staleness needs to know of the training split (MSPipe: Sheng et al., KDD 2024). */
#pragma once

#include "comm/comm.h"
#include "graph/graph.h"
#include "models/settings.h"
#include "partition/partition.h"

enum {

    /* Only this many of a node's latest distinct neighbours count, so a hub costs at most their square. */
    TG_SIMILAR_NEIGHBOURS = 64
};

typedef struct {
    /* By row: the nodes with the most neighbours in common with it, the lower number first among equals, and
     * TG_NO_NODE in any places that are left. */
    tg_node (*nodes)[TG_SIMILAR_NODES];
    double idle_limit; /* the 0.99 quantile of the time between a node's consecutive events */
} tg_similarity;

/* Collective, with an agreed status. From the events before `end` in each rank's part of the graph. */
tg_status tg_similarity_find(tg_similarity *similarity, const tg_graph *graph, tg_event end, tg_clock clock,
                             const tg_partition *partition, const tg_comm *comm, tg_arena *arena);
