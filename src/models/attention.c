/* Temporal attention (Xu et al., ICLR 2020), with Key and Value applied per target and not per edge:
 * q . (K x) = (K^T q) . x, and the sum of a_j V x_j = V (the sum of a_j x_j). */
#include "models/layers.h"

#include <stdio.h>

enum { ROW_ALIGNMENT = 4 };

/* A Linear layer as one matrix [weight, bias, zeros], for inputs that end in a 1. The key's bias then enters
 * before the LeakyReLU, and the value's is scaled by the sum of the attention weights, with no op of their
 * own. */
static tg_tensor augmented_linear(tg_model *model, const char *name, int inputs, int outputs)
{
    tg_net *net = &model->net;
    const tg_tensor all =
        tg_net_parameters(net, name, outputs, (int)tg_round_up(inputs + 1, ROW_ALIGNMENT), true);
    char part[TG_NAME_SIZE];
    snprintf(part, sizeof part, "%s.weight", name);
    tg_net_name_weight(net, part, tg_columns(all, 0, inputs), false, TG_START_UNIFORM, inputs);
    snprintf(part, sizeof part, "%s.bias", name);
    tg_net_name_weight(net, part, tg_columns(all, inputs, 1), true, TG_START_UNIFORM, inputs);
    return all;
}

/* Query[h, phi(0)], whose second half is the same for every target. */
static tg_tensor query_of(tg_model *model, tg_tensor targets, tg_affine time)
{
    tg_net *net = &model->net;
    const int dim = model->settings.dim, width = targets.columns;
    const tg_affine query = tg_weights_linear(model, "query", width + dim, dim);
    const tg_tensor now = tg_net_encode(net, "phi_now", (tg_tensor){0}, time.weight, time.bias);
    const tg_tensor offset =
        tg_net_linear(net, "query_now", now, tg_columns(query.weight, width, dim), query.bias);
    return tg_net_linear(net, "query", targets, tg_columns(query.weight, 0, width), offset);
}

tg_tensor tg_layer_attention(tg_model *model, int layer, tg_tensor rows)
{
    tg_net *net = &model->net;
    const tg_model_settings *settings = &model->settings;
    const int dim = settings->dim, hop = settings->hops - 1 - layer;
    const int inputs = rows.columns + settings->edge_dim + dim;

    tg_net_scope(net, "layers.%d.", layer);
    const tg_affine time = tg_weights_time(model),
                    out = tg_weights_linear(model, "out", dim + rows.columns, dim);
    const tg_tensor key = augmented_linear(model, "key", inputs, dim);
    const tg_tensor value = augmented_linear(model, "value", inputs, dim);
    const tg_tensor gain = tg_weights_named(model, "norm.weight", 0, dim, TG_START_ONE, 0);
    const tg_tensor bias = tg_weights_named(model, "norm.bias", 0, dim, TG_START_ZERO, 0);

    const tg_tensor targets = tg_leading(rows, TG_DIM_PAIRS + hop);
    const tg_tensor subject = tg_net_port(net, "subject", TG_PORT_SUBJECT, targets.dim, 1, sizeof(uint64_t));
    const tg_tensor age = tg_net_port(net, "age", TG_PORT_AGE + hop, TG_DIM_EDGES + hop, 1, sizeof(double));

    const tg_tensor keyed =
        tg_net_by_heads(net, "keyed", query_of(model, targets, time), key, TG_HEADS, true);
    tg_part parts[TG_PARTS] = {{rows, tg_input_map(model, TG_MAP_NEIGHBOUR + hop)}};
    parts[1].table = tg_input_edge_features(model);
    if (settings->edge_dim) parts[1].index = tg_input_map(model, TG_MAP_EDGE_EVENT + hop);
    parts[2].table = tg_net_encode(net, "phi", age, time.weight, time.bias);
    const tg_tensor mix = tg_net_attend(net, keyed, parts, tg_input_map(model, TG_MAP_TARGET + hop), subject,
                                        TG_HEADS, settings->dropout);

    const tg_tensor message = tg_net_by_heads(net, "message", mix, value, TG_HEADS, false);
    const tg_tensor merged = tg_net_linear(net, "out", message, tg_columns(out.weight, 0, dim), out.bias);
    tg_net_linear_add(net, merged, targets, tg_columns(out.weight, dim, rows.columns));
    return tg_net_norm(net, merged, gain, bias, subject, settings->dropout);
}
