/* The centers and scales of data/scaling.h, measured on a sample of what training may see. Not collective. */
#pragma once

#include "data/scaling.h"

/* Writes one of each for every column that the model reads. Without a sample they stay as they are. */
tg_status tg_measure_features(const tg_scaling_sources *from, tg_feature_kind kind, float *centers,
                              float *scales);

/* Likewise, of the values that are known and not missing. */
tg_status tg_measure_outcomes(const tg_scaling_sources *from, tg_outcome_column column, float *center,
                              float *scale);
