/* What a job measures before it trains, to size its caches and choose its staleness. All collective. */
#pragma once

#include "train/job.h"

/* No stage is slower than the slowest, so a write and a fetch together never span more than two steps. */
enum { TG_MOST_AUTO_STALENESS = 2 };

/* The least staleness at which training needn't wait for memory (MSPipe: Sheng et al., KDD 2024). */
int tg_staleness_needed(const tg_stage_times *times);

/* Gives the fetchers their caches, and fills static ones. The ranks agree on the status. */
tg_status tg_tune_caches(tg_job *job);

/* Measures the stages, and under --staleness auto sets the job's. Spoils weights, optimizer and memory. */
void tg_tune_staleness(tg_job *job);
