/* The notes and warnings that a job prints once it is set up. */
#pragma once

#include "train/job.h"

/* Describes the data and where it is held. Notes flags that have no effect, and warns of settings that suit
 * the data badly. */
void tg_advise(const tg_job *job);
