/* Fills an empty graph whose nodes have their room, in order. Appending to millions of nodes in turn would
 * miss the caches and the TLB every time. So this is a radix sort: entries first go to the room of their
 * node's *bucket* of consecutive nodes, and then each bucket is sorted within the cache. */
#pragma once

#include "base/arena.h"
#include "graph/graph.h"

typedef struct {
    int64_t row;
    tg_entry entry;
} tg_listing;

typedef struct {
    int64_t first, next, end; /* in the pool */
} tg_bucket;

typedef struct {
    tg_graph *graph;
    int shift; /* from a row to its bucket */
    tg_bucket *buckets;
    tg_entry *copy; /* of one bucket */
} tg_graph_filler;

/* The caller checks the arena's status. */
void tg_graph_filler_create(tg_graph_filler *filler, tg_graph *graph, tg_arena *arena);

/* Add entries, oldest first, and then finish. Both return whether the nodes had the room. */
bool tg_graph_filler_add(const tg_graph_filler *filler, const tg_listing *listings, int64_t count);
bool tg_graph_filler_finish(const tg_graph_filler *filler);
