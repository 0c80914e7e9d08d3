/* From embeddings to link scores. */
#include "models/layers.h"

static tg_tensor project_roots(tg_model *model, const char *name, tg_tensor embeddings, int map)
{
    const tg_affine linear = tg_weights_linear(model, name, embeddings.columns, model->settings.dim);
    const tg_tensor roots = tg_net_gather(&model->net, "roots", embeddings, tg_input_map(model, map));
    return tg_net_linear(&model->net, name, roots, linear.weight, linear.bias);
}

void tg_layer_link_score(tg_model *model, tg_tensor embeddings)
{
    tg_net *net = &model->net;
    tg_net_scope(net, "predictor.");
    const tg_tensor source = project_roots(model, "source", embeddings, TG_MAP_SOURCE);
    const tg_tensor candidate = project_roots(model, "destination", embeddings, TG_MAP_CANDIDATE);
    const tg_affine out = tg_weights_linear(model, "out", model->settings.dim, 1);
    const tg_tensor logits = tg_net_port(net, "logits", TG_PORT_LOGITS, TG_DIM_CANDIDATES, 1, sizeof(float));
    tg_net_score(net, logits, source, candidate, out.weight, out.bias, TG_CANDIDATES);
}
