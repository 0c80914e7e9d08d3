/* Weights and inputs that several layers have. */
#include "models/layers.h"

#include <stdio.h>

tg_tensor tg_weights_named(tg_model *model, const char *name, int rows, int columns, tg_start start,
                           int fan_in)
{
    const tg_tensor all = tg_net_parameters(&model->net, name, rows ? rows : 1, columns, true);
    return tg_net_name_weight(&model->net, name, all, !rows, start, fan_in);
}

tg_affine tg_weights_linear(tg_model *model, const char *name, int inputs, int outputs)
{
    char weight[TG_NAME_SIZE], bias[TG_NAME_SIZE];
    snprintf(weight, sizeof weight, "%s.weight", name);
    snprintf(bias, sizeof bias, "%s.bias", name);
    tg_affine linear;
    linear.weight = tg_weights_named(model, weight, outputs, inputs, TG_START_UNIFORM, inputs);
    linear.bias = tg_weights_named(model, bias, 0, outputs, TG_START_UNIFORM, inputs);
    return linear;
}

tg_affine tg_weights_time(tg_model *model)
{
    tg_net *net = &model->net;
    const int dim = model->settings.dim;
    const tg_tensor both = tg_net_parameters(net, "time", 1, 2 * dim, model->settings.learned_time);
    tg_affine time;
    time.weight =
        tg_net_name_weight(net, "time.weight", tg_columns(both, 0, dim), true, TG_START_FREQUENCIES, 0);
    time.bias = tg_net_name_weight(net, "time.bias", tg_columns(both, dim, dim), true, TG_START_ZERO, 0);
    return time;
}

tg_tensor tg_input_map(tg_model *model, int map)
{
    const tg_map_dims dims = tg_map_dims_of(map, model->settings.hops);
    return tg_net_map(&model->net, "map", tg_map_port(map), dims.from, dims.to);
}

tg_tensor tg_input_edge_features(tg_model *model)
{
    if (!model->settings.edge_dim) return (tg_tensor){0};
    return tg_net_port(&model->net, "edge_features", TG_PORT_EDGE_FEATURES, TG_DIM_FEATURED,
                       model->settings.edge_dim, sizeof(float));
}
