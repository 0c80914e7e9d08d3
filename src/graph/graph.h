/* The temporal store: for each node that a rank owns, its events in both roles, in order.
 *
 * Each node's entries are contiguous in one pool. A node that outgrows its room moves to the pool's end with
 * twice as much, so appending costs a constant per entry, amortised, and sampling is as fast after as before.
 */
#pragma once

#include "base/status.h"
#include "graph/sample.h"

/* `tg_graph graph = {0}` is an empty graph. Host memory. */
typedef struct {
    tg_span *spans;
    int64_t *room; /* per node */
    tg_entry *entries;
    tg_row nodes;
    int64_t used, capacity; /* of the pool */
} tg_graph;

extern const char *const tg_sampling_names[];

/* Grows to `nodes` nodes, with room for exactly extra[row] more entries each, unless `extra` is NULL. */
tg_status tg_graph_reserve(tg_graph *graph, tg_row nodes, const int64_t *extra);

/* Adds a node's newest entry. Views made before it are stale. */
tg_status tg_graph_append(tg_graph *graph, tg_row row, tg_entry entry);

tg_graph_view tg_graph_view_of(const tg_graph *graph);
void tg_graph_destroy(tg_graph *graph);
