/* A model, its data and its pipeline, set up on this rank and ready for passes. */
#pragma once

#include "train/calibration.h"
#include "train/pipeline/pipeline.h"
#include "train/scaling.h"
#include "train/scoring/batch_index.h"
#include "train/scoring/eval_protocol.h"
#include "train/settings.h"

/* The settings of a job that uses a checkpoint's model and doesn't train it. Its data is what
 * `settings.restart.data` describes. */
typedef struct {
    tg_event position; /* the checkpoint's; a batch begins there */
    bool whole;        /* it takes the events and nodes that were appended since, and TG_SPARE_NODES more */
    bool ranks;        /* its steps have room for a round of ranking */
    const tg_event *cuts; /* ascending: further events at which a batch begins */
    int64_t cut_count;
    bool releases;      /* the store may release old events at the cuts */
    const char *advice; /* follows the refusal of a data set that isn't the checkpoint's */
} tg_job_use;
enum { TG_SPARE_NODES = 2 };

typedef struct {
    const tg_comm *comm;
    tg_train_settings settings; /* with the model's defaults filled in */
    tg_dataset_shape data;
    tg_contents contents;
    tg_split split;
    tg_scaling scaling;
    tg_batches *training, *validation, *test; /* in one array, with training once for each of --chunks */
    bool used;                                /* it uses a trained model; `use` and `batch_index` are set */
    tg_job_use use;
    tg_batch_index batch_index;
    tg_arena arena;

    tg_backend *backend;
    tg_workspace workspace;
    tg_model *model;
    tg_program program;
    tg_capacity capacity;
    tg_partition partition;
    tg_shard shard;
    tg_local_events local;
    tg_eval_protocol eval;
    tg_calibration calibration; /* of a classifier */
    tg_pipeline *pipeline;
    struct tg_pauses *pauses; /* of its passes, or NULL */
    tg_undo_log *undo_log;    /* likewise */
    tg_trace trace;
    tg_monitor *monitor;

    int64_t asked_staleness; /* as given, or as --staleness auto chose it */
    int staleness;           /* as it takes effect: no more than an epoch has steps */
    bool chooses_staleness;
    int staleness_limit;     /* k_max, if it chooses */
    tg_stage_times measured; /* zero unless the stages were timed */
    bool took_weights;       /* on rank 0: some weights came from a file */
    int64_t steps;           /* that the optimizer has taken */
    tg_schedule_state schedule;
} tg_job;

tg_data_identity tg_job_data_identity(const tg_job *job);

/* Refuses a schedule that this job can't follow, and notes flags that will have no effect. */
tg_status tg_job_check_schedule(const tg_job *job);

tg_pass tg_job_training_pass(const tg_job *job, int64_t epoch);

/* The key of the random draws in every pass that scores. */
uint64_t tg_job_scoring_key(const tg_job *job);

/* The rest are collective, and the ranks agree on each status. */

/* Checks the settings and the data, and loads this rank's part and the starting weights. Nothing is written.
 * `job` must stay where it is; destroy it whatever the status. */
tg_status tg_job_create(tg_job *job, const tg_train_settings *settings, const tg_comm *comm);
tg_status tg_job_create_to_use(tg_job *job, const tg_train_settings *settings, tg_job_use use,
                               const tg_comm *comm);
void tg_job_destroy(tg_job *job);

/* Sets a job up only as far as the model, the capacity and the memory plan that it would have on `ranks`
 * ranks. */
tg_status tg_job_outline(tg_job *job, const tg_train_settings *settings, int ranks, const tg_comm *comm);

/* One pass over the training split from an empty memory, or from where its pauses say; or as much of that
 * pass as --max-steps leaves room for. */
tg_status tg_job_train(tg_job *job, int64_t epoch, tg_pass_result *result);

/* The `take` of a scoring schedule that only moves the memory. */
void tg_ignore_outputs(void *context, int64_t step, const tg_queries *queries, const float *outputs);

/* Any pass, with its progress shown, under the job's monitor, pauses and undo log. */
tg_status tg_job_run(tg_job *job, const char *label, tg_pass *pass, tg_pass_result *result);

/* Runs a scoring schedule over `batches`, which follow the events that the memory has seen. Its width is at
 * most the capacity's. train/scoring/evaluate.h has the schedules that give metrics. */
tg_status tg_job_score(tg_job *job, const char *label, const tg_batches *batches,
                       const tg_scoring_schedule *scoring);
