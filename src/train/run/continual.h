/* `tgpipe stream`: an ordinary run on the first share, in the folder's `first`, and then a job that grows
 * from that run's best checkpoint, or from its own last one, through the increments that are left. */
#pragma once

#include "train/run/increments.h"

typedef struct {
    tg_train_settings train;
    tg_increment_settings increments;
} tg_continual_settings;

/* Collective, with an agreed status. */
tg_status tg_learn_continually(const tg_continual_settings *given, const tg_comm *comm);
