/* How the weights move: the optimizer and its learning rate. */
#pragma once

#include "base/option.h"

typedef struct {
    int optimizer;
    double rate;
} tg_optimizing_settings;

/* All that a schedule remembers, which only `plateau` looks at. It starts as zeros. */
typedef struct {
    double best;        /* validation figure */
    int64_t epochs;     /* that it has been told of */
    int64_t bad_epochs; /* since the best one, or since the last reduction */
    int64_t reductions; /* of the rate */
} tg_schedule_state;

extern const tg_option_group tg_optimizing_options;
