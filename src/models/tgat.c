/* TGAT (Xu et al., ICLR 2020): layers of temporal attention over node features. */
#include "models/layers.h"

static tg_tensor embed(tg_model *model)
{
    return tg_layer_stack(model, tg_layer_attention, 0, (tg_tensor){0});
}

const tg_model_kind tg_tgat = {.embed = embed,
                               .traits = TG_ATTENDS | TG_ENCODES_TIME,
                               .fanout = "10,10",
                               .sampling = TG_RECENT,
                               .rate = 1e-3,
                               .decay = 0.8,
                               .batch_size = 600,
                               .heads = 2};
