/* A rank's copy of all that its time slices read of the graph and of the edge features: their own events, and
 * as much of each node's past as sampling can reach from them. With it, their steps ask no owner.
 *
 * Each part is made only where every rank has slices to itself, and the past is small, or no larger than a
 * few times those slices. */
#pragma once

#include "data/data.h"
#include "store/adjacency.h"
#include "store/table.h"

/* Zeroed, it has neither part. */
typedef struct {
    tg_adjacency graph; /* by node, if it has a view */
    tg_table features;  /* if it has rows */
    tg_event
        first; /* of the features' rows. The graph renumbers older events to lie just before the slices' */
    tg_arena device;
} tg_replica;

/* What a model's steps read. */
typedef struct {
    int entries;   /* sampling takes so many of a node's latest entries that are older than `span`; 0 for none
                    */
    double span;   /* and any that are at most this old; may be infinite */
    bool features; /* of events, and no others than these two: */
    bool of_sampled; /* the step's own, and perhaps the sampled ones */
} tg_reach;

struct tg_store;

/* Collective, with an agreed status. Copies from a loaded store. Destroy `replica` whatever the status. */
tg_status tg_replica_create(tg_replica *replica, const struct tg_store *store, const tg_data *data,
                            tg_reach reach);
void tg_replica_destroy(tg_replica *replica);
