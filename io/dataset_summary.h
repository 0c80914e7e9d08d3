/* What a data set holds, from one pass over all of it. */
#pragma once

#include "io/dataset.h"

/* A node's degree is the number of events that it takes part in, a self-loop once, up to UINT32_MAX. */
typedef struct {
    tg_node isolated;                 /* nodes of degree zero, which the figures below leave out */
    int64_t least, median, p99, most; /* the quantiles are by nearest rank */
    double mean;
} tg_degree_summary;

typedef struct {
    tg_event missing, nonzero;
    double least, most; /* meaningless if all are missing */
} tg_label_summary;

typedef struct {
    tg_dataset_shape shape;
    tg_time last_time;
    tg_event ties; /* events at the time of the one before */
    tg_event self_loops;
    tg_degree_summary degrees;
    tg_label_summary labels;
    int constant_columns[2]; /* by tg_feature_kind */
} tg_dataset_summary;

/* Reads and checks every number of the data set at `path`, in a few chunks plus 4 bytes a node. Not
 * collective. */
tg_status tg_dataset_summarize(const char *path, tg_dataset_summary *summary);
