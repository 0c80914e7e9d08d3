#include "train/stages.h"

#include <assert.h>
#include <stdlib.h>

#include "base/system.h"

/* Slots beyond the staleness: the step in hand, the next one, and two that the host may be ahead of a device.
 */
enum { SPARE_SLOTS = 4 };

static void create_buffers(tg_pipeline *p, const tg_model_settings *model, int memory_width,
                           tg_workspace *workspace)
{
    const tg_capacity *capacity = &p->planner.capacity;
    const tg_row *rows = capacity->rows;
    for (tg_slot *slot = p->slots; slot < p->slots + p->slot_count; slot++) {
        tg_plan_create(&slot->plan, capacity, &p->plan_channel, workspace);
        slot->logits = tg_workspace_mirror(workspace, rows[TG_DIM_CANDIDATES], sizeof(float));
        slot->loss = tg_arena_take(&workspace->pinned, 1, sizeof(float));
    }
    for (tg_inputs *in = p->inputs; in < p->inputs + TG_COUNT(p->inputs); in++) {
        tg_transfer_create(&in->edge_features, &p->feature_lane, model->edge_dim, rows[TG_DIM_FEATURED],
                           workspace);
        tg_transfer_create(&in->node_features, &p->feature_lane, model->node_dim, rows[TG_DIM_NODES],
                           workspace);
        tg_transfer_create(&in->memory, &p->read_lane, memory_width, rows[TG_DIM_NODES], workspace);
    }
    for (int i = 0; i < p->write_count; i++)
        tg_transfer_create(&p->writes[i], &p->write_lane, memory_width, rows[TG_DIM_WRITES], workspace);
}

static void bind(tg_pipeline *p, int64_t step, const tg_row *rows)
{
    const tg_slot *slot = tg_slot_of(p, step);
    const tg_inputs *inputs = tg_inputs_of(p, step);
    void *ports[TG_PORTS] = {[TG_PORT_NODE_FEATURES] = inputs->node_features.mine.device,
                             [TG_PORT_EDGE_FEATURES] = inputs->edge_features.mine.device,
                             [TG_PORT_MEMORY] = inputs->memory.mine.device,
                             [TG_PORT_WRITES] = tg_write_of(p, step)->mine.device,
                             [TG_PORT_LOGITS] = slot->logits.device};
    tg_plan_ports(&slot->plan, ports);
    tg_program_bind(p->program, rows, ports);
}

static tg_channel *channel_of(tg_pipeline *p, int i)
{
    tg_channel *all[] = {&p->plan_channel,      &p->gradient_channel,   &p->feature_lane.channel,
                         &p->read_lane.channel, &p->write_lane.channel, NULL};
    return all[i];
}

tg_status tg_pipeline_create(tg_pipeline **pipeline, const tg_plan_sources *from, const tg_capacity *capacity,
                             int staleness, int memory_width, tg_program *program, tg_workspace *workspace,
                             const tg_comm *comm)
{
    tg_backend *backend = workspace->backend;
    tg_pipeline *p = *pipeline = malloc(sizeof *p);
    if (!p) tg_comm_abort(comm, tg_fail(TG_FAILED, "out of memory"));
    *p = (tg_pipeline){.comm = comm, .backend = backend, .program = program, .shard = from->shard};
    p->feature_lane.backend = p->read_lane.backend = p->write_lane.backend = backend;
    for (int i = 0; channel_of(p, i); i++) tg_channel_create(channel_of(p, i), comm);

    /* Rings that turn together, and evenly, show a replaying backend the fewest sets of addresses. */
    p->slot_count = (int)tg_round_up(staleness + SPARE_SLOTS, 2);
    p->write_count = staleness < 2 ? 2 : p->slot_count;
    p->slots = tg_arena_take(&workspace->host, p->slot_count, sizeof *p->slots);
    p->writes = tg_arena_take(&workspace->host, p->write_count, sizeof *p->writes);
    tg_planner_create(&p->planner, from, capacity, program, &p->plan_channel, workspace);
    if (p->slots && p->writes) create_buffers(p, from->model, memory_width, workspace);
    const tg_status status = tg_workspace_status(workspace, "a step (lower --batch-size, --fanout or --dim)");
    if (status) return status;

    int count = 0;
    bind(p, 0, capacity->rows);
    const tg_op *ops = tg_program_ops(program, 0, TG_PHASES - 1, &count);
    return backend->prepare(backend, ops, count);
}

void tg_pipeline_destroy(tg_pipeline *pipeline)
{
    for (int i = 0; pipeline && channel_of(pipeline, i); i++) tg_channel_destroy(channel_of(pipeline, i));
    free(pipeline);
}

/* ---- Waiting ---- */

typedef bool condition(tg_pipeline *p, void *subject);

static void await(tg_pipeline *p, condition *holds, void *subject, const char *what)
{
    if (holds(p, subject)) return;
    const tg_stage before = tg_stages_enter(p, TG_STAGE_WAIT);
    const double since = tg_seconds();
    for (tg_stages_poll(p); !holds(p, subject); tg_stages_poll(p)) tg_comm_idle(p->comm, since, what);
    tg_stages_enter(p, before);
}

static bool next_is_planned(tg_pipeline *p, void *unused)
{
    (void)unused;
    return p->done.planned > p->done.admitted || p->done.admitted == p->steps;
}

static bool inputs_are_here(tg_pipeline *p, void *subject)
{
    tg_inputs *inputs = subject;
    return p->done.memory_asked > p->done.queued && tg_transfer_poll(&inputs->memory) &&
           tg_transfer_poll(&inputs->edge_features) && tg_transfer_poll(&inputs->node_features);
}

static bool fence_is_reached(tg_pipeline *p, void *fence)
{
    return p->backend->reached(p->backend, *(const tg_fence *)fence);
}

static bool shipment_has_ended(tg_pipeline *p, void *shipment)
{
    (void)p;
    return tg_shipment_poll(shipment);
}

static bool pass_has_ended(tg_pipeline *p, void *unused)
{
    (void)unused;
    return p->done.retired == p->steps && p->done.write_stored == p->steps;
}

/* ---- A step ---- */

static void admit_next(tg_pipeline *p)
{
    await(p, next_is_planned, NULL, "the next step's neighbours");
    if (p->done.admitted < p->steps) tg_stages_admit(p);
}

/* Where this thread does the computing, it stops after each op to drive MPI. */
static void compute(tg_pipeline *p, tg_phase first, tg_phase last)
{
    int count = 0;
    const tg_op *ops = tg_program_ops(p->program, first, last, &count);
    const int stride = p->backend->separate || p->comm->size == 1 ? count : 1;
    for (int i = 0; i < count; i += stride) {
        if (i) tg_stages_poll(p);
        p->backend->replay(p->backend, ops + i, stride);
    }
}

/* The loss follows the gradients, and is summed with them. */
static void sum_gradients(tg_pipeline *p)
{
    tg_backend *backend = p->backend;
    const tg_mirror gradients = p->program->gradients;
    const int64_t count = p->program->trained_count + 1, chunk = tg_chunk_rows(sizeof(float));
    if (backend->sum) {
        backend->sum(backend, gradients.device, count);
        p->gradient_channel.bytes_sent += count * (int64_t)sizeof(float);
        return;
    }
    tg_mirror_download(backend, TG_QUEUE_STEP, gradients, 0, (size_t)count * sizeof(float));
    tg_fence on_host = backend->mark(backend, TG_QUEUE_STEP);
    await(p, fence_is_reached, &on_host, "the GPU");
    for (int64_t first = 0; first < count; first += chunk) {
        tg_shipment shipment = {0};
        tg_shipment_begin_sum(&shipment, &p->gradient_channel, (float *)gradients.host + first,
                              (int)tg_min(chunk, count - first));
        await(p, shipment_has_ended, &shipment, "the other ranks' gradients");
    }
    tg_mirror_upload(backend, TG_QUEUE_STEP, gradients, 0, (size_t)count * sizeof(float));
}

static void learn(tg_pipeline *p, const tg_slot *slot)
{
    if (p->comm->size == 1) {
        compute(p, TG_PHASE_SCORE, TG_PHASE_OPTIMIZE);
    } else {
        compute(p, TG_PHASE_SCORE, TG_PHASE_BACKWARD);
        sum_gradients(p);
        compute(p, TG_PHASE_OPTIMIZE, TG_PHASE_OPTIMIZE);
    }
    const float *loss = (const float *)p->program->gradients.device + p->program->trained_count;
    p->backend->copy(p->backend, TG_QUEUE_STEP, slot->loss, loss, sizeof *loss);
}

static void score(tg_pipeline *p, const tg_slot *slot)
{
    compute(p, TG_PHASE_SCORE, TG_PHASE_SCORE);
    tg_mirror_download(p->backend, TG_QUEUE_STEP, slot->logits, 0,
                       (size_t)slot->plan.rows[TG_DIM_CANDIDATES] * sizeof(float));
}

static void run_step(tg_pipeline *p, int64_t step)
{
    tg_slot *slot = tg_slot_of(p, step);
    admit_next(p);
    await(p, inputs_are_here, tg_inputs_of(p, step), "a step's features and memory");
    bind(p, step, slot->plan.padded);

    compute(p, TG_PHASE_UPDATE, TG_PHASE_UPDATE);
    tg_stages_send_write(p);
    if (p->pass->training)
        learn(p, slot);
    else
        score(p, slot);

    slot->computed = p->backend->mark(p->backend, TG_QUEUE_STEP);
    p->done.queued++;
    tg_stages_poll(p);
}

static int64_t bytes_sent(tg_pipeline *p)
{
    int64_t bytes = 0;
    for (int i = 0; channel_of(p, i); i++) bytes += channel_of(p, i)->bytes_sent;
    return bytes;
}

tg_status tg_pipeline_run(tg_pipeline *p, const tg_pass *pass, tg_pass_result *result)
{
    assert(pass->staleness < p->write_count && pass->staleness + SPARE_SLOTS <= p->slot_count);
    *result = (tg_pass_result){.end = pass->begin, .bytes_sent = -bytes_sent(p)};
    p->pass = pass;
    p->result = result;
    p->steps = tg_min(pass->max_steps, tg_ceil_div(pass->end - pass->begin, pass->batch_size));
    p->done = (tg_counts){0};
    p->bad_step = -1;
    p->stage = TG_STAGE_TRAIN;
    p->stage_began = tg_seconds();

    admit_next(p);
    for (int64_t step = 0; step < p->steps; step++) run_step(p, step);
    await(p, pass_has_ended, NULL, "the last steps");
    tg_stages_enter(p, TG_STAGE_WAIT);
    tg_backend_drain(p->backend, p->comm);
    tg_stages_enter(p, TG_STAGE_WAIT);

    result->steps = p->steps;
    result->loss /= (double)tg_max(1, result->end - pass->begin);
    result->bytes_sent += bytes_sent(p);
    if (p->bad_step < 0) return TG_OK;
    return tg_fail(TG_FAILED,
                   "the loss became NaN or infinite at step %lld, which begins with event %lld; lower "
                   "--lr, or scale the features down",
                   (long long)p->bad_step + 1, (long long)(pass->begin + p->bad_step * pass->batch_size));
}
