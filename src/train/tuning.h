/* What a trainer measures before it trains, to choose its staleness. */
#pragma once

#include "train/trainer.h"

/* A step lasts as long as its slowest stage, so a write and a fetch together span at most two steps. */
enum { TG_MOST_AUTO_STALENESS = 2 };

/* The least staleness at which training needn't wait for memory (MSPipe: Sheng et al., KDD 2024). */
int tg_staleness_needed(const tg_stage_times *times);

/* Collective, with an agreed status. For a model with a memory, times the stages if the staleness is
 * automatic or NCCL moves the rows, and chooses an automatic one. That trains, so it then resets the weights
 * and the optimizer. */
tg_status tg_tune_staleness(tg_trainer *trainer);
