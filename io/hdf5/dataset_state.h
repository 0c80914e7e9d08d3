/* An open data set, as dataset.c opens it, dataset_read.c reads it and dataset_grow.c adds to it in memory.
 */
#pragma once

#include <math.h>

#include "io/hdf5/appended.h"
#include "io/hdf5/dataset.h"
#include "io/hdf5/h5.h"

/* Whole numbers up to here are exact as doubles, through which node numbers of any type are read. */
#define TG_LARGEST_COUNT 9007199254740992.0

/* The arrays that can be appended to, of which the first two are tg_node_column. */
enum {
    TG_APPENDED_TIMES = TG_NEGATIVES,
    TG_APPENDED_TYPES,
    TG_APPENDED_LABELS,
    TG_APPENDED_OUTCOMES,
    TG_APPENDED_FEATURES,
    TG_APPENDED_ARRAYS = TG_APPENDED_FEATURES + TG_FEATURE_KINDS
};

struct tg_dataset {
    tg_h5_file file;
    tg_h5_array nodes[3], time, types, labels, outcomes, late, features[2];
    tg_appended appended[TG_APPENDED_ARRAYS];
    tg_late_values added_late; /* which follow those of the file */
    tg_dataset_shape shape;
};

/* Fails the file with the message that was just set, prefixed by its path. */
static inline tg_status tg_dataset_refuse(tg_dataset *dataset, tg_status status)
{
    dataset->file.status = tg_fail(status, "%s: %s", dataset->file.path.text, tg_message());
    return status;
}

static inline bool tg_is_count(double value, double limit)
{
    return value >= 0 && value < limit && value == floor(value);
}

/* Sets the shape's clock from the first event's time, which it checks. */
tg_status tg_dataset_start_clock(tg_dataset *dataset);
