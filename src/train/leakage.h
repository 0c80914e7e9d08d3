/* Finds an edge feature that gives an event's own label away, as one does that the label was derived from. */
#pragma once

#include "train/stream.h"

/* Collective, with an agreed status. Refuses the first feature, or category of features, that isn't `dropped`
 * and alone tells the classes of training events apart all but perfectly. */
tg_status tg_leakage_check(tg_dataset *dataset, tg_event train_end, const tg_labels *labels,
                           const bool *dropped, const tg_comm *comm);
