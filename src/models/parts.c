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

static tg_tensor features(tg_model *model, const char *name, int port, int dim, int columns,
                          tg_element element)
{
    const tg_tensor packed =
        tg_net_port(&model->net, name, port, dim, tg_packed_words(columns, element), sizeof(float));
    return tg_net_unpack(&model->net, packed, columns, element);
}

tg_tensor tg_input_edge_features(tg_model *model)
{
    const tg_model_settings *s = &model->settings;
    if (s->edge_dim && !model->edge_features.array)
        model->edge_features = features(model, "edge_features", TG_PORT_EDGE_FEATURES, TG_DIM_FEATURED,
                                        s->edge_dim, s->edge_element);
    return model->edge_features;
}

/* BLAS rounds a row by its position, so they are put in the nodes' order: no cache may change a bit. */
tg_tensor tg_input_node_features(tg_model *model)
{
    const tg_model_settings *s = &model->settings;
    const tg_tensor rows =
        features(model, "node_features", TG_PORT_NODE_FEATURES, TG_DIM_NODES, s->node_dim, s->node_element);
    return tg_net_gather(&model->net, "node_features", rows, tg_input_map(model, TG_MAP_NODE_FEATURES));
}
