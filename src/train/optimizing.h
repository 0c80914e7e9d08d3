/* How the weights move: the optimizer and its learning rate. */
#pragma once

#include "base/option.h"

typedef struct {
    int optimizer;
    double rate;
} tg_optimizing_settings;

extern const tg_option_group tg_optimizing_options;
