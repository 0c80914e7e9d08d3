#include "predict/footprint.h"

#include "comm/host_memory.h"

/* Every rank copies the weights on their way from or to a file, and the largest of them once more. */
static double weight_bytes(const tg_model *model, const tg_backend *backend, bool trains)
{
    const tg_program *program = &model->program;
    int64_t largest = 0;
    for (const tg_weight *w = model->net.weights; w < model->net.weights + model->net.weight_count; w++)
        largest = tg_max(largest, (int64_t)w->view.rows * w->view.columns);
    int64_t floats = program->weight_count + (trains ? largest : 0);
    if (backend->separate) return sizeof(float) * (double)(floats + program->trained_count);
    floats += program->weight_count + (trains ? program->trained_count : 0);
    for (int i = 0; trains && i < TG_COUNT(program->moments); i++)
        if (tg_optimizer_keeps(program->optimizer, i)) floats += program->trained_count;
    return sizeof(float) * (double)floats;
}

/* Each rank counts an even share of the data. Beside a GPU, the tables may yet find room there. */
static tg_status check(const tg_instance *in, const tg_model *model, int64_t held, bool trains)
{
    const tg_model_settings *s = &model->settings;
    const tg_store_settings *store = &in->settings.store;
    const tg_comm *comm = in->data.comm;
    const double events = (double)held / comm->size, nodes = (double)in->data.shape->nodes / comm->size;
    const double table = !in->backend->separate || store->placement == TG_PLACE_PINNED ? sizeof(float) : 0;
    const double feature = store->features_on_disk ? 0 : table;
    const tg_memory_need needs[] = {
        {weight_bytes(model, in->backend, trains),
         trains ? "the weights and the optimizer (lower {dim}, or put fewer ranks on a host)"
                : "the weights (put fewer ranks on a host, or train with a lower {dim})"},
        {events * (double)(sizeof(tg_packed_event) + (store->directed ? 1 : 2) * sizeof(tg_entry)),
         "the events (use more hosts)"},
        {nodes * (sizeof(tg_span) + sizeof(int64_t)),
         "the nodes (use more hosts, or number the nodes densely from 0)"},
        {nodes * table * model->memory.width,
         "the node memory (use more hosts, or train with a lower {dim})"},
        {events * feature * tg_packed_words(s->edge_dim, s->edge_element),
         "the edge features (use {features-on-disk}, or more hosts)"},
        {nodes * feature * tg_packed_words(s->node_dim, s->node_element),
         "the node features (use {features-on-disk}, or more hosts)"}};
    return tg_host_memory_check(comm, needs, TG_COUNT(needs));
}

tg_status tg_footprint_check(const tg_instance *in, int64_t events, bool trains)
{
    const tg_model_settings settings =
        tg_model_settings_for(&in->settings, in->settings.model.task, &in->data);
    tg_model *model = NULL;
    tg_status status = tg_model_create(&model, &settings, in->settings.optimizer, NULL, in->data.comm);
    if (!status) status = check(in, model, events, trains);
    tg_model_destroy(model);
    return status;
}
