#include "train/online_update.h"

#include <math.h>

#include "base/system.h"
#include "predict/evaluate.h"

enum { CAUGHT_UP_AT_ONCE = 1 << 22 };

/* Negatives are drawn from the nodes of all earlier events, whether or not those are retained. */
tg_status tg_online_update_create(tg_online_update *u, tg_trainer *trainer,
                                  const tg_increment_settings *settings)
{
    *u = (tg_online_update){trainer, &trainer->instance, .settings = settings};
    const tg_store *store = &u->instance->store;
    tg_local_events *local = &u->instance->data.local;
    /* From here on, each increment says which labels have become known. */
    local->withheld.end = 0;
    tg_status status = TG_OK;
    while (!status && local->admitted < store->end) {
        const tg_event end =
            tg_min(store->end, local->admitted + CAUGHT_UP_AT_ONCE * (int64_t)store->comm->size);
        status = tg_local_events_extend(local, store->dataset, end, store->comm);
        if (!status) tg_local_events_admit(local, end, store->comm);
        tg_local_events_forget(local, tg_min(end, store->first));
    }
    return status;
}

void tg_online_update_destroy(tg_online_update *u)
{
    tg_undo_log_destroy(&u->undo_log);
}

/* Sampling sees only what is strictly before a query, so the store may hold what is yet to be scored. */
static tg_status add(tg_instance *in, const tg_increment *increment)
{
    tg_local_events_forget(&in->data.local, increment->oldest);
    tg_status status = tg_store_retain(&in->store, tg_max(in->store.first, increment->oldest));
    if (!status) status = tg_store_append(&in->store, increment->end);
    if (!status)
        status = tg_local_events_extend(&in->data.local, in->data.dataset, increment->end, in->data.comm);
    return status ? status : tg_task_move_on(&in->task, increment->first, increment->end);
}

/* ---- Learning ---- */

static int64_t epochs_of(const tg_online_update *u)
{
    return tg_trainer_learns(u->trainer) ? u->settings->epochs : 0;
}

/* The increment's steps change the rows that they write, and replayed ones those that they read too. */
static tg_status begin_undo_log(tg_online_update *u, const tg_increment *increment, int64_t steps)
{
    const tg_instance *in = u->instance;
    const tg_table *memory = &in->store.memory;
    const tg_row *rows = tg_engine_capacity(in->engine)->rows;
    if (!tg_fetches_memory(&in->model->settings)) return TG_OK;
    const int64_t replayed = epochs_of(u) ? tg_increment_replayed(increment, u->settings) : 0;
    const int64_t written = rows[tg_store_has_memory(&in->store) ? TG_DIM_WRITES : TG_DIM_NODES];
    const int64_t each = tg_max(steps * written, tg_ceil_div(replayed, in->data.settings.batch_size) *
                                                     (rows[TG_DIM_NODES] + rows[TG_DIM_WRITES]));
    tg_engine_set_undo_log(in->engine, &u->undo_log, false);
    return tg_comm_agree(in->data.comm,
                         tg_undo_log_reset(&u->undo_log, tg_min(memory->count, each * in->data.comm->size),
                                           memory->width, false, in->backend));
}

/* The next pass finds the memory as it was before the increment, or an `empty` one. */
static void roll_back(tg_online_update *u, bool empty)
{
    const tg_instance *in = u->instance;
    if (!tg_fetches_memory(&in->model->settings)) return;
    tg_undo_log_roll_back(&u->undo_log, &in->store.memory, in->data.comm);
    tg_engine_set_undo_log(in->engine, &u->undo_log, empty);
}

static tg_status learn(const tg_online_update *u, const char *label, const tg_batches *steps, uint64_t key,
                       tg_increment_result *result)
{
    tg_optimizing_settings constant = u->trainer->settings.optimizing;
    constant.schedule = TG_SCHEDULE_CONSTANT;
    constant.warmup = 0;
    if (u->settings->rate >= 0) constant.rate = u->settings->rate;
    const tg_schedule schedule = {.settings = &constant};
    tg_pass pass = tg_trainer_pass(u->trainer, 1, label);
    pass.batches = steps;
    pass.key = key;
    pass.schedule = &schedule;
    tg_pass_result done;
    const tg_status status = tg_trainer_learn(u->trainer, &pass, &done);
    result->steps += done.steps;
    result->loss = done.loss;
    return status;
}

static tg_status replay(tg_online_update *u, const char *label, const tg_increment *increment, uint64_t key,
                        tg_increment_result *result)
{
    const int64_t replayed = tg_increment_replayed(increment, u->settings);
    if (!replayed) return TG_OK;
    tg_arena arena = {0};
    tg_batches steps;
    tg_status status = tg_increment_replay(&steps, increment, replayed, key, &u->instance->data, &arena);
    for (int64_t i = 0; !status && i < steps.steps; i++) result->replayed += steps.ends[i] - steps.starts[i];
    roll_back(u, true);
    if (!status) status = learn(u, label, &steps, key, result);
    tg_arena_release(&arena);
    return status;
}

/* The draws depend on where the increment begins, and not on which job takes it. */
static tg_status tune(tg_online_update *u, const char *label, const tg_increment *increment,
                      const tg_batches *steps, tg_increment_result *result)
{
    const uint64_t seed = tg_mix_pair(u->trainer->settings.seed, (uint64_t)increment->first);
    tg_status status = TG_OK;

    for (int64_t epoch = 1; !status && epoch <= epochs_of(u); epoch++) {
        const uint64_t key = tg_mix_pair(seed, (uint64_t)epoch);
        status = replay(u, label, increment, key, result);
        roll_back(u, false);
        if (!status) status = learn(u, label, steps, key, result);
    }
    return status;
}

/* Logits from before the tuning would calibrate weights that are gone, so this takes a pass of its own. It
 * starts from the terms that held for the increment's first event. */
static tg_status recalibrate(tg_online_update *u, const char *label, const tg_batches *batches,
                             tg_event first)
{
    tg_instance *in = u->instance;
    tg_eval_result unused;
    if (!in->task.calibration.enabled || !epochs_of(u)) return TG_OK;
    tg_times times = {.dataset = in->data.dataset};
    tg_calibration_drop_stages(&in->task.calibration, in->data.shape->clock, tg_times_at(&times, first));
    const tg_status status = tg_comm_agree(in->data.comm, times.status);
    if (status) return status;
    roll_back(u, false);
    return tg_evaluate(&in->task, in->engine, &(tg_evaluation){label, batches, .purpose = TG_RECALIBRATING},
                       &unused);
}

/* ---- The whole ---- */

/* The slowest rank's time since `*since`, which becomes now. */
static double lap(const tg_comm *comm, double *since)
{
    const double began = *since;
    *since = tg_seconds();
    return tg_comm_max(comm, *since - began);
}

tg_status tg_online_update_apply(tg_online_update *u, const tg_increment *increment, const char *label,
                                 const char *scores_path, tg_increment_result *result)
{
    tg_instance *in = u->instance;
    const tg_data *data = &in->data;
    const size_t *bytes = in->store.placement.bytes;
    *result = (tg_increment_result){.first_event = increment->first,
                                    .events = increment->end - increment->first,
                                    .held_events = increment->end - increment->oldest,
                                    .loss = NAN};
    double since = tg_seconds();
    tg_arena arena = {0};
    tg_increment known;
    tg_batches scored, steps = {0}, judged = {0};
    tg_eval_result evaluated = {0};
    tg_status status = add(in, increment);
    result->held_bytes =
        (int64_t)tg_comm_sum(data->comm, bytes[TG_HOLD_GRAPH] + bytes[TG_HOLD_EDGE_FEATURES]);
    result->add_seconds = lap(data->comm, &since);
    if (!status)
        status = tg_increment_steps(&scored, increment, data->settings.eval_batch_size, data, &arena);
    if (!status) status = tg_increment_of_labels(&known, increment, data);
    const bool learns = !status && known.end > known.first;
    if (learns) status = tg_increment_steps(&steps, &known, data->settings.batch_size, data, &arena);
    if (learns && !status)
        status = tg_increment_steps(&judged, &known, data->settings.eval_batch_size, data, &arena);
    if (!status) status = begin_undo_log(u, increment, tg_max(scored.steps, steps.steps));
    const tg_evaluation test = {label, &scored, TG_TESTING, .scores_path = scores_path};
    if (!status)
        status = increment->ends_tie ? tg_evaluate_memory_only(&in->task, in->engine, label, &scored)
                                     : tg_evaluate(&in->task, in->engine, &test, &evaluated);
    result->metrics = evaluated.all;
    result->baseline = evaluated.baseline;
    result->score_seconds = lap(data->comm, &since);
    if (!status) tg_local_events_admit(&in->data.local, increment->end, data->comm);
    if (!status && learns) status = tune(u, label, &known, &steps, result);
    if (!status && learns) status = recalibrate(u, label, &judged, increment->first);
    result->tune_seconds = lap(data->comm, &since);
    tg_arena_release(&arena);
    return status;
}
