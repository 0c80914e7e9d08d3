/* The host memory that an instance's weights and data will take, which their sizes tell before any is loaded.
 * The store and the engine check again, once they know each rank's share and the rows of a step. */
#pragma once

#include "predict/instance.h"

/* Collective, with an agreed status; before tg_instance_build. Refuses an instance whose store can't hold
 * `events` events at once. */
tg_status tg_footprint_check(const tg_instance *instance, int64_t events, bool trains);
