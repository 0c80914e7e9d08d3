/* What a trainer measures before it trains, to choose its staleness. */
#pragma once

#include "train/trainer.h"

/* No stage is slower than the slowest, so a write and a fetch together never span more than two steps. */
enum { TG_MOST_AUTO_STALENESS = 2 };

/* The least staleness at which training needn't wait for memory (MSPipe: Sheng et al., KDD 2024). */
int tg_staleness_needed(const tg_stage_times *times);

/* Collective, with an agreed status. Measures the stages where that tells something, and sets a staleness
 * that is automatic. It then leaves the starting weights. */
tg_status tg_tune_staleness(tg_trainer *trainer);
