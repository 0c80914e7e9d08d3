/* What the pipeline did: where the time and the bytes went, and why the staleness is what it is. */
#pragma once

#include "train/job.h"

/* Collective. Fills in an epoch's metrics over all ranks, and the monitor's loads, from this rank's pass. */
void tg_report_pass(tg_epoch_result *epoch, const tg_job *job, const tg_pass_result *pass);

/* Sets the results' account of the staleness, from the latest pass of training. */
void tg_report_staleness(tg_results *results, const tg_job *job, const tg_epoch_result *latest);

/* Prints both for the latest pass, from rank 0. */
void tg_report_print(const tg_results *results, const tg_job *job);
