/* The metrics of a run's epochs so far, which a checkpoint holds so that the run can go on. */
#pragma once

#include "io/run/checkpoint.h"
#include "io/run/results.h"

/* Collective. Writes the finished epochs of `results`, and then its latest pass, as /progress/epochs. */
tg_status tg_epochs_write(tg_checkpoint *checkpoint, const tg_results *results, const tg_comm *comm);

/* Sets the finished epochs, which the caller frees, and the latest pass. */
tg_status tg_epochs_read(tg_checkpoint *checkpoint, tg_results *results);
