/* A synthetic stream with hubs, repeats and drifting communities. See docs/reference/data.md. */
#pragma once

#include "base/status.h"

typedef struct {
    int64_t events, nodes; /* at least one of each */
    int64_t edge_dim, node_dim;
    int64_t seed;
} tg_generate_settings;

/* Replaces `path` with the stream, in memory that doesn't grow with it. An event depends on the seed, the
 * node count and its own number alone, so a longer stream begins with the shorter one. */
tg_status tg_generate(const tg_generate_settings *settings, const char *path);
