/* `tgpipe train`: epochs with validation and early stopping, then the test, all recorded in a run folder. */
#pragma once

#include "comm/comm.h"
#include "train/settings.h"

/* Collective, with an agreed status. */
tg_status tg_train(const tg_train_settings *given, const tg_comm *comm);
