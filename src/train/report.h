/* What the engine did in training: where the time and the bytes went, and why the staleness is what it is. */
#pragma once

#include "train/trainer.h"

/* Collective. Fills in an epoch's metrics over all ranks, and each rank's load, from this rank's pass. */
void tg_report_pass(tg_epoch_result *epoch, tg_rank_load *loads, const tg_trainer *trainer,
                    const tg_pass_result *pass);

/* Sets the results' account of the staleness, from their latest pass of training. */
void tg_report_staleness(tg_results *results, const tg_trainer *trainer);

/* Notes both for the latest pass. */
void tg_report_note(const tg_results *results, const tg_trainer *trainer);
