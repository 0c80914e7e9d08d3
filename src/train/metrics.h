/* Ranking metrics, with ties handled as scikit-learn does. */
#pragma once

#include "io/results.h"

/* From the finite logits of `events` events in stream order: each one's positive, then its negative. */
tg_status tg_metrics_compute(tg_metrics *metrics, const float *logits, int64_t events);
