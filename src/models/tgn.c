/* TGN (Rossi et al., 2020), in the form that TGL (Zhou et al., VLDB 2022) and MSPipe (Sheng et al., KDD 2024)
 * train: attention over rows of updated memory plus node features. */
#include "models/layers.h"

static tg_tensor embed(tg_model *model)
{
    const tg_tensor rows = tg_layer_gru_updater(model, tg_layer_read_memory(model));
    tg_layer_write_memory(model, rows);
    tg_layer_add_node_features(model, rows);
    return tg_layer_stack(model, tg_layer_attention, 0, rows);
}

const tg_model_kind tg_tgn = {.embed = embed,
                              .traits = TG_ATTENDS | TG_HAS_MEMORY | TG_ENCODES_TIME,
                              .fanout = "10",
                              .sampling = TG_RECENT,
                              .rate = 1e-3,
                              .decay = 0.8,
                              .batch_size = 200,
                              .heads = 2};
