/* Runs the steps of a pass, with the stages of different steps overlapping:
 *
 *     sample -> fetch features -> fetch memory -> update -+-> score, backward -> sum gradients -> optimize
 *     (runs ahead)                                        +-> write memory
 *
 * With staleness k, step i reads a memory with exactly the writes of the steps up to i - 1 - k. */
#pragma once

#include "io/results.h"
#include "train/planner.h"
#include "train/progress.h"

typedef struct {
    tg_event begin, end;
    int64_t batch_size;
    int64_t max_steps; /* stops early after this many */
    tg_clock clock;
    uint64_t key; /* of its random draws */
    tg_progress *progress;

    bool training;
    int staleness;
    float rate;
    int64_t steps_before; /* that the optimizer has taken */

    float *logits; /* when scoring: receives those of this rank's events */
} tg_pass;

typedef struct {
    int64_t steps;
    tg_event end; /* of the events that it got through */
    double loss;  /* the mean over them */
    double stage_seconds[TG_STAGES];
    int64_t bytes_sent;
} tg_pass_result;

typedef struct tg_pipeline tg_pipeline;

/* Collective. For passes of up to that `staleness`. The arguments are borrowed, and `from` only has to be
 * loaded by the first pass. Destroy `*pipeline` whatever the status, on which the ranks don't agree. */
tg_status tg_pipeline_create(tg_pipeline **pipeline, const tg_plan_sources *from, const tg_capacity *capacity,
                             int staleness, int memory_width, tg_program *program, tg_workspace *workspace,
                             const tg_comm *comm);

/* Collective. Accepts NULL. */
void tg_pipeline_destroy(tg_pipeline *pipeline);

/* Collective. Returns with every write landed and the device idle. Fails, on all ranks alike, if the loss
 * stops being finite. */
tg_status tg_pipeline_run(tg_pipeline *pipeline, const tg_pass *pass, tg_pass_result *result);
