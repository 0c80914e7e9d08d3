/* A run by epochs: each is trained and validated, until they stop helping, and then the best is tested. */
#pragma once

#include "train/run.h"

/* Collective, with an agreed status. Goes on from the context's checkpoint, if there is one, for which the
 * trainer was created. A run that has finished is left as it is, unless the settings ask for more. */
tg_status tg_train_epochs(tg_trainer *trainer, tg_run_context context);
