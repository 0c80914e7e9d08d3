/* The sampler of any backend, for a caller that has everything on the host. */
#pragma once

#include "graph/graph.h"
#include "nn/backend.h"

/* Runs `job` on `graph` and waits. Its queries and neighbours are the host's, and its own graph is ignored.
 * Not collective. */
tg_status tg_sample_from_host(tg_backend *backend, const tg_comm *comm, const tg_graph *graph,
                              tg_sample_job job);
