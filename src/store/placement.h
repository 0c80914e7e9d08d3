/* Whether a rank's graph, features and memory live on its GPU or in the host's pinned memory. */
#pragma once

#include "io/hdf5/dataset.h"
#include "nn/backend.h"

/* A tg_place for everything, or this. */
enum { TG_PLACE_AUTO = TG_PLACES };
typedef int tg_placement_choice;
extern const char *const tg_placement_names[];

/* In the order in which they get the GPU's memory: by how often each byte is touched. */
typedef enum {
    TG_HOLD_MEMORY,
    TG_HOLD_GRAPH,
    TG_HOLD_NODE_FEATURES,
    TG_HOLD_EDGE_FEATURES,
    TG_HOLDINGS
} tg_holding;

static inline tg_holding tg_holding_of(tg_feature_kind kind)
{
    return kind == TG_EDGE_FEATURES ? TG_HOLD_EDGE_FEATURES : TG_HOLD_NODE_FEATURES;
}

typedef struct {
    size_t bytes[TG_HOLDINGS];
    tg_place place[TG_HOLDINGS];
} tg_placement;

/* Sets the places from the bytes. Refuses a choice that the GPU has no room for. */
tg_status tg_placement_choose(tg_placement *placement, tg_placement_choice choice, tg_backend *backend);

/* As "memory 13.2 MiB on the GPU, graph ...". */
void tg_placement_describe(const tg_placement *placement, const tg_backend *backend, char *text, size_t size);
