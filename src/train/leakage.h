/* Finds a feature that gives an event's label away, as one does that the label was derived from. */
#pragma once

#include "train/scaling.h"

/* Collective, with an agreed status. Looks at what the classifier reads of an event itself and of its ends.
 * Refuses the first feature, or category of features, that isn't `dropped` and alone tells the classes of
 * training events apart all but perfectly. */
tg_status tg_leakage_check(const tg_scaling_sources *from, const tg_labels *labels,
                           bool *const dropped[TG_FEATURE_KINDS], const tg_comm *comm);
