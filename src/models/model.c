#include "models/layers.h"

const char *const tg_model_names[] = {"tgn", NULL};
const tg_model_kind *const tg_model_kinds[] = {&tg_tgn};

void tg_model_build(tg_model *model, const tg_model_kind *kind, const tg_model_settings *settings)
{
    model->settings = *settings;
    tg_net_begin(&model->net, TG_PORT_STEP);
    kind->build(model);
}

tg_map_dims tg_map_dims_of(int map, int hops)
{
    const int hop = (map - TG_MAP_TARGET) % TG_MAX_HOPS;
    if (map >= TG_MAP_EDGE_EVENT) return (tg_map_dims){TG_DIM_EDGES + hop, TG_DIM_FEATURED};
    if (map >= TG_MAP_NEIGHBOUR) return (tg_map_dims){TG_DIM_EDGES + hop, TG_DIM_PAIRS + hop + 1};
    if (map >= TG_MAP_TARGET) return (tg_map_dims){TG_DIM_EDGES + hop, TG_DIM_PAIRS + hop};
    switch (map) {
    case TG_MAP_SOURCE: return (tg_map_dims){TG_DIM_EVENTS, TG_DIM_PAIRS};
    case TG_MAP_CANDIDATE: return (tg_map_dims){TG_DIM_CANDIDATES, TG_DIM_PAIRS};
    case TG_MAP_NODE: return (tg_map_dims){TG_DIM_PAIRS + hops, TG_DIM_NODES};
    case TG_MAP_WRITE_EVENT: return (tg_map_dims){TG_DIM_WRITES, TG_DIM_FEATURED};
    case TG_MAP_NODE_FEATURES: return (tg_map_dims){TG_DIM_NODES, TG_DIM_NODES};
    case TG_MAP_PEER: return (tg_map_dims){TG_DIM_PEER_PLACES, TG_DIM_PEERS};
    default: return (tg_map_dims){TG_DIM_WRITES, TG_DIM_PAIRS};
    }
}
