/* The layers that read and write node memory. */
#include "models/layers.h"

#include "store/similar.h"

enum { TIME_FLOATS = sizeof(tg_time) / sizeof(float), ROW_ALIGNMENT = 4 };

/* A write sets the state to s~(v) and the mail to [s~(v), s~(u), e], so the state needs no columns of its
 * own. */
static tg_memory_shape memory_shape(const tg_model_settings *settings)
{
    tg_memory_shape shape = {.state_width = settings->dim,
                             .mail_width = 2 * settings->dim + settings->edge_dim};
    shape.time_column = (int)tg_round_up(shape.mail_width, TIME_FLOATS);
    shape.width = (int)tg_round_up(shape.time_column + TIME_FLOATS, ROW_ALIGNMENT);
    return shape;
}

static tg_tensor time_of(const tg_model *model, tg_tensor memory)
{
    return tg_columns(memory, model->memory.time_column, TIME_FLOATS);
}

static tg_tensor stored_state(tg_model *model, tg_tensor memory)
{
    const int dim = model->memory.state_width;
    if (!model->settings.mitigate) return tg_columns(memory, 0, dim);
    const tg_tensor peers =
        tg_net_port(&model->net, "peers", TG_PORT_PEER_MEMORY, TG_DIM_PEERS, memory.columns, sizeof(float));
    const tg_mitigate_args args = {.state = tg_columns(memory, 0, dim),
                                   .since = time_of(model, memory),
                                   .peer_state = tg_columns(peers, 0, dim),
                                   .peer_since = time_of(model, peers),
                                   .peers = tg_input_map(model, TG_MAP_PEER)};
    return tg_net_mitigate(&model->net, args, TG_SIMILAR_NODES);
}

/* The products with mail and state are per node; only that with the time encoding is per pair. */
tg_tensor tg_layer_gru_updater(tg_model *model)
{
    tg_net *net = &model->net;
    const int dim = model->settings.dim, pairs = TG_DIM_PAIRS + model->settings.hops;
    const tg_memory_shape shape = model->memory = memory_shape(&model->settings);
    const tg_tensor none = {0};

    tg_net_scope(net, "updater.");
    const tg_affine time = tg_weights_time(model);
    const tg_tensor input_weight =
        tg_weights_named(model, "cell.weight_ih", 3 * dim, shape.mail_width + dim, TG_START_UNIFORM, dim);
    const tg_tensor state_weight =
        tg_weights_named(model, "cell.weight_hh", 3 * dim, dim, TG_START_UNIFORM, dim);
    const tg_tensor input_bias = tg_weights_named(model, "cell.bias_ih", 0, 3 * dim, TG_START_UNIFORM, dim);
    const tg_tensor state_bias = tg_weights_named(model, "cell.bias_hh", 0, 3 * dim, TG_START_UNIFORM, dim);

    const tg_tensor memory =
        tg_net_port(net, "memory", TG_PORT_MEMORY, TG_DIM_NODES, shape.width, sizeof(float));
    const tg_tensor now = tg_net_port(net, "time", TG_PORT_TIME, pairs, 1, sizeof(tg_time));
    const tg_tensor node = tg_input_map(model, TG_MAP_NODE);
    const tg_tensor state = stored_state(model, memory), mail = tg_columns(memory, 0, shape.mail_width);

    const tg_tensor from_mail =
        tg_net_linear(net, "from_mail", mail, tg_columns(input_weight, 0, shape.mail_width), input_bias);
    const tg_tensor from_state = tg_net_linear(net, "from_state", state, state_weight, state_bias);
    const tg_tensor idle = tg_net_idle(net, now, time_of(model, memory), node);
    const tg_tensor phi = tg_net_encode(net, "phi", idle, time.weight, time.bias);
    const tg_tensor from_time =
        tg_net_linear(net, "from_time", phi, tg_columns(input_weight, shape.mail_width, dim), none);
    return tg_net_gru(net, from_time, from_mail, from_state, state, node);
}

void tg_layer_write_memory(tg_model *model, tg_tensor state)
{
    tg_net *net = &model->net;
    const tg_memory_shape shape = model->memory;
    const int dim = model->settings.dim, edge_dim = model->settings.edge_dim;

    tg_net_scope(net, "write.");
    const tg_tensor rows =
        tg_net_port(net, "rows", TG_PORT_WRITES, TG_DIM_WRITES, shape.width, sizeof(float));
    const tg_tensor time_bits =
        tg_net_port(net, "time", TG_PORT_TIME, TG_DIM_PAIRS, TIME_FLOATS, sizeof(float));
    const tg_tensor writer = tg_input_map(model, TG_MAP_WRITER), roots = tg_leading(state, TG_DIM_PAIRS);

    tg_net_gather_into(net, tg_columns(rows, 0, dim), roots, writer);
    tg_net_gather_into(net, tg_columns(rows, dim, dim), roots, tg_input_map(model, TG_MAP_PARTNER));
    if (edge_dim) {
        const tg_tensor features = tg_input_edge_features(model);
        tg_net_gather_into(net, tg_columns(rows, 2 * dim, edge_dim), features,
                           tg_input_map(model, TG_MAP_WRITE_EVENT));
    }
    tg_net_gather_into(net, time_of(model, rows), time_bits, writer);
    net->write_end = net->op_count;
}

void tg_layer_add_node_features(tg_model *model, tg_tensor rows)
{
    tg_net *net = &model->net;
    const int node_dim = model->settings.node_dim;
    if (!node_dim) return;

    tg_net_scope(net, "%s", "");
    tg_tensor features = tg_input_node_features(model);
    if (node_dim != rows.columns) {
        const tg_affine projection = tg_weights_linear(model, "features", node_dim, rows.columns);
        features = tg_net_linear(net, "features", features, projection.weight, projection.bias);
    }
    tg_net_gather_add(net, rows, features, tg_input_map(model, TG_MAP_NODE));
}
