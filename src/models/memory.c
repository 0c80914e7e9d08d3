/* The layers that read and write node memory. */
#include "models/layers.h"

#include "store/similar.h"

enum { TIME_FLOATS = sizeof(tg_time) / sizeof(float), ROW_ALIGNMENT = 4 };

/* A write sets the state to s~(v) and the mail to [s~(v), s~(u), e], so the state needs no extra columns. */
static tg_memory_shape memory_shape(const tg_model_settings *s)
{
    tg_memory_shape shape = {
        .state_width = s->dim, .mail_width = 2 * s->dim + s->edge_dim, .slots = s->slots};
    shape.time_column = (int)tg_round_up(shape.mail_width, TIME_FLOATS);
    shape.part_width = (int)tg_round_up(shape.time_column + TIME_FLOATS + (s->slots > 0), ROW_ALIGNMENT);
    shape.width = (1 + s->slots) * shape.part_width;
    return shape;
}

tg_memory tg_memory_in(const tg_model *model, tg_tensor parts)
{
    const tg_memory_shape *shape = &model->memory;
    return (tg_memory){tg_columns(parts, 0, shape->state_width), tg_columns(parts, 0, shape->mail_width),
                       tg_columns(parts, shape->time_column, TIME_FLOATS)};
}

tg_memory tg_layer_read_memory(tg_model *model)
{
    tg_net *net = &model->net;
    const int width = (model->memory = memory_shape(&model->settings)).width;
    tg_net_scope(net, "updater.");
    tg_memory memory =
        tg_memory_in(model, tg_net_port(net, "memory", TG_PORT_MEMORY, TG_DIM_NODES, width, sizeof(float)));
    if (!model->settings.mitigate) return memory;

    const tg_memory peers = tg_memory_in(
        model, tg_net_port(net, "peers", TG_PORT_PEER_MEMORY, TG_DIM_PEERS, width, sizeof(float)));
    const tg_mitigate_args args = {.state = memory.state,
                                   .since = memory.time,
                                   .peer_state = peers.state,
                                   .peer_since = peers.time,
                                   .peers = tg_input_map(model, TG_MAP_PEER)};
    memory.state = tg_net_mitigate(net, args, TG_SIMILAR_NODES);
    return memory;
}

tg_tensor tg_input_times(tg_model *model, int dim)
{
    return tg_net_port(&model->net, "time", TG_PORT_TIME, dim, 1, sizeof(tg_time));
}

/* A cell's products. Those with mail and state are per node; only that with the time encoding is per pair. */
typedef struct {
    tg_tensor mail, state, time, node;
} cell_products;

static cell_products multiply_cell(tg_model *model, tg_memory memory, int gates)
{
    tg_net *net = &model->net;
    const int dim = model->settings.dim, mail_width = memory.mail.columns;
    const tg_affine time = tg_weights_time(model);
    const tg_cell cell = tg_weights_cell(model, "cell", mail_width + dim, dim, gates);

    cell_products from = {.node = tg_input_map(model, TG_MAP_NODE)};
    from.mail = tg_net_linear(net, "from_mail", memory.mail, tg_columns(cell.input.weight, 0, mail_width),
                              cell.input.bias);
    from.state = tg_net_linear(net, "from_state", memory.state, cell.state.weight, cell.state.bias);
    const tg_tensor idle = tg_net_idle(net, tg_input_times(model, from.node.dim), memory.time, from.node, 1);
    const tg_tensor phi = tg_net_encode(net, "phi", idle, time.weight, time.bias);
    from.time =
        tg_net_linear(net, "from_time", phi, tg_columns(cell.input.weight, mail_width, dim), (tg_tensor){0});
    return from;
}

tg_tensor tg_layer_gru_updater(tg_model *model, tg_memory memory)
{
    const cell_products from = multiply_cell(model, memory, 3);
    return tg_net_gru(&model->net, from.time, from.mail, from.state, memory.state, from.node);
}

tg_tensor tg_layer_rnn_updater(tg_model *model, tg_memory memory)
{
    const cell_products from = multiply_cell(model, memory, 1);
    tg_net_add(&model->net, from.mail, from.state);
    tg_net_gather_add(&model->net, from.time, from.mail, from.node);
    return tg_net_activate(&model->net, from.time, TG_TANH, (tg_tensor){0}, 0);
}

void tg_layer_write_memory(tg_model *model, tg_tensor state)
{
    tg_net *net = &model->net;
    const int dim = model->settings.dim, edge_dim = model->settings.edge_dim;

    tg_net_scope(net, "write.");
    const tg_memory part = tg_memory_in(model, tg_net_port(net, "rows", TG_PORT_WRITES, TG_DIM_WRITES,
                                                           model->memory.part_width, sizeof(float)));
    const tg_tensor time_bits =
        tg_net_port(net, "time", TG_PORT_TIME, TG_DIM_ROOTS, TIME_FLOATS, sizeof(float));
    const tg_tensor writer = tg_input_map(model, TG_MAP_WRITER), roots = tg_leading(state, TG_DIM_ROOTS);

    tg_net_gather_into(net, part.state, roots, writer);
    tg_net_gather_into(net, tg_columns(part.mail, dim, dim), roots, tg_input_map(model, TG_MAP_PARTNER));
    if (edge_dim) {
        const tg_tensor features = tg_input_edge_features(model);
        tg_net_gather_into(net, tg_columns(part.mail, 2 * dim, edge_dim), features,
                           tg_input_map(model, TG_MAP_WRITE_EVENT));
    }
    tg_net_gather_into(net, part.time, time_bits, writer);
    net->write_end = net->op_count;
    tg_net_scope(net, "%s", "");
}

void tg_layer_add_node_features(tg_model *model, tg_tensor rows)
{
    tg_tensor features = tg_input_node_features(model);
    if (!features.array) return;
    if (features.columns != rows.columns)
        features = tg_layer_linear(model, "features", features, rows.columns);
    tg_net_gather_add(&model->net, rows, features, tg_input_map(model, TG_MAP_NODE));
}
