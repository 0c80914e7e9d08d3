/* What makes a model independent of the units of its data: a unit of time, a window, and a center and a scale
 * for each feature. They come from the training split, and a checkpoint keeps them.
 *
 * A feature x is read as asinh((x - center) / scale). The center is the median, and the scale comes from the
 * median distance from it, among the values that differ from it, so that outliers move neither, and sparse
 * columns have one too. A column that was constant has a scale of 0, and gives the sign of a departure. */
#pragma once

#include "data/local_events.h"
#include "graph/gaps.h"
#include "graph/values.h"
#include "io/run/checkpoint.h"

typedef struct {
    double time_unit; /* 0: the training split's tick */
    bool auto_window;
    bool robust;         /* else features and outcomes keep their values */
    const char *dropped; /* the names or numbers of features to read as 0, or NULL */
} tg_scaling_settings;

static inline bool tg_scales_features(const tg_scaling_settings *settings)
{
    return settings->robust || settings->dropped;
}

typedef enum { TG_LABEL_COLUMN, TG_OUTCOME_COLUMN, TG_OUTCOME_COLUMNS } tg_outcome_column;

typedef struct {
    double tick;      /* of the training split, as io/hdf5/times.h has it */
    double time_unit; /* that, unless it is given */
    double window;    /* an automatic one, once it is known; else 0 */
    struct {
        int columns;           /* 0 unless the model reads them, and they are scaled robustly */
        float *center, *scale; /* one array, the second after the first */
    } features[TG_FEATURE_KINDS];
    int64_t types;                              /* that the data set had when the run began */
    int64_t type_names;                         /* a checksum of those */
    int64_t summarized[TG_MOST_FEATURE_VALUES]; /* the edge features that a history summarizes, */
    int summarized_count;
    bool has_outcomes;                     /* that are scaled */
    float outcomes[2][TG_OUTCOME_COLUMNS]; /* their centers, and their scales */
    bool *dropped[TG_FEATURE_KINDS];       /* by column */
    tg_arena arena;
} tg_scaling;

typedef struct {
    const tg_scaling_settings *settings;
    const int *columns; /* that the model reads, by kind */
    tg_dataset *dataset;
    const tg_local_events *local;
    tg_event train_end;
    const char *checkpoint; /* whose values hold, or NULL */
    bool outcomes;          /* the model reads earlier labels or outcomes */
    tg_event known_end;     /* of the training events whose labels and outcomes may be measured */
    int summarized;         /* how many features it summarizes */
} tg_scaling_sources;

/* Collective, with an agreed status. Takes each value from the checkpoint if that has it, or else measures
 * it. Destroy the zeroed `scaling` whatever the status. */
tg_status tg_scaling_find(tg_scaling *scaling, const tg_scaling_sources *from, const tg_comm *comm);

/* Collective, with an agreed status. Refuses another run's checkpoint whose types have other names. */
tg_status tg_scaling_check_types(const tg_scaling *scaling, const char *checkpoint, const tg_comm *comm);

/* Writes what the op SCALE takes for so many columns: their centers, their factors and their limits. */
void tg_scaling_fill_table(const tg_scaling *scaling, tg_feature_kind kind, int columns, float *table);

/* One value as a history has it. NaN stays NaN. */
float tg_scale_outcome(const tg_scaling *scaling, tg_outcome_column column, double value);
float tg_scale_feature(const tg_scaling *scaling, int column, float value);

/* Collective, with an agreed status. Unless a checkpoint has given it, a window that covers that share of the
 * gaps between a node's training events, but at most a tenth of their `span` of time. */
tg_status tg_scaling_find_window(tg_scaling *scaling, const tg_gaps *training, double share, double span,
                                 const tg_comm *comm);

void tg_scaling_destroy(tg_scaling *scaling);

/* Writes /scaling. */
void tg_scaling_save(const tg_scaling *scaling, tg_checkpoint *file);
