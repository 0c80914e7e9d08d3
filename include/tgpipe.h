/* tgpipe: trains temporal graph neural networks on a stream of timestamped interactions, and predicts with
 * them. docs/library.md is the guide, and examples/train.c a whole program.
 *
 * - A call that can fail returns a status, and tgpipe_message() then has the cause. A handle that it was to
 *   create is NULL. The library never exits, prints or handles a signal.
 * - Options are a NULL-terminated list of "name=value", or of a name alone for a switch. The names and values
 *   are those of the command line's flags, without the dashes. NULL is an empty list.
 * - Arguments are borrowed for the call, unless its comment says otherwise.
 * - On a context of several ranks, every call that takes the context, or a predictor made from it, is
 *   collective. All ranks give the same options and get the same status. Tables are read on rank 0 alone, and
 *   answers arrive there. Only a failure that the ranks can't agree on, such as a dead GPU, aborts them.
 * - Threads may use different handles at the same time, on contexts without a communicator. */
#ifndef TGPIPE_H
#define TGPIPE_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TGPIPE_API __attribute__((visibility("default")))

/* ---- Statuses ---- */

/* The values are the command line's exit statuses. */
typedef enum {
    TGPIPE_OK = 0,
    TGPIPE_FAILED = 1,    /* the machine, the file system or the arithmetic let the call down */
    TGPIPE_BAD_INPUT = 2, /* an argument, an option or a file is at fault */
    TGPIPE_STOPPED = 75   /* cancelled, or out of time */
} tgpipe_status;

/* The cause of this thread's latest failure. It lasts until the thread's next call. */
TGPIPE_API const char *tgpipe_message(void);

TGPIPE_API const char *tgpipe_version(void);

/* ---- Contexts ---- */

typedef enum {
    TGPIPE_LOG_NOTE,   /* how the input was read, advice and warnings */
    TGPIPE_LOG_RESULT, /* the metrics of an epoch, an increment or a test */
    TGPIPE_LOG_FATAL   /* why the ranks are about to be aborted */
} tgpipe_log_level;

/* How far a piece of long work has come. */
typedef struct {
    const char *label, *items; /* "epoch 3", and what is counted: "events" */
    double done, total;        /* the total is below `done` if it isn't known */
    double seconds, rate;      /* since the work began; and in items a second */
    bool is_pass;              /* a pass of the model over events or queries, and not reading or writing */
} tgpipe_progress;

/* What a rank is doing, for a client that watches for hangs. Each report has a device, a place or neither. */
typedef struct {
    const char *device;      /* the rank has opened this device */
    const char *place;       /* it has reached this stage, */
    int64_t step;            /* and this step of it, or 0 */
    const char *waiting_for; /* or NULL if it isn't waiting */
    double since, timeout;   /* when that wait began, by CLOCK_MONOTONIC; and the option `timeout` */
    bool blocked;            /* inside MPI, HDF5 or CUDA, where the library can't apply the timeout itself */
} tgpipe_activity;

/* How the library reports to its caller. Any function may be NULL. Each is called on the calling thread, and
 * its arguments last until it returns. */
typedef struct {
    void (*log)(void *user, tgpipe_log_level level, const char *line);

    /* Is called often, and with NULL when a piece of work ends. */
    void (*progress)(void *user, const tgpipe_progress *progress);

    /* Is asked often. Returns NULL to go on, or else words that complete "stopped ...", such as "by the
     * user". The call then ends with TGPIPE_STOPPED on all ranks. `checkpoint` tells whether training would
     * first write a checkpoint, from which the option `resume` goes on. */
    const char *(*cancel)(void *user, bool checkpoint);

    void (*activity)(void *user, const tgpipe_activity *activity);

    /* Is given each epoch once it is validated, on every rank, as summary.json lists it. */
    void (*epoch)(void *user, const char *json);
    void *user;

    bool dashed_options; /* messages name an option as --epochs, and not as `epochs` */
} tgpipe_client;

/* A client and its ranks. Wherever a context is taken, NULL is one rank that reports nothing. */
typedef struct tgpipe_context tgpipe_context;

/* `client` is copied, and may be NULL. `mpi_comm` points at an MPI_Comm, which is duplicated, or is NULL for
 * one rank without MPI. The caller initialises MPI, and finalises it after destroying the context. */
TGPIPE_API tgpipe_status tgpipe_context_create(tgpipe_context **context, const tgpipe_client *client,
                                               const void *mpi_comm);

/* After closing its predictors. Accepts NULL, as every function does that ends a handle. */
TGPIPE_API void tgpipe_context_destroy(tgpipe_context *context);

TGPIPE_API int tgpipe_context_rank(const tgpipe_context *context);

/* ---- Tables ---- */

typedef enum {
    TGPIPE_INT32,
    TGPIPE_INT64,
    TGPIPE_FLOAT32, /* NaN is a missing value, here and in the next */
    TGPIPE_FLOAT64,
    TGPIPE_TEXT /* const char *, in UTF-8; NULL is a missing value */
} tgpipe_type;

typedef struct {
    const char *name;
    tgpipe_type type;
    const void *values;
} tgpipe_column;

struct ArrowArrayStream; /* of Arrow's C stream interface */

/* Rows with named columns, from one of three places. Whichever that is, they are read as `tgpipe import`
 * reads a file with a header: by the columns' names, or as the option `columns` says. */
typedef struct {
    const char *path;                /* a file, or "-" for standard input */
    struct ArrowArrayStream *stream; /* or, record batches; the caller still releases the stream */
    const tgpipe_column *columns;    /* or, so many arrays of so many values */
    int column_count;
    int64_t rows;
} tgpipe_table;

/* Makes the data set `path` of events. `nodes` has their nodes' features, with an id in each row, or is NULL.
 */
TGPIPE_API tgpipe_status tgpipe_import(const tgpipe_context *context, const tgpipe_table *events,
                                       const tgpipe_table *nodes, const char *path,
                                       const char *const *options);

/* Sets labels and outcomes of events that the data set `path` has, as `tgpipe append --labels` does. A row
 * names its events by `event`, or by source, destination and time, and has a `label`, an `outcome` or both.
 */
TGPIPE_API tgpipe_status tgpipe_label(const tgpipe_context *context, const tgpipe_table *labels,
                                      const char *path, const char *const *options);

/* ---- Training and evaluation ---- */

/* The figures of a run or of an evaluation, on every rank. */
typedef struct tgpipe_result tgpipe_result;

/* Trains on a data set, or on a table of events, which is imported into the run folder. That is the option
 * `output`, or else a temporary folder that lasts as long as the result. `result` may be NULL, here and
 * below. */
TGPIPE_API tgpipe_status tgpipe_train(const tgpipe_context *context, const tgpipe_table *data,
                                      const char *const *options, tgpipe_result **result);

/* Trains on a data set's first share, and then scores and learns from each later increment in turn. */
TGPIPE_API tgpipe_status tgpipe_stream(const tgpipe_context *context, const char *dataset,
                                       const char *const *options, tgpipe_result **result);

/* Tests the model of `run`, a run folder or a checkpoint, on its test split. */
TGPIPE_API tgpipe_status tgpipe_evaluate(const tgpipe_context *context, const char *run,
                                         const char *const *options, tgpipe_result **result);

/* The run's summary.json, or what `tgpipe eval --json` prints. */
TGPIPE_API const char *tgpipe_result_json(const tgpipe_result *result);

/* A number of that object, by its keys and indices: "test/ap", "epochs/0/loss". NaN if there is none. */
TGPIPE_API double tgpipe_result_number(const tgpipe_result *result, const char *path);

TGPIPE_API const char *tgpipe_result_folder(const tgpipe_result *result);
TGPIPE_API void tgpipe_result_destroy(tgpipe_result *result);

/* ---- Prediction ---- */

/* A trained model with the events of its data set, which takes further events and answers any number of
 * queries. A query at a time sees only the events before that time, and changes no later answer. */
typedef struct tgpipe_predictor tgpipe_predictor;

/* A table of answers, with the columns that the command line writes. It has no rows on other ranks than 0.
 * Destroy it before its predictor is closed. */
typedef struct tgpipe_answers tgpipe_answers;

/* `run` is a run folder or a checkpoint. The predictor borrows the context, and reads the run's files until
 * it is closed. It never changes them. */
TGPIPE_API tgpipe_status tgpipe_predictor_open(tgpipe_predictor **predictor, const tgpipe_context *context,
                                               const char *run, const char *const *options);
TGPIPE_API void tgpipe_predictor_close(tgpipe_predictor *predictor);

/* Opens a run, or a data set, for tgpipe_features. The predictor of a data set takes events and labels too,
 * and answers nothing else. */
TGPIPE_API tgpipe_status tgpipe_history_open(tgpipe_predictor **predictor, const tgpipe_context *context,
                                             const char *path, const char *const *options);

/* The option `task` that its model was trained with: "link", "node", "event" or "value". Not collective. */
TGPIPE_API const char *tgpipe_predictor_task(const tgpipe_predictor *predictor);

/* The type of "source", "destination", "time" or "type", as a format of Arrow's: the one that the data set's
 * table had in memory, or else one that holds all its values. NULL for another name, and on other ranks than
 * 0. Not collective. */
TGPIPE_API const char *tgpipe_predictor_type(const tgpipe_predictor *predictor, const char *column);

/* Writes the predictor's events, model and memory to `folder`, from which tgpipe_predictor_open goes on with
 * the same answers. The folder is new, empty, or with the option `force` one that this has written. */
TGPIPE_API tgpipe_status tgpipe_predictor_save(tgpipe_predictor *predictor, const char *folder,
                                               const char *const *options);

/* Adds events, which have the columns of the data set's and are no earlier than its last. An unknown id is a
 * new node; `nodes` has the features of those, if the data set has any. Answers are then what they would be
 * after `tgpipe append`. A call that ends with TGPIPE_BAD_INPUT has changed nothing. */
TGPIPE_API tgpipe_status tgpipe_predictor_add(tgpipe_predictor *predictor, const tgpipe_table *events,
                                              const tgpipe_table *nodes, const char *const *options);

/* Sets labels and outcomes of its events, those that were added too, as tgpipe_label does in a file. A call
 * that ends with TGPIPE_BAD_INPUT has changed nothing. */
TGPIPE_API tgpipe_status tgpipe_predictor_label(tgpipe_predictor *predictor, const tgpipe_table *labels,
                                                const char *const *options);

/* In the tables of the calls below, the column `time` is optional. Where events have types, pairs and the
 * sources to rank for need a column `type`, or the option of that name. With the option `output` they also
 * write their answers to that file, and `answers` may be NULL. */

/* For each row of `source` and `destination`: the link's score, a classifier's probabilities, or the value.
 * With NULL, for each event of the latest tgpipe_predictor_add, from what came before its time. */
TGPIPE_API tgpipe_status tgpipe_score(tgpipe_predictor *predictor, const tgpipe_table *pairs,
                                      const char *const *options, tgpipe_answers **answers);

/* A classifier's probabilities for each row of `id`; or, with NULL, for each of the predictor's events. With
 * the option `surprise`, a model of links scores those too. */
TGPIPE_API tgpipe_status tgpipe_classify(tgpipe_predictor *predictor, const tgpipe_table *nodes,
                                         const char *const *options, tgpipe_answers **answers);

/* The `k` best candidates for each source, best first. Both tables have rows of `id`. NULL stands for every
 * source, and for every destination. With the option `ask=sources` the two change places. */
TGPIPE_API tgpipe_status tgpipe_top(tgpipe_predictor *predictor, const tgpipe_table *sources,
                                    const tgpipe_table *candidates, int64_t k, const char *const *options,
                                    tgpipe_answers **answers);

/* What the default model knows of each row of `source` and `destination`; or, with NULL, of each of the
 * predictor's events. */
TGPIPE_API tgpipe_status tgpipe_features(tgpipe_predictor *predictor, const tgpipe_table *pairs,
                                         const char *const *options, tgpipe_answers **answers);

/* The embedding of each row of `id`; or, with NULL, of every node. */
TGPIPE_API tgpipe_status tgpipe_embed(tgpipe_predictor *predictor, const tgpipe_table *nodes,
                                      const char *const *options, tgpipe_answers **answers);

/* None of the rest is collective. */

TGPIPE_API int64_t tgpipe_answers_rows(const tgpipe_answers *answers);

/* The score, the probabilities or the embedding of each row, one row after another. `width` may be NULL. */
TGPIPE_API const float *tgpipe_answers_values(const tgpipe_answers *answers, int *width);

/* A cell as text, such as a row's "destination", or NULL if there is none. It lasts until the next call on
 * the answers or their predictor. */
TGPIPE_API const char *tgpipe_answers_text(tgpipe_answers *answers, int64_t row, const char *column);

/* The caller checks the file for errors. */
TGPIPE_API void tgpipe_answers_write_csv(const tgpipe_answers *answers, FILE *file);

/* Fills `stream` with a copy, which the caller releases. Ids and times are text. */
TGPIPE_API tgpipe_status tgpipe_answers_to_arrow(const tgpipe_answers *answers,
                                                 struct ArrowArrayStream *stream);

TGPIPE_API void tgpipe_answers_destroy(tgpipe_answers *answers);

/* ---- Batches for a model of the caller's ---- */

/* A data set in one process's memory, and the sampler that tgpipe's own models use. Nodes and events are
 * given by their numbers in the data set. None of these calls is collective. */
typedef struct tgpipe_sampler tgpipe_sampler;

typedef struct {
    int64_t events, nodes, batches;
    int edge_dim, node_dim;
    const float *edge_features, *node_features; /* a row for each event, and for each node; unscaled */
    const double *times;                        /* by event: since the first, in the data's unit */
    const double *labels;                       /* by event, NaN for none; or NULL */
    const char *const *ids;                     /* by node; NULL where an id is a node's number */
    const double *outcomes;                     /* as the labels */
    const uint16_t *types;                      /* by event; or NULL */
    int type_count;
    const char *const *type_names; /* by type */
} tgpipe_sampler_data;

/* For each place of the hop before, or each root, `fanout` places: its events from strictly before its time,
 * oldest first. The unused ones come last, and have a node and an event of -1. */
typedef struct {
    int fanout;
    const int64_t *nodes, *events;
    const double *ages; /* how long before that time; the event's own time is that of the next hop */
} tgpipe_hop;

typedef struct {
    int64_t first, count; /* of its events */
    int negatives;        /* of each */
    const int64_t *roots; /* [2 + negatives, count]: the sources, the destinations, and random destinations */
    int hop_count;
    const tgpipe_hop *hops;
} tgpipe_batch;

TGPIPE_API tgpipe_status tgpipe_sampler_open(tgpipe_sampler **sampler, const char *dataset,
                                             const char *const *options);
TGPIPE_API void tgpipe_sampler_close(tgpipe_sampler *sampler);

/* It lasts until the sampler is closed. */
TGPIPE_API const tgpipe_sampler_data *tgpipe_sampler_data_of(const tgpipe_sampler *sampler);

/* Makes the batch at `index`, from 0, whose arrays last until the next call. Its random draws depend only on
 * the option `seed`, on `epoch`, and on what is drawn for. */
TGPIPE_API tgpipe_status tgpipe_sampler_batch(tgpipe_sampler *sampler, int64_t epoch, int64_t index,
                                              tgpipe_batch *batch);

/* ---- Listing the options ---- */

typedef enum {
    TGPIPE_IMPORT_OPTIONS,
    TGPIPE_TRAIN_OPTIONS,
    TGPIPE_STREAM_OPTIONS,
    TGPIPE_EVALUATE_OPTIONS,
    TGPIPE_OPEN_OPTIONS,    /* of tgpipe_predictor_open */
    TGPIPE_ADD_OPTIONS,     /* of tgpipe_predictor_add */
    TGPIPE_PREDICT_OPTIONS, /* of tgpipe_score, tgpipe_classify and tgpipe_top */
    TGPIPE_EMBED_OPTIONS,
    TGPIPE_SAMPLER_OPTIONS,
    TGPIPE_LABEL_OPTIONS,
    TGPIPE_HISTORY_OPTIONS, /* of tgpipe_history_open */
    TGPIPE_FEATURES_OPTIONS /* of tgpipe_label and tgpipe_predictor_label */
} tgpipe_option_set;

typedef enum {
    TGPIPE_OPTION_SWITCH,
    TGPIPE_OPTION_INTEGER,
    TGPIPE_OPTION_REAL,
    TGPIPE_OPTION_TEXT,
    TGPIPE_OPTION_PATH,
    TGPIPE_OPTION_LIST, /* text that may be given several times */
    TGPIPE_OPTION_CHOICE
} tgpipe_option_type;

/* Its texts are constants, and those that it lacks are NULL. */
typedef struct {
    const char *name;
    const char *value; /* what help calls the value: "N" */
    tgpipe_option_type type;
    const char *help, *heading;
    const char *default_value;
    const char *const *choices; /* NULL-terminated */
    double least, most;         /* of a number */
    bool automatic;             /* the number may also be "auto" */
    const char *alias;
    char letter; /* 'o' for the command line's -o */
} tgpipe_option;

/* Describes the option at `index` of a set, from 0. Returns whether there is one. */
TGPIPE_API bool tgpipe_option_at(tgpipe_option_set set, int index, tgpipe_option *option);

#ifdef __cplusplus
}
#endif

#endif
