/* Which of a data set's features are dropped, and which a history summarizes. Not collective. */
#pragma once

#include "data/scaling.h"

/* In `drop-features`, what the name or number of a node feature begins with. */
#define TG_NODE_PREFIX "node:"

/* Sets `dropped[kind][column]` for each name or number of a `list` with commas, which may also be one name.
 */
tg_status tg_features_mark_dropped(const tg_dataset *dataset, const char *list,
                                   bool *const dropped[TG_FEATURE_KINDS]);

/* Writes the columns of the edge features that a history summarizes: numbers, then those of categories, and
 * last the `dropped` ones. Of too many numbers it takes those that say most about the known labels, and then
 * the first; without robust scaling, which leaves nothing to the data, only the first. */
tg_status tg_features_choose_summarized(const tg_scaling_sources *from, const bool *dropped,
                                        int64_t *columns);
