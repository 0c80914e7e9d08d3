/* The loop over a pass's steps. */
#include "train/pipeline/stages.h"

#include "base/system.h"
#include "base/watchdog.h"
#include "train/pipeline/pause.h"

/* ---- Waiting ---- */

void tg_await(tg_pipeline *p, tg_condition *holds, void *subject, tg_stage stage, const char *what)
{
    if (holds(p, subject)) return;
    const tg_stage before = tg_stages_enter(p, stage);
    const double since = tg_seconds();
    for (tg_stages_poll(p); !holds(p, subject); tg_stages_poll(p)) tg_comm_idle(p->comm, since, what);
    tg_stages_enter(p, before);
}

bool tg_features_are_here(tg_pipeline *p, void *inputs)
{
    (void)p;
    tg_transfer *of = ((tg_inputs *)inputs)->of;
    return tg_transfer_poll(&of[TG_EDGE_FEATURES]) && tg_transfer_poll(&of[TG_NODE_FEATURES]);
}

bool tg_memory_is_here(tg_pipeline *p, void *inputs)
{
    (void)p;
    tg_transfer *of = ((tg_inputs *)inputs)->of;
    return tg_transfer_poll(&of[TG_INPUT_MEMORY]) && tg_transfer_poll(&of[TG_INPUT_SIMILAR]);
}

static bool own_memory_is_here(tg_pipeline *p, void *inputs)
{
    return p->done.memory_asked > p->done.queued && tg_memory_is_here(p, inputs);
}

static bool next_is_planned(tg_pipeline *p, void *unused)
{
    (void)unused;
    return p->done.planned > p->done.admitted || p->done.admitted == p->steps;
}

static bool fence_is_reached(tg_pipeline *p, void *fence)
{
    return p->backend->reached(p->backend, *(const tg_fence *)fence);
}

static bool request_has_ended(tg_pipeline *p, void *request)
{
    (void)p;
    return tg_comm_request_poll(request);
}

static bool pass_has_ended(tg_pipeline *p, void *unused)
{
    (void)unused;
    return p->done.retired == p->steps && p->done.write_stored == p->steps &&
           p->done.batches_landed == p->done.batches_stored;
}

/* ---- A step ---- */

/* Where this thread does the computing, it stops after each op to drive MPI. */
static void compute(tg_pipeline *p, tg_phase first, tg_phase last)
{
    int count = 0;
    const tg_op *ops = tg_program_ops(p->program, first, last, &count);
    if (p->summaries) {
        tg_summaries_run(p->summaries, ops, count);
        return;
    }
    const int stride = p->backend->separate || p->comm->size == 1 ? count : 1;
    for (int i = 0; i < count; i += stride) {
        if (i) tg_stages_poll(p);
        p->backend->replay(p->backend, ops + i, stride);
    }
}

static void sum_through_mpi(tg_pipeline *p, tg_mirror values, int64_t count)
{
    tg_backend *backend = p->backend;
    const int64_t chunk = tg_chunk_rows(sizeof(float));
    tg_mirror_download(backend, TG_QUEUE_STEP, values, 0, (size_t)count * sizeof(float));
    tg_fence on_host = backend->mark(backend, TG_QUEUE_STEP);
    tg_await(p, fence_is_reached, &on_host, TG_STAGE_TRAIN, "the GPU");
    for (int64_t first = 0; first < count; first += chunk) {
        tg_comm_request request = {0};
        tg_allreduce_begin(&request, &p->gradient_channel, (float *)values.host + first,
                           (int)tg_min(chunk, count - first));
        tg_await(p, request_has_ended, &request, TG_STAGE_WAIT, "the other ranks' gradients");
    }
    tg_mirror_upload(backend, TG_QUEUE_STEP, values, 0, (size_t)count * sizeof(float));
}

/* The loss follows the gradients, and is summed with them. */
static void sum_gradients(tg_pipeline *p)
{
    tg_backend *backend = p->backend;
    const int64_t count = p->program->trained_count + 1;
    if (!backend->sum) {
        sum_through_mpi(p, p->program->gradients, count);
        return;
    }
    tg_backend_order(backend, TG_QUEUE_MOVE, TG_QUEUE_STEP);
    backend->sum(backend, p->program->gradients.device, count);
    tg_backend_order(backend, TG_QUEUE_STEP, TG_QUEUE_MOVE);
    p->gradient_channel.bytes_sent += count * (int64_t)sizeof(float);
}

void tg_step_update(tg_pipeline *p, int64_t step)
{
    const tg_plan *plan = &tg_slot_of(p, step)->plan;
    const tg_transfer *inputs = tg_inputs_of(p, step)->of;
    const tg_stage before = tg_stages_enter(p, TG_STAGE_FETCH_FEATURES);
    for (int i = 0; i < TG_INPUTS; i++) {
        const bool features = i < TG_FEATURE_KINDS;
        p->backend->follow(p->backend, TG_QUEUE_STEP, inputs[i].arrived);
        if (features) tg_fetcher_complete(&p->feature_planner.fetchers[i], &plan->fetches[i], &inputs[i]);
        tg_trace_transfer(p->trace, features ? TG_STAGE_FETCH_FEATURES : TG_STAGE_FETCH_MEMORY, step,
                          inputs[i].began, inputs[i].ended);
    }
    tg_stages_enter(p, before);
    tg_pipeline_bind(p, step, plan->padded);
    compute(p, TG_PHASE_UPDATE, TG_PHASE_UPDATE);
}

void tg_step_learn(tg_pipeline *p, int64_t step)
{
    if (p->comm->size == 1) {
        compute(p, TG_PHASE_SCORE, TG_PHASE_OPTIMIZE);
    } else {
        compute(p, TG_PHASE_SCORE, TG_PHASE_BACKWARD);
        sum_gradients(p);
        compute(p, TG_PHASE_OPTIMIZE, TG_PHASE_OPTIMIZE);
    }
    const float *loss = (const float *)p->program->gradients.device + p->program->trained_count;
    p->backend->copy(p->backend, TG_QUEUE_STEP, tg_buffers_of(p, step)->loss, loss, sizeof *loss);
}

static void score(tg_pipeline *p, int64_t step)
{
    const tg_plan *plan = &tg_slot_of(p, step)->plan;
    const int each = tg_outputs_per_event(plan->capacity->model, plan->queries.width);
    const size_t bytes = (size_t)plan->queries.count * (size_t)each * sizeof(float);
    compute(p, TG_PHASE_SCORE, TG_PHASE_SCORE);
    tg_mirror_download(p->backend, TG_QUEUE_STEP, tg_buffers_of(p, step)->outputs, 0, bytes);
}

static void begin_summaries(tg_pipeline *p, int64_t step)
{
    if (!tg_is_logged(p, step) || !p->pass->monitor->summaries.count) return;
    p->summaries = &p->pass->monitor->summaries;
    p->summaries->rows = tg_slot_of(p, step)->plan.rows;
}

/* A rank that has the summed gradients needs nothing more from the others to get here, so this may block. */
static void end_summaries(tg_pipeline *p, int64_t step)
{
    tg_await(p, fence_is_reached, &tg_slot_of(p, step)->computed, TG_STAGE_TRAIN, "the GPU");
    tg_summaries_reduce(p->summaries, &p->pass->monitor->tensorboard, p->pass->steps_before + step + 1);
    p->summaries = NULL;
}

/* Transfers begin at fixed points of the loop, so that every rank makes its NCCL calls in one order. */
static void admit_next(tg_pipeline *p)
{
    tg_await(p, next_is_planned, NULL, TG_STAGE_WAIT, "the next step's plan");
    tg_pause_inherit(p, p->done.admitted);
    if (p->done.admitted < p->steps) tg_stages_admit(p);
}

static void count_flops(tg_pipeline *p, int64_t step)
{
    int count = 0;
    const tg_phase last = p->pass->numbers.training ? TG_PHASE_OPTIMIZE : TG_PHASE_SCORE;
    const tg_op *ops = tg_program_ops(p->program, TG_PHASE_UPDATE, last, &count);
    tg_flops_add(&p->result->flops, ops, count, tg_slot_of(p, step)->plan.rows);
}

static void run_step(tg_pipeline *p, int64_t step)
{
    tg_await(p, tg_features_are_here, tg_inputs_of(p, step), TG_STAGE_WAIT, "a step's features");
    tg_await(p, own_memory_is_here, tg_inputs_of(p, step), TG_STAGE_WAIT_MEMORY, "a step's memory");

    begin_summaries(p, step);
    tg_step_update(p, step);
    tg_stages_send_write(p);
    if (p->pass->numbers.training)
        tg_step_learn(p, step);
    else
        score(p, step);

    tg_slot_of(p, step)->computed = p->backend->mark(p->backend, TG_QUEUE_STEP);
    count_flops(p, step);
    if (p->summaries) end_summaries(p, step);
    tg_stages_enter(p, TG_STAGE_TRAIN);
    p->done.queued++;
    tg_stages_poll(p);
}

/* ---- A pass ---- */

/* Moves what the channels and caches have counted since the last time into the result. */
static void take_counts(tg_pipeline *p, tg_pass_result *result)
{
    tg_channel *const channels[] = {&p->sample_channel,          &p->fetch_plan_channel,
                                    &p->feature_channel.channel, &p->read_channel.channel,
                                    &p->gradient_channel,        &p->write_channel.channel};
    static const tg_stage stages[] = {TG_STAGE_SAMPLE,       TG_STAGE_FETCH_FEATURES, TG_STAGE_FETCH_FEATURES,
                                      TG_STAGE_FETCH_MEMORY, TG_STAGE_TRAIN,          TG_STAGE_WRITE_MEMORY};
    for (int i = 0; i < TG_COUNT(channels); i++) {
        result->stage_bytes[stages[i]] += channels[i]->bytes_sent;
        channels[i]->bytes_sent = 0;
    }
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        tg_fetcher *fetcher = &p->feature_planner.fetchers[kind];
        result->cacheable[kind] += fetcher->asked;
        result->cached[kind] += fetcher->found;
        fetcher->asked = fetcher->found = 0;
    }
}

/* The result of the steps that have retired, in which the loss is no longer a sum. */
static tg_pass_result result_so_far(tg_pipeline *p)
{
    take_counts(p, p->result);
    tg_pass_result result = *p->result;
    result.steps = p->done.retired;
    result.loss /= (double)tg_max(1, result.end - p->pass->batches->begin);
    return result;
}

/* A pass whose loss isn't finite is about to fail, and has nothing to keep. */
static tg_status pause_for(tg_pipeline *p, unsigned reasons)
{
    tg_pause_settle(p);
    tg_pause pause = {.reasons = reasons, .so_far = result_so_far(p), .loss_sum = p->result->loss};
    return p->bad_step < 0 ? tg_pause_take(p, &pause) : TG_OK;
}

static tg_status run_steps(tg_pipeline *p)
{
    const tg_pass *pass = p->pass;
    admit_next(p);
    for (int64_t step = 0; step < p->steps; step++) {
        tg_watchdog_set_place(pass->progress->label, pass->first_step + step + 1);
        const unsigned reasons = tg_pause_vote(p, step);
        if (!reasons) admit_next(p);
        run_step(p, step);
        const tg_status status = reasons ? pause_for(p, reasons) : TG_OK;
        if (status) return status;
        if (reasons) admit_next(p);
    }
    const bool cut_short = pass->first_step + p->steps < pass->batches->steps;
    const tg_status status = cut_short && pass->pauses && pass->numbers.training ? pause_for(p, 0) : TG_OK;
    tg_pause_inherit(p, p->steps + pass->staleness);
    p->flushing = true;
    tg_await(p, pass_has_ended, NULL, TG_STAGE_WAIT, "the last steps");
    return status;
}

tg_status tg_pipeline_run(tg_pipeline *p, const tg_pass *pass, tg_pass_result *result)
{
    take_counts(p, &(tg_pass_result){0}); /* those of timing and pre-sampling */
    tg_pass_begin(p, pass, result);
    if (pass->pauses && pass->numbers.training) result->loss = pass->pauses->loss_sum;
    tg_status status = tg_pass_prepare_writes(p);
    if (status) return status;
    tg_pause_begin(p);
    status = run_steps(p);
    tg_backend_drain(p->backend, p->comm);
    tg_pause_end(p);
    tg_stages_enter(p, TG_STAGE_WAIT);

    if (pass->numbers.training) tg_stale_reads_end(&p->planner.stale_reads, p->comm);
    *result = result_so_far(p);
    p->memory_end = result->end;
    if (p->bad_step < 0) return status;
    const int64_t bad_step = pass->first_step + p->bad_step;
    return tg_fail(TG_FAILED,
                   "the loss became NaN or infinite at step %lld, which begins with event %lld; lower "
                   "--lr",
                   (long long)bad_step + 1, (long long)tg_batches_start(pass->batches, bad_step));
}
