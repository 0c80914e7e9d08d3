/* results.h5: a run's summary as arrays and attributes, each with its meaning. */
#pragma once

#include <jansson.h>

#include "io/run/tensorboard.h"

tg_status tg_results_h5_write(const char *path, json_t *summary, const tg_tensorboard *tensorboard);
