/* Runs the steps of a pass, with the stages of different steps overlapping:
 *
 *     sample -> fetch features -> fetch memory -> update -+-> score, backward -> sum gradients -> optimize
 *     (runs ahead)                                        +-> write memory
 *
 * With staleness k, the steps of batch i read a memory with exactly the writes of the batches up to i - 1 -
 * k. Everything here is collective. */
#pragma once

#include "base/progress.h"
#include "nn/cost.h"
#include "store/undo_log.h"
#include "train/batches.h"
#include "train/local_events.h"
#include "train/optimizing.h"
#include "train/pipeline/monitor.h"
#include "train/pipeline/trace.h"
#include "train/plan/planner.h"

typedef struct {
    const tg_batches *batches;
    int64_t first_step, max_steps; /* the part of them to run */
    tg_step numbers;               /* those that are the same in every step */
    int staleness;
    int64_t steps_before; /* that the optimizer has taken */
    tg_schedule schedule; /* when training */
    int candidates;       /* of an event, when training */
    double time_jitter;   /* when training: the most by which a batch's spans are stretched or shrunk */
    const tg_scoring_schedule *scoring; /* when scoring */
    const tg_progress *progress;
    tg_monitor *monitor;      /* when training, or NULL */
    struct tg_pauses *pauses; /* or NULL */
    tg_undo_log *undo_log;    /* likewise */
} tg_pass;

/* What a pass did on this rank. */
typedef struct {
    int64_t steps;
    tg_event end; /* of the events that it got through */
    double loss;  /* the mean over them, on all ranks */
    double stage_seconds[TG_STAGES];
    int64_t stage_bytes[TG_STAGES];
    int64_t cacheable[TG_FEATURE_KINDS], cached[TG_FEATURE_KINDS]; /* rows */
    tg_flops flops;
} tg_pass_result;

typedef struct {
    tg_plan_sources from;
    const tg_local_events *local;
    const tg_scaler *scalers; /* by tg_feature_kind */
    tg_memory_shape memory;
    int max_staleness;
    bool features_on_disk;
    tg_cache_policy cache;
    tg_trace *trace;
} tg_pipeline_settings;

typedef struct tg_pipeline tg_pipeline;

/* The arguments are borrowed. Destroy `*pipeline` whatever the status, on which the ranks don't agree. */
tg_status tg_pipeline_create(tg_pipeline **pipeline, const tg_pipeline_settings *settings,
                             tg_program *program, tg_workspace *workspace, const tg_comm *comm);
void tg_pipeline_destroy(tg_pipeline *pipeline); /* accepts NULL */

tg_fetcher *tg_pipeline_fetcher(tg_pipeline *pipeline, tg_feature_kind kind);

/* The counts of stale reads in the latest training pass, which may have been only pre-sampled. */
const tg_stale_reads *tg_pipeline_stale_reads(const tg_pipeline *pipeline);

/* Returns with every write landed and the device idle. Fails, on all ranks alike, if the loss stops being
 * finite. */
tg_status tg_pipeline_run(tg_pipeline *pipeline, const tg_pass *pass, tg_pass_result *result);

/* For when the memory has been cleared or loaded: what earlier passes saw of it no longer holds. */
void tg_pipeline_forget_memory(tg_pipeline *pipeline);

/* Only builds the pass's plans, and counts the features that they need in each counter that has slots. */
void tg_pipeline_presample(tg_pipeline *pipeline, const tg_pass *pass, tg_cache counter[TG_FEATURE_KINDS]);

/* How long each stage of a step takes on the slowest rank, when it has the machine to itself. */
typedef struct {
    double seconds[TG_STAGE_WAIT_MEMORY];
    double update_share; /* of training: what is done before the write can leave */
} tg_stage_times;

enum { TG_MEASURED_STEPS = 8 };

/* Trains on that many of the pass's steps, stage by stage, which spoils weights, optimizer and memory. */
tg_stage_times tg_pipeline_measure(tg_pipeline *pipeline, const tg_pass *pass);
