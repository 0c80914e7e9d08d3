/* GraphSAGE (Hamilton, Ying and Leskovec, NeurIPS 2017), on the graph as it stood at each root's time. */
#include "models/layers.h"

static tg_tensor layer(tg_model *model, const tg_block *block)
{
    const int dim = model->settings.dim;
    const tg_tensor own = tg_block_own(model, block, block->rows);
    tg_tensor y;
    if (model->settings.aggregators[0] == TG_AGGREGATE_GCN) {
        const tg_tensor mean =
            tg_net_aggregate(&model->net, TG_REDUCE_WITH_OWN, block->rows, own, block->target, block->other);
        y = tg_layer_linear(model, "others", mean, dim);
    } else {
        y = tg_layer_linear(model, "own", own, dim);
        tg_layer_add_aggregates(model, block, y);
    }
    return tg_layer_norm(model, block->last ? y : tg_layer_activation(model, y, 0));
}

static tg_tensor embed(tg_model *model)
{
    return tg_layer_stack(model, layer, 0, (tg_tensor){0});
}

const tg_model_kind tg_graphsage = {.embed = embed,
                                    .traits = TG_STATIC | TG_HAS_AGGREGATOR,
                                    .fanout = "15,10",
                                    .sampling = TG_RECENT,
                                    .window_quantile = 0.95,
                                    .rate = 1e-3,
                                    .decay = 0.8,
                                    .batch_size = 200,
                                    .norm = TG_NORM_NONE};
