/* TGN (Rossi et al., 2020), in the form that TGL (Zhou et al., VLDB 2022) and MSPipe (Sheng et al., KDD 2024)
 * train: attention over rows of updated memory plus node features. */
#include "models/layers.h"

static void build(tg_model *model)
{
    tg_tensor rows = tg_layer_gru_updater(model);
    tg_layer_write_memory(model, rows);
    tg_layer_add_node_features(model, rows);
    for (int layer = 0; layer < model->settings.hops; layer++) rows = tg_layer_attention(model, layer, rows);
    tg_layer_link_score(model, rows);
}

const tg_model_kind tg_tgn = {.build = build, .fanout = "10", .sampling = TG_RECENT, .batch_size = 600};
