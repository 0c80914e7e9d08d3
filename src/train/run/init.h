/* What the weights of --init bring with them besides their values. */
#pragma once

#include "train/job.h"

/* Collective. Warns where the file is damaged, gave the job nothing, or is the checkpoint of a run that had
 * other settings or trained on events that are to judge this one. Does nothing without --init. */
void tg_init_advise(const tg_job *job);
