#include "train/run/online_update.h"

#include <math.h>

#include "base/system.h"
#include "train/plan/writes.h"
#include "train/scoring/evaluate.h"

enum { CAUGHT_UP_AT_ONCE = 1 << 22 };

/* Negatives are drawn from the nodes of all earlier events, whether or not those are retained. */
static tg_status catch_up(tg_job *job, tg_dataset *dataset)
{
    tg_local_events *local = &job->local;
    tg_status status = TG_OK;
    while (!status && local->admitted < job->shard.end) {
        const tg_event end =
            tg_min(job->shard.end, local->admitted + CAUGHT_UP_AT_ONCE * (int64_t)job->comm->size);
        status = tg_local_events_extend(local, dataset, end, job->comm);
        if (!status) tg_local_events_admit(local, end, job->comm);
        tg_local_events_forget(local, tg_min(end, job->shard.first));
    }
    return status;
}

tg_status tg_online_update_create(tg_online_update *u, tg_job *job, const tg_increment_settings *settings,
                                  tg_dataset *dataset)
{
    *u = (tg_online_update){.job = job, .settings = settings, .dataset = dataset};
    tg_status status = TG_OK;
    if (job->model->memory.width) {
        status = tg_undo_log_create(&u->undo_log, &job->shard.memory,
                                    tg_places_per_node(&job->model->settings), job->backend);
        job->undo_log = &u->undo_log;
    }
    status = tg_comm_agree(job->comm, status);
    return status ? status : catch_up(job, dataset);
}

void tg_online_update_destroy(tg_online_update *u)
{
    tg_undo_log_destroy(&u->undo_log);
}

/* ---- Adding ---- */

/* The evaluation protocol is set anew, since the destinations to rank among have grown. Its width is the
 * capacity's. */
static tg_status set_eval_protocol(const tg_online_update *u, const tg_increment *increment)
{
    tg_job *job = u->job;
    const tg_split split = {increment->first, increment->first, increment->end};
    const int width = job->eval.width;
    tg_eval_protocol_destroy(&job->eval);
    job->eval = (tg_eval_protocol){0};
    const tg_status status =
        tg_eval_protocol_create(&job->eval, &job->settings, u->dataset, &split, &job->local, job->comm);
    job->eval.width = width;
    return status;
}

/* Sampling sees only what is strictly before a query, so the store may hold what is yet to be scored. */
static tg_status add(const tg_online_update *u, const tg_increment *increment)
{
    tg_job *job = u->job;
    tg_local_events_forget(&job->local, increment->oldest);
    tg_status status = tg_shard_release(&job->shard, u->dataset, increment->oldest, job->backend, job->comm);
    if (!status) status = tg_shard_append(&job->shard, u->dataset, increment->end, job->backend, job->comm);
    if (!status) status = tg_local_events_extend(&job->local, u->dataset, increment->end, job->comm);
    return status ? status : set_eval_protocol(u, increment);
}

/* ---- Learning ---- */

static int64_t epochs_of(const tg_online_update *u)
{
    return u->job->program.trained_count ? u->settings->epochs : 0;
}

/* The increment's steps change the rows that they write, and replayed ones those that they read too. */
static tg_status begin_undo_log(const tg_online_update *u, const tg_increment *increment, int64_t steps)
{
    const tg_job *job = u->job;
    const tg_row *rows = job->capacity.rows;
    if (!job->undo_log) return TG_OK;
    const int64_t replayed = epochs_of(u) ? tg_increment_replayed(increment, u->settings) : 0;
    const int64_t each = tg_max(steps * rows[TG_DIM_WRITES], tg_ceil_div(replayed, job->settings.batch_size) *
                                                                 (rows[TG_DIM_NODES] + rows[TG_DIM_WRITES]));
    return tg_comm_agree(job->comm, tg_undo_log_begin(job->undo_log, each * job->comm->size));
}

/* One pass of training from the memory as it was before the increment, or from an `empty` one. */
static tg_status learn(const tg_online_update *u, const char *label, const tg_batches *steps, uint64_t key,
                       bool empty, tg_increment_result *result)
{
    tg_job *job = u->job;
    tg_optimizing_settings constant = job->settings.optimizing;
    constant.schedule = TG_SCHEDULE_CONSTANT;
    constant.warmup = 0;
    if (u->settings->rate >= 0) constant.rate = u->settings->rate;
    tg_pass pass = tg_job_training_pass(job, 1);
    pass.batches = steps;
    pass.numbers.key = key;
    pass.schedule.settings = &constant;
    if (job->undo_log) {
        tg_undo_log_roll_back(job->undo_log, job->comm);
        job->undo_log->blanks = empty;
    }
    tg_pass_result done;
    const tg_status status = tg_job_run(job, label, &pass, &done);
    job->steps += done.steps;
    result->steps += done.steps;
    result->loss = done.loss;
    return status;
}

static tg_status replay(const tg_online_update *u, const char *label, const tg_increment *increment,
                        uint64_t key, tg_increment_result *result)
{
    const int64_t replayed = tg_increment_replayed(increment, u->settings);
    if (!replayed) return TG_OK;
    tg_arena arena = {0};
    tg_batches steps;
    tg_status status = tg_increment_replay(&steps, increment, replayed, key, &u->job->settings, u->dataset,
                                           u->job->comm, &arena);
    for (int64_t i = 0; !status && i < steps.steps; i++) result->replayed += steps.ends[i] - steps.starts[i];
    if (!status) status = learn(u, label, &steps, key, true, result);
    tg_arena_release(&arena);
    return status;
}

/* The draws depend on where the increment begins, and not on which job takes it. */
static tg_status tune(const tg_online_update *u, const char *label, const tg_increment *increment,
                      const tg_batches *steps, tg_increment_result *result)
{
    const uint64_t seed = tg_mix_pair((uint64_t)u->job->settings.seed, (uint64_t)increment->first);
    tg_status status = TG_OK;
    tg_local_events_admit(&u->job->local, increment->end, u->job->comm);
    for (int64_t epoch = 1; !status && epoch <= epochs_of(u); epoch++) {
        const uint64_t key = tg_mix_pair(seed, (uint64_t)epoch);
        status = replay(u, label, increment, key, result);
        if (!status) status = learn(u, label, steps, key, false, result);
    }
    return status;
}

/* Logits from before the tuning would calibrate weights that are gone, so this takes a pass of its own. */
static tg_status recalibrate(const tg_online_update *u, const char *label, const tg_batches *batches)
{
    tg_job *job = u->job;
    if (!job->calibration.enabled || !epochs_of(u)) return TG_OK;
    if (job->undo_log) tg_undo_log_roll_back(job->undo_log, job->comm);
    return tg_job_recalibrate(job, label, batches);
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
    tg_job *job = u->job;
    const size_t *bytes = job->shard.placement.bytes;
    *result = (tg_increment_result){.first_event = increment->first,
                                    .events = increment->end - increment->first,
                                    .held_events = increment->end - increment->oldest,
                                    .loss = NAN};
    double since = tg_seconds();
    tg_arena arena = {0};
    const tg_train_settings *s = &job->settings;
    tg_batches scored, steps;
    tg_eval_result evaluated = {0};
    tg_status status = add(u, increment);
    result->held_bytes = (int64_t)tg_comm_sum(job->comm, bytes[TG_HOLD_GRAPH] + bytes[TG_HOLD_EDGE_FEATURES]);
    result->add_seconds = lap(job->comm, &since);
    if (!status)
        status =
            tg_increment_steps(&scored, increment, tg_eval_batch_size(s), s, u->dataset, job->comm, &arena);
    if (!status)
        status = tg_increment_steps(&steps, increment, s->batch_size, s, u->dataset, job->comm, &arena);
    if (!status) status = begin_undo_log(u, increment, tg_max(scored.steps, steps.steps));
    if (!status)
        status = increment->ends_tie ? tg_job_pass_through(job, label, &scored)
                                     : tg_job_evaluate(job, label, &scored, scores_path, &evaluated);
    result->metrics = evaluated.all;
    result->baseline = evaluated.baseline;
    result->score_seconds = lap(job->comm, &since);
    if (!status) status = tune(u, label, increment, &steps, result);
    if (!status) status = recalibrate(u, label, &scored);
    result->tune_seconds = lap(job->comm, &since);
    tg_arena_release(&arena);
    return status;
}
