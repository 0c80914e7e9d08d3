/* What a job tells its user once it is set up. */
#pragma once

#include "train/job.h"

/* The data and where it is held; flags that have no effect here; and settings that suit the data badly. */
void tg_advise(const tg_job *job);
