/* APAN (Wang et al., SIGMOD 2021): a node attends to its mailbox, which its neighbours' events fill. */
#include "models/layers.h"

/* The query comes from the stored state, so it and its product with Key are per node. */
static tg_tensor read_mailbox(tg_model *model, tg_memory memory, tg_tensor node)
{
    tg_net *net = &model->net;
    const int dim = model->settings.dim;
    const tg_affine time = tg_weights_time(model);
    const tg_memory slots =
        tg_memory_in(model, tg_net_port(net, "mailbox", TG_PORT_MEMORY, TG_DIM_MEMORY_PARTS,
                                        model->memory.part_width, sizeof(float)));
    const tg_tensor slot = tg_input_map(model, TG_MAP_SLOT);

    const tg_tensor query = tg_layer_linear(model, "query", memory.state, dim);
    const tg_tensor keyed =
        tg_net_gather(net, "keyed_each", tg_attention_keys(model, query, slots.mail.columns + dim), node);
    const tg_tensor age =
        tg_net_idle(net, tg_input_times(model, TG_DIM_ROOTS), slots.time, slot, model->settings.slots);
    const tg_part parts[TG_PARTS] = {{slots.mail, slot},
                                     {.table = tg_net_encode(net, "phi", age, time.weight, time.bias)}};
    const tg_tensor root = tg_input_map(model, TG_MAP_SLOT_ROOT);
    return tg_attention_values(model, keyed, parts, root, tg_input_subjects(model, 0, TG_DIM_ROOTS));
}

static tg_tensor embed(tg_model *model)
{
    const tg_memory memory = tg_layer_read_memory(model);
    const tg_tensor node = tg_input_map(model, TG_MAP_NODE), message = read_mailbox(model, memory, node);
    tg_net_gather_add(&model->net, message, memory.state, node);
    const tg_tensor merged =
        tg_layer_linear(model, "out", tg_layer_norm(model, message), model->settings.dim);
    const tg_tensor state = tg_layer_activation(model, merged, 0);
    tg_layer_write_memory(model, state);
    return tg_layer_norm(model, state);
}

const tg_model_kind tg_apan = {.embed = embed,
                               .traits = TG_HAS_MEMORY | TG_HAS_MAILBOX | TG_ENCODES_TIME | TG_HAS_HEADS |
                                         TG_SPLITS_DIM | TG_HAS_DROPOUT | TG_HAS_ACTIVATION,
                               .fanout = "10",
                               .sampling = TG_RECENT,
                               .rate = 1e-3,
                               .decay = 0.8,
                               .batch_size = 50,
                               .heads = 2};
