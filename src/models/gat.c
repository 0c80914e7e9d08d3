/* GAT (Velickovic et al., ICLR 2018), on the graph as it stood at each root's time. */
#include "models/layers.h"

typedef struct {
    tg_tensor project, own, others, bias;
} weights;

static weights weights_of(tg_model *model, int inputs, int heads)
{
    const int dim = model->settings.dim, xavier_fan = (heads + dim) / 2;
    weights w;
    w.project = tg_weights_named(model, "project.weight", heads * dim, inputs, TG_START_UNIFORM, inputs);
    w.own = tg_weights_named(model, "own", heads, dim, TG_START_NORMAL, xavier_fan);
    w.others = tg_weights_named(model, "others", heads, dim, TG_START_NORMAL, xavier_fan);
    w.bias = tg_as_one_row(tg_weights_named(model, "bias", heads, dim, TG_START_ZERO, 0));
    return w;
}

/* Each distinct row is projected once: in the first layer, that is each node. */
static tg_tensor project_then_attend(tg_model *model, const tg_block *block, int heads)
{
    tg_net *net = &model->net;
    const weights w = weights_of(model, block->rows.columns, heads);
    const tg_tensor z = tg_net_linear(net, "projected", block->rows, w.project, (tg_tensor){0});
    const tg_tensor own =
        tg_block_own(model, block, tg_net_by_heads(net, "own_score", z, w.own, heads, false));
    const tg_tensor other = tg_net_by_heads(net, "other_score", z, w.others, heads, false);
    return tg_net_gat_attend(
        net,
        (tg_gat_attend_args){.table = z, .own = own, .other = other, .bias = w.bias, .index = block->other},
        block->target);
}

/* With one head, a . (W h) = (W^T a) . h and the sum of a_j W h_j = W (the sum of a_j h_j), so only the
 * targets are projected. */
static tg_tensor attend_then_project(tg_model *model, const tg_block *block)
{
    tg_net *net = &model->net;
    const tg_tensor none = {0};
    const weights w = weights_of(model, block->rows.columns, 1);
    const tg_tensor for_own = tg_net_by_heads(net, "for_own", w.own, w.project, 1, true);
    const tg_tensor for_other = tg_net_by_heads(net, "for_other", w.others, w.project, 1, true);
    const tg_tensor own =
        tg_net_linear(net, "own_score", tg_block_own(model, block, block->rows), for_own, none);
    const tg_tensor other = tg_net_linear(net, "other_score", block->rows, for_other, none);
    const tg_tensor mix = tg_net_gat_attend(
        net, (tg_gat_attend_args){.table = block->rows, .own = own, .other = other, .index = block->other},
        block->target);
    return tg_net_linear(net, "projected", mix, w.project, w.bias);
}

/* Without it, all nodes that have no neighbour in the window have the same embedding. */
static void add_residual(tg_model *model, const tg_block *block, tg_tensor y)
{
    const int inputs = block->rows.columns;
    const tg_tensor weight =
        tg_weights_named(model, "residual.weight", y.columns, inputs, TG_START_UNIFORM, inputs);
    tg_net_linear_add(&model->net, y, tg_block_own(model, block, block->rows), weight);
}

static tg_tensor layer(tg_model *model, const tg_block *block)
{
    const tg_tensor y = block->last ? attend_then_project(model, block)
                                    : project_then_attend(model, block, model->settings.heads);
    if (model->settings.residual) add_residual(model, block, y);
    return tg_layer_norm(model, block->last ? y : tg_layer_activation(model, y, 0));
}

static tg_tensor embed(tg_model *model)
{
    return tg_layer_stack(model, layer, 0, (tg_tensor){0});
}

const tg_model_kind tg_gat = {.embed = embed,
                              .traits = TG_STATIC | TG_HAS_HEADS | TG_HAS_RESIDUAL,
                              .fanout = "10,10",
                              .sampling = TG_RECENT,
                              .window_quantile = 0.95,
                              .rate = 1e-3,
                              .decay = 0.8,
                              .batch_size = 200,
                              .heads = 8,
                              .activation = TG_ELU,
                              .norm = TG_NORM_NONE};
