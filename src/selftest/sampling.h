/* The sampler of any backend, for a caller that has everything on the host. */
#pragma once

#include "graph/graph.h"
#include "nn/backend.h"

/* Not collective. Runs `job` on `graph`, not its own, and waits. Its arrays are the host's. */
tg_status tg_sample_from_host(tg_backend *backend, const tg_comm *comm, const tg_graph *graph,
                              tg_sample_job job);
