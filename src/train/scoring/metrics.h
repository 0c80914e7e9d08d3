/* The figures of a split, from a finite record of each of its events. Ties are handled as scikit-learn and
 * TGB do. */
#pragma once

#include "base/status.h"
#include "io/figures.h"

/* `count` records in stream order, `stride` floats apart. */
typedef struct {
    const float *first;
    int64_t count, stride;
} tg_records;

/* A record is the positive's logit, then its negative's. */
tg_status tg_metrics_of_links(tg_metrics *metrics, tg_records records);

/* A record is the positive's logit, how many negatives are above it, and how many equal it. */
void tg_metrics_of_ranks(tg_metrics *metrics, tg_records records);

/* A record is the true class, then a logit for each class. A true class below 0 is none, and such an event
 * doesn't count; one of `classes` is always predicted wrongly. Of two classes, the second is the positive
 * one. */
tg_status tg_metrics_of_classes(tg_metrics *metrics, tg_records records, int classes);
