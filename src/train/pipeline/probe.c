/* Passes that measure and don't train: pre-sampling for a static cache, and timing the stages. */
#include "train/pipeline/stages.h"

#include <stdlib.h>

#include "base/system.h"

/* The first steps are slow while buffers are touched and graphs captured. */
enum { WARM_STEPS = 3, TIMED_STEPS = TG_MEASURED_STEPS - WARM_STEPS };

static bool is_built(tg_pipeline *p, void *unused)
{
    (void)unused;
    return tg_planner_poll(&p->planner);
}

static bool has_feature_plan(tg_pipeline *p, void *unused)
{
    (void)unused;
    return tg_feature_planner_poll(&p->feature_planner);
}

static bool is_delivered(tg_pipeline *p, void *write)
{
    (void)p;
    return tg_transfer_poll(write);
}

/* Begins a pass in which polling starts nothing, and returns how many steps it has. */
static int64_t begin_by_hand(tg_pipeline *p, const tg_pass *pass, tg_pass_result *result)
{
    tg_pass_begin(p, pass, result);
    tg_pipeline_forget_memory(p); /* these steps' writes are not those of the next pass */
    const int64_t steps = p->steps;
    p->steps = 0;
    return steps;
}

void tg_pipeline_presample(tg_pipeline *p, const tg_pass *pass, tg_cache counter[TG_FEATURE_KINDS])
{
    tg_pass_result result;
    const int64_t steps = begin_by_hand(p, pass, &result);
    for (int64_t step = 0; step < steps; step++) {
        tg_stage_build_plan(p, step, step);
        tg_await(p, is_built, NULL, TG_STAGE_SAMPLE, "a rehearsed step's plan");
        for (int kind = 0; counter && kind < TG_FEATURE_KINDS; kind++)
            if (counter[kind].slots)
                tg_fetcher_count(&p->feature_planner.fetchers[kind], &tg_slot_of(p, step)->plan.fetches[kind],
                                 &counter[kind]);
    }
    tg_stale_reads_end(&p->planner.stale_reads, p->comm);
    p->result = NULL;
}

/* Ends one stage on this rank and begins the next on all. Returns how long the slowest took. */
static double lap(tg_pipeline *p, double *began)
{
    tg_backend_drain(p->backend, p->comm);
    const double seconds = tg_comm_max(p->comm, tg_seconds() - *began);
    *began = tg_seconds();
    return seconds;
}

static tg_stage_times time_step(tg_pipeline *p, int64_t batch)
{
    static const char what[] = "a measured step";
    tg_stage_times times = {0};
    tg_inputs *inputs = tg_inputs_of(p, 0);
    tg_transfer *write = &tg_buffers_of(p, 0)->write;
    double began = tg_seconds();

    tg_stage_build_plan(p, 0, batch);
    tg_await(p, is_built, NULL, TG_STAGE_WAIT, what);
    times.seconds[TG_STAGE_SAMPLE] = lap(p, &began);

    tg_feature_planner_announce(&p->feature_planner, &tg_slot_of(p, 0)->plan);
    tg_stage_plan_features(p, 0);
    tg_await(p, has_feature_plan, NULL, TG_STAGE_WAIT, what);
    tg_stage_fetch_features(p, 0);
    tg_await(p, tg_features_are_here, inputs, TG_STAGE_WAIT, what);
    times.seconds[TG_STAGE_FETCH_FEATURES] = lap(p, &began);

    tg_stage_fetch_memory(p, 0);
    tg_await(p, tg_memory_is_here, inputs, TG_STAGE_WAIT, what);
    times.seconds[TG_STAGE_FETCH_MEMORY] = lap(p, &began);

    tg_step_update(p, 0);
    const double update = lap(p, &began);

    tg_stage_deliver(p, 0);
    tg_await(p, is_delivered, write, TG_STAGE_WAIT, what);
    tg_transfer_store(write, &p->shard->memory);
    times.seconds[TG_STAGE_WRITE_MEMORY] = lap(p, &began);

    tg_step_learn(p, 0);
    times.seconds[TG_STAGE_TRAIN] = update + lap(p, &began);
    times.update_share = update / times.seconds[TG_STAGE_TRAIN];
    return times;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double values[TIMED_STEPS])
{
    qsort(values, TIMED_STEPS, sizeof *values, ascending);
    return values[TIMED_STEPS / 2];
}

tg_stage_times tg_pipeline_measure(tg_pipeline *p, const tg_pass *pass)
{
    tg_pass_result result;
    const int64_t steps = begin_by_hand(p, pass, &result);
    tg_stage_times all[WARM_STEPS + TIMED_STEPS], typical;
    for (int i = 0; i < TG_COUNT(all); i++) all[i] = time_step(p, i % steps);

    double values[TIMED_STEPS];
    for (int stage = 0; stage < TG_COUNT(typical.seconds); stage++) {
        for (int i = 0; i < TIMED_STEPS; i++) values[i] = all[WARM_STEPS + i].seconds[stage];
        typical.seconds[stage] = median(values);
    }
    for (int i = 0; i < TIMED_STEPS; i++) values[i] = all[WARM_STEPS + i].update_share;
    typical.update_share = median(values);
    p->result = NULL;
    return typical;
}
