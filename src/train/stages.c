#include "train/stages.h"

#include <math.h>

#include "base/system.h"
#include "nn/scalar.h"

tg_stage tg_stages_enter(tg_pipeline *p, tg_stage stage)
{
    const tg_stage before = p->stage;
    const double now = tg_seconds();
    p->result->stage_seconds[before] += now - p->stage_began;
    p->stage = stage;
    p->stage_began = now;
    return before;
}

/* ---- Sampling ---- */

static tg_event start_of(const tg_pass *pass, int64_t step)
{
    return tg_min(pass->begin + step * pass->batch_size, pass->end);
}

static void begin_plan(tg_pipeline *p, int64_t step)
{
    const tg_pass *pass = p->pass;
    const tg_event first = start_of(pass, step), end = start_of(pass, step + 1);
    const double taken = (double)(pass->steps_before + step + 1);
    tg_plan *plan = &tg_slot_of(p, step)->plan;
    *plan->step = (tg_step){.clock = pass->clock,
                            .key = pass->key,
                            .training = pass->training,
                            .event_weight = 1 / (float)(end - first),
                            .rate = pass->rate,
                            .first_correction = (float)(1 - pow(TG_ADAM_FIRST_DECAY, taken)),
                            .second_correction = (float)(1 - pow(TG_ADAM_SECOND_DECAY, taken))};
    tg_planner_begin(&p->planner, plan, first, end);
}

static bool slot_is_free(const tg_pipeline *p, int64_t step)
{
    const int64_t tenant = step - p->slot_count;
    return tenant < 0 || (tenant < p->done.retired && tenant < p->done.write_stored &&
                          p->backend->reached(p->backend, tg_slot_of(p, step)->stored));
}

static void advance_plans(tg_pipeline *p)
{
    tg_counts *done = &p->done;
    if (done->plan_begun == done->planned) {
        if (done->planned >= p->steps || !slot_is_free(p, done->planned)) return;
        tg_stages_enter(p, TG_STAGE_SAMPLE);
        begin_plan(p, done->plan_begun++);
    }
    tg_stages_enter(p, TG_STAGE_SAMPLE);
    done->planned += tg_planner_poll(&p->planner);
}

/* ---- Memory ---- */

/* A fetch begins as soon as the last write that it may see has landed, and the next write is held back until
 * then. */
static bool may_fetch(const tg_pipeline *p)
{
    const int64_t step = p->done.memory_asked;
    return step < p->done.admitted && p->done.write_stored == tg_max(0, step - p->pass->staleness);
}

static bool may_store(const tg_pipeline *p)
{
    const tg_counts *done = &p->done;
    const bool unseen =
        done->memory_asked == p->steps || done->write_stored < done->memory_asked - p->pass->staleness;
    return done->write_stored < done->write_sent && unseen &&
           tg_transfer_poll(tg_write_of(p, done->write_stored));
}

static void advance_memory(tg_pipeline *p)
{
    tg_counts *done = &p->done;
    for (int64_t step = done->write_stored; step < done->write_sent; step++)
        tg_transfer_poll(tg_write_of(p, step));
    for (;;) {
        if (may_fetch(p)) {
            const int64_t step = done->memory_asked++;
            tg_stages_enter(p, TG_STAGE_FETCH_MEMORY);
            tg_transfer_fetch(&tg_inputs_of(p, step)->memory, &p->shard->memory,
                              &tg_slot_of(p, step)->plan.nodes);
        } else if (may_store(p)) {
            const int64_t step = done->write_stored++;
            tg_stages_enter(p, TG_STAGE_WRITE_MEMORY);
            tg_transfer_store(tg_write_of(p, step), &p->shard->memory);
            tg_slot_of(p, step)->stored = p->backend->mark(p->backend, TG_QUEUE_STEP);
        } else {
            return;
        }
    }
}

void tg_stages_send_write(tg_pipeline *p)
{
    const tg_stage before = tg_stages_enter(p, TG_STAGE_WRITE_MEMORY);
    const int64_t step = p->done.write_sent++;
    tg_transfer_deliver(tg_write_of(p, step), &tg_slot_of(p, step)->plan.writes);
    advance_memory(p);
    tg_stages_enter(p, before);
}

/* ---- Features ---- */

void tg_stages_admit(tg_pipeline *p)
{
    const tg_stage before = tg_stages_enter(p, TG_STAGE_FETCH_FEATURES);
    const int64_t step = p->done.admitted++;
    const tg_plan *plan = &tg_slot_of(p, step)->plan;
    tg_inputs *inputs = tg_inputs_of(p, step);
    tg_transfer_fetch(&inputs->edge_features, &p->shard->edge_features, &plan->featured);
    tg_transfer_fetch(&inputs->node_features, &p->shard->node_features, &plan->nodes);
    advance_memory(p);
    tg_stages_enter(p, before);
}

/* ---- Results ---- */

/* Every rank sees the same loss, but not at the same moment. None can have begun a plan a whole ring of slots
 * further on, so that is where they all stop. */
static void take_loss(tg_pipeline *p, int64_t step, const tg_slot *slot)
{
    p->result->loss += *slot->loss * (double)(slot->plan.end - slot->plan.first);
    if (isfinite(*slot->loss) || p->bad_step >= 0) return;
    p->bad_step = step;
    p->steps = tg_min(p->steps, step + p->slot_count);
}

static void take_logits(const tg_pipeline *p, const tg_slot *slot)
{
    const tg_dealing dealing = p->planner.from.stream->dealing;
    const int64_t earlier =
        tg_dealt_before(dealing, slot->plan.first) - tg_dealt_before(dealing, p->pass->begin);
    memcpy(p->pass->logits + TG_CANDIDATES * earlier, slot->logits.host,
           (size_t)slot->plan.rows[TG_DIM_CANDIDATES] * sizeof(float));
}

static void retire(tg_pipeline *p)
{
    for (; p->done.retired < p->done.queued; p->done.retired++) {
        const tg_slot *slot = tg_slot_of(p, p->done.retired);
        if (!p->backend->reached(p->backend, slot->computed)) return;
        tg_backend_check(p->backend, p->comm);
        if (p->pass->training)
            take_loss(p, p->done.retired, slot);
        else
            take_logits(p, slot);
        p->result->end = slot->plan.end;
        tg_progress_show(p->pass->progress, slot->plan.end - p->pass->begin);
    }
}

void tg_stages_poll(tg_pipeline *p)
{
    const tg_stage before = p->stage;
    advance_memory(p);
    for (tg_inputs *inputs = p->inputs; inputs < p->inputs + TG_COUNT(p->inputs); inputs++) {
        tg_transfer_poll(&inputs->memory);
        tg_transfer_poll(&inputs->edge_features);
        tg_transfer_poll(&inputs->node_features);
    }
    retire(p);
    advance_plans(p);
    tg_stages_enter(p, before);
    tg_backend_check(p->backend, p->comm);
}
