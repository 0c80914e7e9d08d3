/* Picks and opens each rank's backend. */
#pragma once

#include "nn/backend.h"
#include "train/settings.h"

/* Collective, with an agreed status. All ranks get the same kind, and the log says what each has. Destroy
 * `*backend`, unless it is NULL, whatever the status. */
tg_status tg_device_open(tg_backend **backend, const tg_device_settings *settings, const tg_comm *comm);
