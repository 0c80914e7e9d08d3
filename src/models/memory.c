/* The layers that read and write node memory. */
#include "models/layers.h"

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

    const tg_memory similar = tg_memory_in(
        model, tg_net_port(net, "similar", TG_PORT_SIMILAR_MEMORY, TG_DIM_SIMILAR, width, sizeof(float)));
    const tg_mitigate_args args = {
        .state = memory.state,
        .now = tg_net_port(net, "now", TG_PORT_NOW, TG_DIM_NODES, TIME_FLOATS, sizeof(float)),
        .since = memory.time,
        .similar_state = similar.state,
        .similar_since = similar.time,
        .similar = tg_input_map(model, TG_MAP_SIMILAR)};
    memory.state = tg_net_mitigate(net, args, TG_SIMILAR_NODES);
    return memory;
}

tg_times_input tg_input_times(tg_model *model, int dim)
{
    tg_times_input times = {.time = tg_net_port(&model->net, "time", TG_PORT_TIME, dim, 1, sizeof(tg_time))};
    if (model->settings.stretches_slices)
        times.stretch = tg_net_port(&model->net, "stretch", TG_PORT_STRETCH, dim, 1, sizeof(float));
    return times;
}

/* The cell's product with the mail, plus that with the state in the first `summed` columns. The state begins
 * the mail unless it is mitigated, so one product with the sum of the weights gives both. */
static tg_tensor from_memory(tg_model *model, tg_memory memory, tg_cell cell, int summed)
{
    tg_net *net = &model->net;
    const tg_tensor for_mail = tg_columns(cell.input.weight, 0, memory.mail.columns);
    const tg_tensor for_state = tg_rows_of(cell.state.weight, 0, summed);
    const tg_tensor bias = tg_net_copy(net, "joint_bias", cell.input.bias);
    tg_net_add(net, tg_columns(bias, 0, summed), tg_columns(cell.state.bias, 0, summed));
    if (model->settings.mitigate) {
        const tg_tensor sum = tg_net_linear(net, "from_mail", memory.mail, for_mail, bias);
        tg_net_linear_add(net, tg_columns(sum, 0, summed), memory.state, for_state);
        return sum;
    }
    const tg_tensor weight = tg_net_copy(net, "joint_weight", for_mail);
    tg_net_add(net, tg_columns(tg_rows_of(weight, 0, summed), 0, for_state.columns), for_state);
    return tg_net_linear(net, "from_mail", memory.mail, weight, bias);
}

/* A cell's product with the memory is per node; only that with the time encoding is per timed node. */
typedef struct {
    tg_cell cell;
    tg_tensor memory, time, node;
} cell_products;

static cell_products multiply_cell(tg_model *model, tg_memory memory, int gates, int summed_gates)
{
    tg_net *net = &model->net;
    const int dim = model->settings.dim, mail_width = memory.mail.columns;
    const tg_affine time = tg_weights_time(model);
    const tg_cell cell = tg_weights_cell(model, "cell", mail_width + dim, dim, gates);

    cell_products from = {.cell = cell, .node = tg_input_map(model, TG_MAP_NODE)};
    from.memory = from_memory(model, memory, cell, summed_gates * dim);
    const tg_tensor idle = tg_net_idle(net, tg_input_times(model, from.node.dim), memory.time, from.node, 1);
    const tg_tensor phi = tg_net_encode(net, "phi", idle, time.weight, time.bias);
    from.time =
        tg_net_linear(net, "from_time", phi, tg_columns(cell.input.weight, mail_width, dim), (tg_tensor){0});
    return from;
}

/* The third gate scales its product with the state, which therefore stays apart. */
tg_tensor tg_layer_gru_updater(tg_model *model, tg_memory memory)
{
    const int dim = model->settings.dim;
    const cell_products from = multiply_cell(model, memory, 3, 2);
    const tg_affine state = from.cell.state;
    const tg_tensor hidden =
        tg_net_linear(&model->net, "from_state", memory.state, tg_rows_of(state.weight, 2 * dim, dim),
                      tg_columns(state.bias, 2 * dim, dim));
    return tg_net_gru(&model->net, from.time, from.memory, hidden, memory.state, from.node);
}

tg_tensor tg_layer_rnn_updater(tg_model *model, tg_memory memory)
{
    const cell_products from = multiply_cell(model, memory, 1, 1);
    tg_net_gather_add(&model->net, from.time, from.memory, from.node);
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
