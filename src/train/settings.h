/* What `tgpipe train` was told. settings.c says what each means; 0 or NULL is "not given" where it has
 * no default there. */
#pragma once

#include "io/import/import.h"
#include "train/optimizing.h"
#include "train/pipeline/monitor.h"
#include "train/restart.h"
#include "train/split.h"

typedef enum { TG_DEVICE_AUTO, TG_DEVICE_CPU, TG_DEVICE_CUDA } tg_device_wish;
typedef enum { TG_FP32, TG_TF32 } tg_precision;
typedef enum { TG_TIME_FIXED, TG_TIME_LEARNED } tg_time_encoding;
typedef enum { TG_ENCODER_TRAINED, TG_ENCODER_FROZEN } tg_encoder;
typedef enum { TG_WEIGHTS_BALANCED, TG_WEIGHTS_NONE } tg_class_weights;
extern const char *const tg_device_names[], *const tg_precision_names[];
extern const char *const tg_time_encoding_names[], *const tg_encoder_names[];

typedef struct {
    int device, precision, transport;
    int64_t threads;
    bool baseline; /* no flag: the CPU code that `selftest` compares with */
    bool listed;   /* no flag: the log has the ranks' devices already */
} tg_device_settings;

extern const tg_option_group tg_device_options;

/* No flags: what a job is asked that only uses a trained model. */
typedef struct {
    int width;   /* candidates of a question, if its own evaluation has fewer */
    bool marks;  /* wants them with its answers */
    bool embeds; /* gives embeddings in place of scores */
} tg_asking_settings;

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
    int sampling, time_encoding, activation, norm; /* negative: not given */
    int64_t dim, heads, snapshots, mailbox;
    const char *fanout, *aggregator;
    double window;
    double dropout; /* negative: not given */
    bool directed, pair_history;

    int negatives, loss, encoder, class_weights, select; /* negative: not given */
    int64_t train_negatives, eval_seed;
    double holdout; /* negative: not given */

    int64_t epochs, patience, max_steps, batch_size, batch_per_rank, chunks, seed;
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
    tg_asking_settings asking;
    tg_part_settings part;
    tg_device_settings hardware;
    int placement, progress;
    double timeout;
    bool save_scores;
    bool complete; /* no flag: train/recipe.h has filled in the defaults */
    bool quiet;    /* no flag: the job gives no account of its data, and no advice */
} tg_train_settings;

/* All of its options; those that shape the model; and those that only say how and where a job runs. */
extern const tg_option_group tg_train_options, tg_model_options, tg_running_options;
