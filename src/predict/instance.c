#include "predict/instance.h"

#include "models/weights.h"
#include "store/memory_file.h"

tg_status tg_instance_open(tg_instance *in, const tg_settings *settings, const tg_comm *comm)
{
    *in = (tg_instance){.settings = *settings};
    return tg_data_open(&in->data, &settings->data, comm);
}

void tg_instance_destroy(tg_instance *in)
{
    tg_engine_destroy(in->engine);
    tg_trace_destroy(&in->trace);
    tg_store_destroy(&in->store);
    tg_model_destroy(in->model);
    tg_task_destroy(&in->task);
    tg_data_destroy(&in->data);
    if (in->backend) in->backend->destroy(in->backend);
}

tg_status tg_instance_open_device(tg_instance *in, bool lists)
{
    const tg_status status = tg_device_open(&in->backend, &in->settings.device, in->data.comm);
    if (!status && lists) tg_device_list(in->backend, in->data.comm);
    return status;
}

static bool asks_both_ways(const tg_settings *settings, const tg_data *data)
{
    return settings->both_directions || (settings->typed_both_directions && data->shape->types);
}

tg_status tg_check_asks_both_ways(const tg_settings *settings, const tg_data *data)
{
    if (asks_both_ways(settings, data)) return TG_OK;
    return tg_fail(
        TG_BAD_INPUT,
        "{ask}: this run's model has only learnt to find destinations; train with {directions} both");
}

tg_model_settings tg_model_settings_for(const tg_settings *settings, tg_task_kind task, const tg_data *data)
{
    tg_model_settings model = settings->model;
    const int64_t types = data->scaling.types ? data->scaling.types : data->shape->types;
    model.task = task;
    model.classes = data->labels.classes;
    model.types = tg_has(&model, TG_LOOKS_UP_PAIRS) ? 0 : (int)tg_max(types, asks_both_ways(settings, data));
    if (task == TG_TASK_EMBED && !tg_has(&model, TG_HAS_FULL_HISTORY))
        model.traits &= ~(unsigned)TG_HAS_PAIR_HISTORY;
    if (model.answers_queries) model.hard_negatives = model.trains_on_pairs = false;
    if (data->scaling.window > 0 && settings->data.scaling.auto_window) model.window = data->scaling.window;
    tg_model_choose_features(&model, data->shape, tg_scales_features(&settings->data.scaling),
                             settings->store.features_on_disk);
    tg_model_choose_values(&model, data->shape, settings->outcome_delay);
    memcpy(model.summarized, data->scaling.summarized, sizeof model.summarized);
    return model;
}

tg_status tg_instance_build(tg_instance *in, tg_data_request request)
{
    tg_settings *s = &in->settings;
    const tg_comm *comm = in->data.comm;
    tg_model_settings model = tg_model_settings_for(s, s->model.task, &in->data);
    request.columns[TG_EDGE_FEATURES] =
        model.values.count > model.values.outcomes ? in->data.shape->edge_dim : model.edge_dim;
    request.columns[TG_NODE_FEATURES] = model.node_dim;
    request.outcomes = model.values.outcomes;
    request.summarized = model.values.count - model.values.outcomes;
    tg_status status = tg_data_load(&in->data, &request);
    model =
        tg_model_settings_for(s, s->model.task, &in->data); /* now with the types that the run began with */
    s->task.both_directions = asks_both_ways(s, &in->data);
    if (!status) status = tg_task_create(&in->task, &s->task, &in->data);
    if (!status) status = tg_model_create(&in->model, &model, s->optimizer, in->backend, comm);
    if (status) return status;
    tg_store_contents contents = tg_store_contents_for(in->model, &in->data);
    contents.history |= tg_eval_protocol_needs_history(&in->task.eval);
    return tg_store_create(&in->store, in->data.dataset, &s->store, contents, in->backend, comm);
}

tg_status tg_instance_create_engine(tg_instance *in, tg_engine_settings settings)
{
    settings.cache = in->settings.cache;
    settings.trace = &in->trace;
    tg_engine_destroy(in->engine);
    return tg_engine_create(&in->engine, in->model, &in->store, &in->data, &settings);
}

static tg_status find_window(tg_instance *in)
{
    static const double usual_quantile = 0.95;
    tg_data *data = &in->data;
    const double own = tg_model_kinds[in->model->settings.kind]->window_quantile;
    const tg_gaps training = {&tg_store_adjacency(&in->store, true)->host, data->split.train_end,
                              data->shape->clock, true};
    const tg_status status = tg_scaling_find_window(&data->scaling, &training, own > 0 ? own : usual_quantile,
                                                    data->pace * (double)data->split.train_end, data->comm);
    in->model->settings.window = data->scaling.window;
    return status;
}

tg_status tg_instance_load_store(tg_instance *in, tg_event first, tg_event end, int64_t expected)
{
    const tg_status status = tg_store_load(&in->store, first, end, expected);
    return status || !in->settings.data.scaling.auto_window ? status : find_window(in);
}

tg_status tg_instance_save(const tg_instance *in, tg_checkpoint *file, int64_t steps)
{
    const tg_status status = tg_weights_save(in->model, file, steps, in->data.comm);
    if (status) return status;
    tg_scaling_save(&in->data.scaling, file);
    tg_labels_save(&in->data.labels, file);
    tg_calibration_save(&in->task.calibration, file);
    return tg_memory_save(&in->store, file);
}

tg_status tg_instance_restore_model(tg_instance *in, const char *path)
{
    const tg_comm *comm = in->data.comm;
    tg_checkpoint *file = NULL;
    tg_status status = tg_weights_load(in->model, path, comm);
    if (!status) status = tg_checkpoint_open(&file, path, comm);
    if (!status) status = tg_calibration_load(&in->task.calibration, file, comm);
    tg_engine_forget_memory(in->engine);
    return tg_checkpoint_close(file, status);
}

tg_status tg_instance_restore(tg_instance *in, const char *path, tg_node nodes)
{
    tg_checkpoint *file = NULL;
    tg_status status = tg_instance_restore_model(in, path);
    if (!status) status = tg_checkpoint_open(&file, path, in->data.comm);
    if (!status) status = tg_memory_load(&in->store, file, tg_min(nodes, in->data.shape->nodes));
    return tg_checkpoint_close(file, status);
}
