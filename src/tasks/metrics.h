/* A split's metrics, from a finite record of each event. Ties are handled as in scikit-learn and TGB. */
#pragma once

#include "base/status.h"
#include "io/run/metrics.h"

/* `count` records in stream order, `stride` floats apart. */
typedef struct {
    const float *first;
    int64_t count, stride;
} tg_records;

/* A record is the positive's logit, then its negative's. */
tg_status tg_metrics_of_links(tg_metrics *metrics, tg_records records);

/* A record is the positive's logit, how many negatives are above it, and how many equal it. */
void tg_metrics_of_ranks(tg_metrics *metrics, tg_records records);

/* A record is the true class, then a logit for each class. An event whose true class is below 0 doesn't
 * count, and one whose is `classes` is always predicted wrongly. Of two classes, the second is positive. */
tg_status tg_metrics_of_classes(tg_metrics *metrics, tg_records records, int classes);

/* The same, as if every event were predicted to be of one class. */
void tg_metrics_of_one_class(tg_metrics *metrics, tg_records records, int classes, int predicted);
