/* When each stage of each step may begin. */
#include "train/pipeline/stages.h"

#include <math.h>

#include "base/system.h"

tg_stage tg_stages_enter(tg_pipeline *p, tg_stage stage)
{
    const tg_stage before = p->stage;
    const double now = tg_seconds();
    p->result->stage_seconds[before] += now - p->stage_began;
    tg_trace_thread(p->trace, before, p->done.queued, p->stage_began, now);
    p->stage = stage;
    p->stage_began = now;
    return before;
}

/* ---- Plans ---- */

/* Returns the step of the pass's tg_batches that the queries belong to. */
static int64_t make_queries(const tg_pipeline *p, int64_t batch, tg_queries *queries)
{
    const tg_pass *pass = p->pass;
    const tg_scoring_schedule *scoring = pass->scoring;
    queries->width = scoring ? scoring->width : pass->candidates;
    queries->wants_marks = scoring && scoring->wants_marks;
    queries->wants_baseline = scoring && scoring->wants_baseline;
    queries->now = NULL;
    if (scoring) return scoring->make_queries(scoring->context, batch, queries);
    const int64_t number = pass->first_step + batch;
    tg_local_events_make_queries(p->local, tg_batches_start(pass->batches, number),
                                 tg_batches_end(pass->batches, number), pass->numbers.key, true, queries);
    return number;
}

/* Without the write buffer, each step's write lands by itself, even if it is empty. */
static void find_batch(tg_pipeline *p, tg_slot *slot, int64_t number)
{
    const tg_batches *batches = p->pass->batches;
    const int64_t end = tg_batches_end_step(batches, number);
    slot->plan.batch_first = tg_batches_start(batches, tg_batches_first_step(batches, number));
    slot->plan.batch_end = tg_batches_end(batches, end - 1);
    slot->ends_batch = !p->buffers_writes || (slot->plan.queries.writes && number + 1 == end);
    slot->batch = p->done.batches_built;
    p->done.batches_built += slot->ends_batch;
}

/* A batch's factor, whose logarithm is uniform. */
static double jitter_of(const tg_pass *pass, const tg_plan *plan)
{
    const tg_random_block bits = tg_random(pass->numbers.key, TG_DRAW_JITTER, (uint64_t)plan->batch_first, 0);
    return pow(pass->time_jitter, 2 * tg_random_unit(bits.word[0]) - 1);
}

void tg_stage_build_plan(tg_pipeline *p, int64_t step, int64_t batch)
{
    const tg_pass *pass = p->pass;
    const tg_batches *batches = pass->batches;
    tg_plan *plan = &tg_slot_of(p, step)->plan;
    const int64_t number = make_queries(p, batch, &plan->queries);
    plan->first = tg_batches_start(batches, number);
    plan->end = tg_batches_end(batches, number);
    find_batch(p, tg_slot_of(p, step), number);
    *plan->step = pass->numbers;
    plan->step->event_weight = 1 / (float)((double)tg_max(1, plan->end - plan->first) * p->local->kept_share);
    if (pass->numbers.training) tg_schedule_fill(&pass->schedule, pass->steps_before + batch, plan->step);
    plan->step->first_time =
        batches->times && batches->steps ? batches->times[tg_min(number, batches->steps - 1)] : 0;
    if (pass->time_jitter > 1) plan->step->time_unit *= jitter_of(pass, plan);
    if (plan->queries.now) plan->step->first_time = *plan->queries.now;
    if (step > pass->staleness && !p->buffers_writes)
        tg_similar_planner_see(&p->planner.similar, &tg_slot_of(p, step - 1 - pass->staleness)->plan);
    tg_planner_begin(&p->planner, plan);
}

void tg_stage_plan_features(tg_pipeline *p, int64_t step)
{
    tg_plan *plan = &tg_slot_of(p, step)->plan;
    tg_plan_attach(plan, p->backend->separate ? tg_buffers_of(p, step)->plan_block : plan->block.host);
    tg_feature_planner_begin(&p->feature_planner, plan);
}

/* Whether an earlier step, if there is one, has no more use for its buffers. */
static bool is_over(const tg_pipeline *p, int64_t step)
{
    return step < 0 || (step < p->done.retired && step < p->done.write_stored &&
                        p->backend->reached(p->backend, tg_slot_of(p, step)->stored));
}

static void advance_plans(tg_pipeline *p)
{
    tg_counts *done = &p->done;
    const int64_t step = done->built;
    if (done->build_begun == step && (step >= p->steps || !is_over(p, step - p->slot_count))) return;
    tg_stages_enter(p, TG_STAGE_SAMPLE);
    if (done->build_begun == step) tg_stage_build_plan(p, step, done->build_begun++);
    done->built += tg_planner_poll(&p->planner);
}

/* Steps are planned before they get device buffers, so that the cache can see which rows they will need. */
static void advance_feature_plans(tg_pipeline *p)
{
    tg_counts *done = &p->done;
    const int64_t step = done->planned,
                  horizon = tg_min(p->steps, step + 1 + p->slot_count - p->buffer_count);
    if (done->features_begun == step &&
        (step >= p->steps || done->built < horizon || !is_over(p, step - p->buffer_count)))
        return;
    tg_stages_enter(p, TG_STAGE_FETCH_FEATURES);
    if (done->features_begun == step) {
        while (done->announced < horizon)
            tg_feature_planner_announce(&p->feature_planner, &tg_slot_of(p, done->announced++)->plan);
        tg_stage_plan_features(p, done->features_begun++);
    }
    done->planned += tg_feature_planner_poll(&p->feature_planner);
}

/* ---- Memory ---- */

void tg_stage_fetch_memory(tg_pipeline *p, int64_t step)
{
    const tg_plan *plan = &tg_slot_of(p, step)->plan;
    tg_undo_log_note_reads(p->pass->undo_log, &plan->nodes);
    tg_transfer_fetch(&tg_inputs_of(p, step)->of[TG_INPUT_MEMORY], &p->shard->memory, &plan->nodes);
    tg_transfer_fetch(&tg_inputs_of(p, step)->of[TG_INPUT_SIMILAR], &p->shard->memory, &plan->similar);
}

void tg_stage_deliver(tg_pipeline *p, int64_t step)
{
    tg_backend_order(p->backend, TG_QUEUE_MOVE, TG_QUEUE_STEP);
    tg_transfer_deliver(&tg_buffers_of(p, step)->write, &tg_slot_of(p, step)->plan.writes);
}

static void store(tg_pipeline *p, int64_t step)
{
    tg_slot *slot = tg_slot_of(p, step);
    const tg_step_buffers *buffers = tg_buffers_of(p, step);
    const tg_plan *plan = &slot->plan;
    tg_undo_log_note_writes(p->pass->undo_log, &plan->writes);
    if (!p->buffers_writes) {
        tg_transfer_store(&buffers->write, &p->shard->memory);
        p->done.batches_landed++;
    } else if (plan->queries.writes) {
        tg_batch_writes_add(tg_pass_open_batch(p, slot->batch, plan->batch_end - plan->batch_first),
                            &buffers->write, buffers->buffer_index);
    }
    p->done.batches_stored += slot->ends_batch;
    slot->stored = p->backend->mark(p->backend, TG_QUEUE_MOVE);
    tg_trace_transfer(p->trace, TG_STAGE_WRITE_MEMORY, step, buffers->write.began, buffers->write.ended);
}

/* A fetch begins once the step before is in hand and the last batch that it may see has landed. */
static bool may_fetch(const tg_pipeline *p)
{
    const int64_t step = p->done.memory_asked;
    return step < p->done.admitted &&
           p->done.batches_landed == tg_max(0, tg_slot_of(p, step)->batch - p->pass->staleness);
}

/* A batch's writes are held back until every fetch that must not see them has begun. */
static bool next_batch_is_due(const tg_pipeline *p)
{
    return p->flushing || p->done.batches_landed < p->done.batches_asked - p->pass->staleness;
}

static bool may_store(const tg_pipeline *p)
{
    const tg_counts *done = &p->done;
    return done->write_stored < done->write_sent && (p->buffers_writes || next_batch_is_due(p)) &&
           tg_transfer_poll(&tg_buffers_of(p, done->write_stored)->write);
}

static void advance_memory(tg_pipeline *p)
{
    tg_counts *done = &p->done;
    for (int64_t step = done->write_stored; step < done->write_sent; step++)
        tg_transfer_poll(&tg_buffers_of(p, step)->write);
    for (;;) {
        if (may_fetch(p)) {
            tg_stages_enter(p, TG_STAGE_FETCH_MEMORY);
            done->batches_asked += tg_slot_of(p, done->memory_asked)->ends_batch;
            tg_stage_fetch_memory(p, done->memory_asked++);
        } else if (done->batches_landed < done->batches_stored && next_batch_is_due(p)) {
            tg_stages_enter(p, TG_STAGE_WRITE_MEMORY);
            tg_batch_writes_land(tg_write_buffer_of(&p->write_buffer, done->batches_landed++),
                                 &p->shard->memory, p->backend);
        } else if (may_store(p)) {
            tg_stages_enter(p, TG_STAGE_WRITE_MEMORY);
            store(p, done->write_stored++);
        } else {
            return;
        }
    }
}

void tg_stages_send_write(tg_pipeline *p)
{
    const tg_stage before = tg_stages_enter(p, TG_STAGE_WRITE_MEMORY);
    tg_stage_deliver(p, p->done.write_sent++);
    advance_memory(p);
    tg_stages_enter(p, before);
}

/* ---- Features ---- */

void tg_stage_fetch_features(tg_pipeline *p, int64_t step)
{
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++)
        tg_fetcher_fetch(&p->feature_planner.fetchers[kind], &tg_slot_of(p, step)->plan.fetches[kind],
                         &tg_inputs_of(p, step)->of[kind]);
}

void tg_stages_admit(tg_pipeline *p)
{
    const tg_stage before = tg_stages_enter(p, TG_STAGE_FETCH_FEATURES);
    /* The step that last read these inputs is the latest on the queue. */
    tg_backend_order(p->backend, TG_QUEUE_MOVE, TG_QUEUE_STEP);
    tg_stage_fetch_features(p, p->done.admitted++);
    advance_memory(p);
    tg_stages_enter(p, before);
}

/* ---- Results ---- */

/* Every rank sees the same loss, but not at the same moment. None can have begun a plan a whole ring of slots
 * further on, so that is where they all stop. */
static void take_loss(tg_pipeline *p, int64_t step, const tg_plan *plan)
{
    const float loss = *tg_buffers_of(p, step)->loss;
    p->result->loss += loss * (double)(plan->end - plan->first);
    if (tg_is_logged(p, step))
        tg_monitor_note(p->pass->monitor, p->pass->steps_before + step + 1, loss, plan->step->rate);
    if (isfinite(loss) || p->bad_step >= 0) return;
    p->bad_step = step;
    p->steps = tg_min(p->steps, step + p->slot_count);
}

static void retire(tg_pipeline *p)
{
    for (; p->done.retired < p->done.queued; p->done.retired++) {
        const tg_slot *slot = tg_slot_of(p, p->done.retired);
        if (!p->backend->reached(p->backend, slot->computed)) return;
        tg_backend_check(p->backend, p->comm);
        if (p->pass->numbers.training)
            take_loss(p, p->done.retired, &slot->plan);
        else
            p->pass->scoring->take(p->pass->scoring->context, p->done.retired, &slot->plan.queries,
                                   tg_buffers_of(p, p->done.retired)->outputs.host);
        p->result->end = slot->plan.end;
        const tg_progress *progress = p->pass->progress;
        tg_progress_show(progress, p->pass->scoring
                                       ? progress->total * ((double)(p->done.retired + 1) / (double)p->steps)
                                       : (double)(slot->plan.end - p->pass->batches->begin));
    }
}

void tg_stages_poll(tg_pipeline *p)
{
    const tg_stage before = p->stage;
    advance_memory(p);
    for (int i = 0; i < TG_COUNT(p->inputs); i++)
        for (int input = 0; input < TG_INPUTS; input++) tg_transfer_poll(&p->inputs[i].of[input]);
    retire(p);
    advance_plans(p);
    advance_feature_plans(p);
    if (p->stage != before) tg_stages_enter(p, before);
    tg_backend_check(p->backend, p->comm);
}
