/* The areas under the precision-recall and the ROC curve, of scores that are spread over the ranks. They are
 * sorted by a sample sort, so each rank takes a stretch of the curves. Ties are handled as in scikit-learn.
 */
#pragma once

#include "comm/comm.h"
#include "io/run/metrics.h"

/* So many events of each kind have that logit. */
typedef struct {
    float logit;
    uint32_t positives, negatives;
} tg_scored;

/* Collective, with an agreed status. Reorders `items`. Without both kinds there are no metrics. */
tg_status tg_curves_measure(tg_metrics *metrics, tg_scored *items, int64_t count, const tg_comm *comm);

/* The AP of this rank's items alone, which have both kinds. */
double tg_curves_own_ap(tg_scored *items, int64_t count);
