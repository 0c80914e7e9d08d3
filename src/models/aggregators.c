/* GraphSAGE's ways to make one row of a target's neighbours. */
#include "models/layers.h"

/* The inputs' products are per neighbour's row; then comes a cell for each place among a target's edges. */
static tg_tensor lstm(tg_model *model, const tg_block *block)
{
    tg_net *net = &model->net;
    const int width = block->rows.columns, hop = model->settings.hops - 1 - block->layer;
    const tg_cell cell = tg_weights_cell(model, "lstm", width, width, 4);
    const tg_tensor by_row = tg_net_linear(net, "from_row", block->rows, cell.input.weight, cell.input.bias);
    const tg_tensor inputs = tg_net_gather(net, "from_edge", by_row, block->other);
    tg_tensor state = tg_net_zeros(net, "lstm_start", block->targets, 2 * width);
    for (int place = 0; place < model->settings.fanout[hop]; place++) {
        const tg_tensor hidden =
            tg_net_linear(net, "from_state", tg_columns(state, 0, width), cell.state.weight, cell.state.bias);
        state = tg_net_lstm(net, inputs, hidden, state, block->target, place);
    }
    return tg_columns(state, 0, width);
}

static tg_tensor aggregate(tg_model *model, const tg_block *block, tg_aggregator kind)
{
    const tg_tensor none = {0};
    if (kind == TG_AGGREGATE_LSTM) return lstm(model, block);
    if (kind != TG_AGGREGATE_POOL)
        return tg_net_aggregate(&model->net, (tg_reduction)kind, block->rows, none, block->target,
                                block->other);
    const tg_tensor projected = tg_layer_linear(model, "pool", block->rows, block->rows.columns);
    const tg_tensor active = tg_net_activate(&model->net, projected, TG_RELU, none, 0);
    return tg_net_aggregate(&model->net, TG_REDUCE_MAX, active, none, block->target, block->other);
}

void tg_layer_add_aggregates(tg_model *model, const tg_block *block, tg_tensor y)
{
    const tg_model_settings *s = &model->settings;
    const int width = block->rows.columns, inputs = s->aggregator_count * width;
    const tg_tensor weight =
        tg_weights_named(model, "others.weight", y.columns, inputs, TG_START_UNIFORM, inputs);
    for (int i = 0; i < s->aggregator_count; i++)
        tg_net_linear_add(&model->net, y, aggregate(model, block, s->aggregators[i]),
                          tg_columns(weight, i * width, width));
}
