/* DySAT (Sankar et al., WSDM 2020), in TGL's form: attention within each snapshot, and a tanh RNN over the
 * snapshots, oldest first. */
#include "models/layers.h"

static tg_tensor embed(tg_model *model)
{
    tg_net *net = &model->net;
    const int dim = model->settings.dim;
    const tg_cell cell = tg_weights_cell(model, "combiner", dim, dim, 1);
    tg_tensor combined = {0};
    for (int snapshot = 0; snapshot < model->settings.snapshots; snapshot++) {
        const tg_tensor rows = tg_layer_stack(model, tg_layer_attention, snapshot, (tg_tensor){0});
        tg_net_scope(net, "combiner.%d.", snapshot);
        const tg_tensor sum = tg_net_linear(net, "sum", rows, cell.input.weight, cell.input.bias);
        tg_net_add(net, sum, cell.state.bias);
        if (snapshot) tg_net_linear_add(net, sum, combined, cell.state.weight);
        combined = tg_net_activate(net, sum, TG_TANH, (tg_tensor){0}, 0);
    }
    return combined;
}

const tg_model_kind tg_dysat = {.embed = embed,
                                .traits =
                                    TG_ATTENDS | TG_HAS_SNAPSHOTS | TG_KEEPS_TIME | TG_NEEDS_NODE_FEATURES,
                                .fanout = "10,10",
                                .sampling = TG_RECENT,
                                .window_quantile = 0.8,
                                .rate = 1e-3,
                                .decay = 0.8,
                                .batch_size = 600,
                                .heads = 2};
