/* A model with what it runs on. The trainer, the predictor and the test of a checkpoint each set one up, by
 * the calls below in their order, and differ in what they do between them. All collective, with an agreed
 * status. */
#pragma once

#include "engine/device.h"
#include "tasks/task.h"

/* What the options resolve to, but for those of training. The model's features and classes come from the
 * data. */
typedef struct {
    tg_data_settings data;
    tg_task_settings task;
    tg_model_settings model;
    tg_optimizer optimizer;
    tg_store_settings store;
    tg_cache_settings cache;
    tg_device_settings device;
    bool both_directions,
        typed_both_directions; /* training asks for sources too: always, or if events have types */
    double outcome_delay;      /* of the labels and outcomes in a history; negative if it has no labels */
    const char *trace;         /* where a timeline goes, or NULL */
} tg_settings;

typedef struct {
    tg_settings settings;
    tg_backend *backend;
    tg_data data;
    tg_task task;
    tg_model *model;
    tg_store store;
    tg_engine *engine;
    tg_trace trace;
} tg_instance;

/* Opens the data set, which the caller then splits. `instance` must stay where it is. Destroy it whatever the
 * status; a zeroed one too. */
tg_status tg_instance_open(tg_instance *instance, const tg_settings *settings, const tg_comm *comm);
void tg_instance_destroy(tg_instance *instance);

/* With `lists`, it notes each rank's. */
tg_status tg_instance_open_device(tg_instance *instance, bool lists);

/* Loads this rank's events, and makes the task, the model and an empty store. The request needs no `columns`.
 */
tg_status tg_instance_build(tg_instance *instance, tg_data_request request);

/* Replaces the engine. The first takes its memory before the store is loaded, so that the data is placed in
 * what is left. The settings need no `cache` and no `trace`. */
tg_status tg_instance_create_engine(tg_instance *instance, tg_engine_settings settings);

/* tg_store_load, after which an automatic window is known. */
tg_status tg_instance_load_store(tg_instance *instance, tg_event first, tg_event end, int64_t expected);

/* Takes weights, memory and calibration from a verified checkpoint of the same model, which has the first
 * `nodes` nodes. Any others start at zero. */
tg_status tg_instance_restore(tg_instance *instance, const char *path, tg_node nodes);

/* The same, but the memory stays as it is. */
tg_status tg_instance_restore_model(tg_instance *instance, const char *path);

/* Not collective. Refuses a model that isn't trained to find an event's source too. */
tg_status tg_check_asks_both_ways(const tg_settings *settings, const tg_data *data);

/* Not collective. The settings of a model for `task` on split data. */
tg_model_settings tg_model_settings_for(const tg_settings *settings, tg_task_kind task, const tg_data *data);

/* Not collective. The most events that one rank has of a step. */
static inline int64_t tg_instance_share(const tg_instance *instance, int64_t step_events)
{
    return tg_data_largest_share(&instance->data, instance->data.local.distribution, step_events);
}

/* Adds to a new checkpoint what tg_instance_restore reads, and the optimizer after so many steps. */
tg_status tg_instance_save(const tg_instance *instance, tg_checkpoint *file, int64_t steps);
