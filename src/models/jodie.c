/* JODIE (Kumar, Zhang and Leskovec, KDD 2019): a recurrent memory, projected over the node's idle time. */
#include "models/layers.h"

static tg_tensor embed(tg_model *model)
{
    tg_net *net = &model->net;
    const int dim = model->settings.dim;
    const tg_memory memory = tg_layer_read_memory(model);
    const tg_tensor rows = tg_layer_rnn_updater(model, memory);
    tg_layer_write_memory(model, rows);
    tg_layer_add_node_features(model, rows);
    const tg_tensor normal = tg_layer_norm(model, rows);

    const tg_tensor weight = tg_weights_named(model, "drift.weight", dim, 1, TG_START_NORMAL, 1);
    const tg_tensor bias = tg_weights_named(model, "drift.bias", 0, dim, TG_START_NORMAL, 1);
    const tg_tensor idle = tg_net_idle_share(net, tg_input_times(model, TG_DIM_ROOTS), memory.time,
                                             tg_input_map(model, TG_MAP_NODE));
    return tg_net_multiply(net, "projected", normal, tg_net_linear(net, "drift", idle, weight, bias), 1);
}

const tg_model_kind tg_jodie = {.embed = embed,
                                .traits = TG_HAS_MEMORY | TG_ENCODES_TIME | TG_READS_NODE_FEATURES,
                                .rate = 1e-3,
                                .decay = 0.8,
                                .time_jitter = 30,
                                .batch_size = 50};
