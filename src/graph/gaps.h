/* The gaps of time between a node's consecutive events, over all nodes and all ranks. */
#pragma once

#include "comm/comm.h"
#include "graph/graph.h"

typedef struct {
    const tg_graph *graph; /* this rank's part */
    tg_event end;          /* only the events before this one count */
    tg_clock clock;
    bool positive; /* leaves out the gaps of 0 */
} tg_gaps;

/* A node's entries before the end. */
tg_span tg_gaps_span(const tg_gaps *gaps, tg_row row);

/* Collective, with an agreed status. The exact quantile: `interpolated` as NumPy does it, or else the gap at
 * or below that. It is infinite where there is no gap. */
tg_status tg_gaps_quantile(const tg_gaps *gaps, double share, bool interpolated, const tg_comm *comm,
                           double *quantile);
