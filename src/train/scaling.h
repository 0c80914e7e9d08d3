/* What makes a model independent of the units of its data: a unit of time, a window, and a center and a scale
 * for each feature. They come from the training split, and a checkpoint keeps them.
 *
 * A feature x is read as asinh((x - center) / scale). The center is the median, and the scale comes from the
 * median distance from it, among the values that differ from it, so that outliers move neither, and sparse
 * columns have one too. A column that was constant has a scale of 0, and gives the sign of a departure. */
#pragma once

#include "graph/gaps.h"
#include "io/checkpoint.h"
#include "models/settings.h"
#include "store/table.h"
#include "train/local_events.h"
#include "train/settings.h"

typedef struct {
    double tick;      /* of the training split, as io/times.h has it */
    double time_unit; /* that, unless it is given */
    double window;    /* under --window auto; else 0 */
    struct {
        int columns;           /* 0 unless the model reads them under --feature-scaling robust */
        float *center, *scale; /* one array, the second after the first */
    } features[TG_FEATURE_KINDS];
    bool *dropped[TG_FEATURE_KINDS];     /* by column */
    tg_scaler scalers[TG_FEATURE_KINDS]; /* once uploaded */
    tg_arena arena;
} tg_scaling;

typedef struct {
    const tg_train_settings *settings;
    const tg_model_settings *model;
    tg_dataset *dataset;
    tg_event train_end;
    const char *checkpoint; /* whose values hold, or NULL */
} tg_scaling_sources;

/* In --drop-features, what the name or number of a node feature begins with. */
#define TG_NODE_PREFIX "node:"

/* All that follow are collective, with an agreed status. Destroy the zeroed `scaling` whatever that is.
 *
 * Each value is taken from the checkpoint if that has it, or else it is measured. Times come first, since the
 * stream needs their unit. */
tg_status tg_scaling_find_times(tg_scaling *scaling, const tg_scaling_sources *from, const tg_comm *comm);
tg_status tg_scaling_find_features(tg_scaling *scaling, const tg_scaling_sources *from,
                                   const tg_local_events *local, const tg_comm *comm);
tg_status tg_scaling_upload(tg_scaling *scaling, const tg_scaling_sources *from, tg_workspace *workspace,
                            const tg_comm *comm);

/* Unless a checkpoint has given it, a window that covers that share of the gaps between a node's training
 * events, but at most a tenth of their `span` of time. */
tg_status tg_scaling_find_window(tg_scaling *scaling, const tg_gaps *training, double share, double span,
                                 const tg_comm *comm);

/* The checkpoint of a run that goes on; or that of --init, if the data set begins with the events and
 * features that it was trained on; or NULL. */
const char *tg_scaling_checkpoint(const tg_train_settings *settings, tg_dataset *dataset,
                                  const tg_comm *comm);

void tg_scaling_destroy(tg_scaling *scaling);

/* Writes /scaling. */
void tg_scaling_save(const tg_scaling *scaling, tg_checkpoint *file);
