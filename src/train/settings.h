/* What `tgpipe train` was told. settings.c says what each means; 0 or NULL is "not given" where it has
 * no default there. */
#pragma once

#include "io/import/import.h"
#include "train/batches.h"
#include "train/optimizing.h"
#include "train/pipeline/monitor.h"
#include "train/restart.h"
#include "train/split.h"

typedef enum { TG_DEVICE_AUTO, TG_DEVICE_CPU, TG_DEVICE_CUDA } tg_device_choice;
typedef enum { TG_FP32, TG_TF32 } tg_precision;
typedef enum { TG_TIME_FIXED, TG_TIME_LEARNED } tg_time_encoding;
typedef enum { TG_ENCODER_TRAINED, TG_ENCODER_FROZEN } tg_encoder;
typedef enum { TG_WEIGHTS_BALANCED, TG_WEIGHTS_NONE } tg_class_weights;
typedef enum { TG_TIME_LOG, TG_TIME_LINEAR } tg_time_scale;
typedef enum { TG_RESIDUAL_LINEAR, TG_RESIDUAL_NONE } tg_residual;
typedef enum { TG_SCALING_ROBUST, TG_SCALING_NONE } tg_feature_scaling;
typedef enum { TG_COLLISIONS_REDRAW, TG_COLLISIONS_KEEP } tg_collisions;
typedef enum { TG_FROM_ALL_NODES, TG_FROM_TRAINING_NODES } tg_negative_nodes;
typedef enum { TG_AFTER_PREVIOUS_SPLIT, TG_AFTER_TRAINING } tg_inductive_after;
typedef enum { TG_CALIBRATE_ON_VALIDATION, TG_CALIBRATE_NEVER } tg_calibration_choice;
extern const char *const tg_device_names[], *const tg_precision_names[];
extern const char *const tg_time_encoding_names[], *const tg_encoder_names[];

typedef struct {
    int device, precision, transport;
    int64_t threads;
    bool baseline; /* no flag: the CPU code that `selftest` compares with */
    bool listed;   /* no flag: the log has the ranks' devices already */
} tg_device_settings;

extern const tg_option_group tg_device_options;

/* No flags: what `predict` and `embed` need of a job. */
typedef struct {
    int width;   /* candidates of a query, if evaluation has fewer */
    bool marks;  /* the answers need each candidate's tg_pair_mark */
    bool embeds; /* gives embeddings in place of scores */
} tg_inference_settings;

/* No flags: how much of the data set a job of `tgpipe stream` has. Zeros for any other job. */
typedef struct {
    tg_event events;
    tg_node nodes;
    tg_split split; /* of the first share */

    /* For a job that grows: the events that its store begins with, and the most in it and in a step. */
    tg_event first, end;
    int64_t most_held, largest_step;
} tg_part_settings;

typedef struct {
    const char *data, *output, *config;
    const tg_import_settings *importing; /* how to read data that is text, or NULL */
    int protocol;                        /* negative: not given */

    int model, task;
    int sampling, time_encoding, activation, norm, residual; /* negative: not given */
    int64_t dim, heads, snapshots, mailbox;
    const char *fanout, *aggregator;
    double window;  /* 0: no limit; -1: not given; or TG_AUTO */
    double dropout; /* negative: not given */
    bool directed, pair_history;

    double time_unit; /* or TG_AUTO */
    double time_jitter;
    int time_scale, feature_scaling; /* negative: not given */
    const char *drop_features;
    bool trust_features;

    int negatives, loss, encoder, class_weights, select;          /* negative: not given */
    int collisions, negative_nodes, inductive_after, calibration; /* likewise */
    int64_t train_negatives, eval_seed;
    double holdout; /* negative: not given */

    int64_t epochs, patience, max_steps, batch_size, batch_per_rank, eval_batch_size, chunks, seed;
    int ties; /* negative: not given */
    bool keep_ties;
    tg_optimizing_settings optimizing;
    const char *split, *init;

    const char *staleness;
    int64_t max_staleness; /* negative: not given */
    double mitigate;       /* likewise */

    const char *partition, *trace;
    int cache;
    double cache_ratio[2]; /* by tg_feature_kind; likewise */
    bool features_on_disk;

    tg_logging_settings logging;
    tg_restart_settings restart;
    tg_inference_settings inference;
    tg_part_settings part;
    tg_device_settings hardware;
    int placement, progress;
    double timeout;
    bool save_scores;
    bool complete; /* no flag: train/resolve.h has filled in the defaults */
    bool quiet;    /* no flag: the job gives no account of its data, and no advice */
} tg_train_settings;

/* Of complete settings: how batches treat events of one time, and the batch of every pass that scores. */
static inline tg_ties tg_ties_of(const tg_train_settings *settings)
{
    return settings->keep_ties ? TG_TIES_IN_ONE_STEP : (tg_ties)settings->ties;
}

static inline int64_t tg_eval_batch_size(const tg_train_settings *settings)
{
    return settings->eval_batch_size ? settings->eval_batch_size : settings->batch_size;
}

static inline bool tg_scales_features(const tg_train_settings *settings)
{
    return settings->feature_scaling == TG_SCALING_ROBUST || settings->drop_features;
}

/* All of its options; those that shape the model; and those that only say how and where a job runs. */
extern const tg_option_group tg_train_options, tg_model_options, tg_running_options;
