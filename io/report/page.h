/* report.html: a run on one page, which asks for nothing outside itself. */
#pragma once

#include <jansson.h>

#include "io/run/tensorboard.h"

/* Replaces the page in the run's `folder`. */
tg_status tg_page_write(const char *folder, json_t *summary, const tg_tensorboard *tensorboard);
