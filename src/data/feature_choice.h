/* Which of a data set's features are dropped, and which a history summarizes. Not collective. */
#pragma once

#include "io/hdf5/dataset.h"

/* In `drop-features`, what the name or number of a node feature begins with. */
#define TG_NODE_PREFIX "node:"

/* Sets `dropped[kind][column]` for each name or number of a `list` with commas, which may also be one name.
 */
tg_status tg_features_mark_dropped(const tg_dataset *dataset, const char *list,
                                   bool *const dropped[TG_FEATURE_KINDS]);

/* Writes `count` columns of the edge features: the first numbers, then the columns of categories, and last
 * those that are `dropped`. */
tg_status tg_features_choose_summarized(const tg_dataset *dataset, const bool *dropped, int count,
                                        int64_t *columns);
