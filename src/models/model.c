#include "models/layers.h"

const char *const tg_task_names[] = {"link", "node", "event", NULL};
const char *const tg_loss_names[] = {"bce", "softmax", "both", NULL};
const char *const tg_norm_names[] = {"layer", "rms", "none", NULL};
const char *const tg_aggregator_names[] = {"sum", "mean", "gcn", "max", "min", "std", "pool", "lstm", NULL};
const char *const tg_activation_names[] = {"relu", "leaky-relu", "elu",     "gelu",
                                           "silu", "tanh",       "sigmoid", NULL};

void tg_model_build(tg_model *model, const tg_model_kind *kind, const tg_model_settings *settings)
{
    tg_net *net = &model->net;
    model->settings = *settings;
    tg_net_begin(net, TG_PORT_STEP);
    net->frozen = settings->frozen;
    const tg_tensor embeddings = kind->embed ? kind->embed(model) : (tg_tensor){0};
    net->frozen = false;
    if (settings->task == TG_TASK_LINK)
        tg_head_link(model, embeddings);
    else if (settings->task == TG_TASK_EMBED)
        tg_head_embedding(model, embeddings);
    else
        tg_head_classifier(model, embeddings);
}
