/* A data set as a model meets it: open, split, cut into batches, with this rank's events loaded and the
 * training split's statistics known. Open it, split it, and load it. All collective, with an agreed status.
 */
#pragma once

#include "data/batches.h"
#include "data/scaling.h"
#include "data/split.h"
#include "data/time_slices.h"

typedef struct {
    const char *path;
    tg_split_rule split;
    bool whole_ties; /* no timestamp is divided between splits or increments */

    tg_ties ties;
    int64_t batch_size, eval_batch_size;
    int time_slices;    /* among which a batch of training is divided; 0 or 1 for none */
    int64_t chunks;     /* so many ways to cut the training split, each with a shorter first batch */
    bool timed_batches; /* their times are needed, even under TG_TIES_CUT */

    double held_out_share; /* of the nodes */
    uint64_t held_out_seed;
    bool stored_negatives;
    bool labelled, balanced; /* there are classes; and each counts equally in the loss */
    bool regresses;          /* the labels are values instead */
    double withheld_span;    /* nothing is fitted to a label or an outcome for this long after its event */
    double pace;             /* if it is given; else 0 */
    tg_scaling_settings scaling;
} tg_data_settings;

typedef struct {
    const tg_comm *comm;
    tg_data_settings settings;
    tg_dataset *dataset;
    const tg_dataset_shape *shape;

    /* Once it is split: */
    tg_split split;
    tg_time_slices slices;
    tg_batches *training, *validation, *test; /* in one array, with training once for each chunk */
    tg_event known_end; /* of the events whose labels and outcomes are known when the test split begins */
    tg_labels labels;

    /* Once it is loaded: */
    tg_local_events local;
    tg_scaling scaling;
    tg_node run_nodes; /* that the data set had when the run began */
    double kept_share; /* of the training split's events: those without a held-out node */
    double span, pace; /* of the first loaded events' times; and the training split's time per event */
    tg_arena arena;
} tg_data;

/* `data` must stay where it is. Destroy it whatever the status; a zeroed one too. */
tg_status tg_data_open(tg_data *data, const tg_data_settings *settings, const tg_comm *comm);
void tg_data_destroy(tg_data *data);

/* Takes the `known` split, or with NULL finds it by the settings' rule. Lists its batches and its classes. */
tg_status tg_data_split(tg_data *data, const tg_split *known);

typedef struct {
    tg_event end;                    /* of the events to load: at least the split's */
    tg_node run_nodes;               /* as above */
    int columns[TG_FEATURE_KINDS];   /* of the features that the model reads */
    const char *checkpoint;          /* whose statistics hold, or NULL */
    bool is_another_runs;            /* that checkpoint, so its classes don't */
    bool outcomes;                   /* it reads earlier labels or outcomes */
    int summarized;                  /* so many features of earlier events */
    const tg_event_summary *skipped; /* by a model that only answers queries; or NULL */
} tg_data_request;

/* Later events come by tg_local_events_extend. */
tg_status tg_data_load(tg_data *data, const tg_data_request *request);

/* Not collective. The end of the training events whose labels may be fitted to. */
static inline tg_event tg_data_known_training_end(const tg_data *data)
{
    return tg_min(data->split.train_end, data->known_end);
}

/* Not collective. Whether validation chooses the best epoch: most of its labels are known in time. */
static inline bool tg_data_validation_selects(const tg_data *data)
{
    return !data->settings.labelled || 2 * data->known_end >= data->split.train_end + data->split.val_end;
}

/* Not collective. The most events in a step of any split. */
int64_t tg_data_largest_step(const tg_data *data);

/* Not collective. The most events that a rank has of so many consecutive ones, or of a step of time slices.
 */
int64_t tg_data_largest_share(const tg_data *data, tg_distribution distribution, int64_t events);

/* Not collective. The distribution of the events, as one of the ranks that split the data has it. */
tg_distribution tg_data_distribution(const tg_data *data, int rank, int ranks);
