/* The metrics of a run's epochs so far, which a checkpoint holds so that the run can go on. */
#pragma once

#include "io/run/checkpoint.h"
#include "io/run/results.h"

/* Collective. Writes the finished epochs of `results` that aren't archived, and then its latest pass, as
 * /progress/epochs. */
tg_status tg_epochs_write(tg_checkpoint *checkpoint, const tg_results *results, const tg_comm *comm);

/* Adds a checkpoint's finished epochs to those of `results`, which the caller frees, and sets the latest
 * pass. */
tg_status tg_epochs_read(const char *path, tg_results *results);

/* Gives `results` room for so many epochs. */
tg_status tg_epochs_reserve(tg_results *results, int64_t count);
