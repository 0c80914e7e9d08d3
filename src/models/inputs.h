/* What a step offers a model: the contract between the models and the planner.
 *
 * A *pair* is a distinct (node, time). Level 0 holds the pairs of the step's roots, and level h + 1 holds
 * level h followed by the new pairs among its sampled neighbours, so each level is a prefix of the next. Hop
 * h's *edges* run from the pairs of level h, in order, to those of level h + 1.
 *
 * A backend may ask for padding. A padded row has finite values and no gradient. */
#pragma once

#include "nn/net.h"

enum { TG_MAX_HOPS = 4, TG_CANDIDATES = 2 /* per event: its destination, then its negative */ };

enum {
    TG_DIM_EVENTS = TG_DIM_FIXED + 1, /* this rank's part of the step */
    TG_DIM_CANDIDATES,
    TG_DIM_NODES,       /* distinct, among all pairs */
    TG_DIM_FEATURED,    /* distinct events whose features are read */
    TG_DIM_WRITES,      /* nodes whose memory this rank's events write */
    TG_DIM_PEERS,       /* distinct nodes whose memory mitigates another's staleness */
    TG_DIM_PEER_PLACES, /* TG_SIMILAR_NODES for each node */
    TG_DIM_PAIRS,       /* plus the level */
    TG_DIM_EDGES = TG_DIM_PAIRS + TG_MAX_HOPS + 1, /* plus the hop */
    TG_DIMS = TG_DIM_EDGES + TG_MAX_HOPS
};

typedef enum {
    TG_MAP_SOURCE,        /* events to level 0 */
    TG_MAP_CANDIDATE,     /* candidates to level 0 */
    TG_MAP_NODE,          /* the last level to nodes */
    TG_MAP_WRITER,        /* writes to level 0: the node that is written, at its last event */
    TG_MAP_PARTNER,       /* writes to level 0: that event's other end */
    TG_MAP_WRITE_EVENT,   /* writes to featured events */
    TG_MAP_NODE_FEATURES, /* nodes to the rows of their features, whose order is the cache's affair */
    TG_MAP_PEER,          /* peer places to peers */
    /* Each plus the hop: edges to their level, to the next level, and to featured events. */
    TG_MAP_TARGET,
    TG_MAP_NEIGHBOUR = TG_MAP_TARGET + TG_MAX_HOPS,
    TG_MAP_EDGE_EVENT = TG_MAP_NEIGHBOUR + TG_MAX_HOPS,
    TG_MAPS = TG_MAP_EDGE_EVENT + TG_MAX_HOPS
} tg_map_name;

enum {
    TG_PORT_STEP,
    TG_PORT_TIME,          /* tg_time per pair */
    TG_PORT_SUBJECT,       /* uint64 per pair, for random draws */
    TG_PORT_NODE_FEATURES, /* packed, per node */
    TG_PORT_EDGE_FEATURES, /* packed, per featured event */
    TG_PORT_MEMORY,        /* per node */
    TG_PORT_PEER_MEMORY,   /* per peer */
    TG_PORT_WRITES,        /* a result: the new memory, per write */
    TG_PORT_LOGITS,        /* a result, per candidate */
    TG_PORT_AGE,           /* plus the hop: double per edge, the target's time minus the event's */
    TG_PORT_MAPS = TG_PORT_AGE + TG_MAX_HOPS,
    TG_PORTS = TG_PORT_MAPS + TG_MAPS * TG_MAP_PORTS
};

static inline int tg_map_port(int map)
{
    return TG_PORT_MAPS + map * TG_MAP_PORTS;
}

/* The dims that a map runs between, with `hops` hops. */
typedef struct {
    int from, to;
} tg_map_dims;

tg_map_dims tg_map_dims_of(int map, int hops);
