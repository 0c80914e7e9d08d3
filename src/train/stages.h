/* The inside of the pipeline: its buffers, how far each stage has come, and what moves the stages on.
 *
 * One thread drives it all, by polling between ops and in every wait. Timing decides when a transfer
 * completes, never what it carries: each begins by a rule on the step counts below. */
#pragma once

#include "train/pipeline.h"

/* What a step keeps from the start of its plan until its results are in and its write has landed. */
typedef struct {
    tg_plan plan;
    tg_mirror logits;
    float *loss;       /* pinned */
    tg_fence computed; /* after its results reach the host */
    tg_fence stored;   /* after its write lands */
} tg_slot;

/* What a step reads. The next step's arrives while one step's is in use. */
typedef struct {
    tg_transfer edge_features, node_features, memory;
} tg_inputs;

/* How many steps of the pass have got past each point. */
typedef struct {
    int64_t plan_begun, planned;
    int64_t admitted;     /* their features are on the way, and their memory may follow */
    int64_t memory_asked; /* their fetch of memory has begun */
    int64_t write_sent, write_stored;
    int64_t queued;  /* all their work is on the backend's queue */
    int64_t retired; /* their results are in */
} tg_counts;

struct tg_pipeline {
    const tg_comm *comm;
    tg_backend *backend;
    tg_program *program;
    const tg_shard *shard;
    tg_planner planner;
    tg_channel plan_channel, gradient_channel;
    tg_lane feature_lane, read_lane, write_lane;

    tg_slot *slots; /* each a ring, by step */
    tg_inputs inputs[2];
    tg_transfer *writes;
    int slot_count, write_count;

    const tg_pass *pass;
    tg_pass_result *result;
    int64_t steps;
    tg_counts done;
    int64_t bad_step; /* the first whose loss wasn't finite, or -1 */
    tg_stage stage;   /* what the thread is busy with */
    double stage_began;
};

static inline tg_slot *tg_slot_of(const tg_pipeline *pipeline, int64_t step)
{
    return &pipeline->slots[step % pipeline->slot_count];
}

static inline tg_inputs *tg_inputs_of(tg_pipeline *pipeline, int64_t step)
{
    return &pipeline->inputs[step % TG_COUNT(pipeline->inputs)];
}

static inline tg_transfer *tg_write_of(const tg_pipeline *pipeline, int64_t step)
{
    return &pipeline->writes[step % pipeline->write_count];
}

/* Charges the time from now on to `stage`, and returns the one that it was charged to. */
tg_stage tg_stages_enter(tg_pipeline *pipeline, tg_stage stage);

/* Moves every stage on as far as it can go without waiting. */
void tg_stages_poll(tg_pipeline *pipeline);

/* Collective. Begins the next step's fetch of features, and allows that of its memory. It must be planned. */
void tg_stages_admit(tg_pipeline *pipeline);

/* Collective. Begins the next write, which the queue has been told to compute. */
void tg_stages_send_write(tg_pipeline *pipeline);
