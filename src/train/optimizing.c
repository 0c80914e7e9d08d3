#include "train/optimizing.h"

#include "nn/program.h"

#define FIELD(name) .offset = offsetof(tg_optimizing_settings, name)

// clang-format off
static const tg_option options[] = {
    {"optimizer", NULL, TG_OPTION_CHOICE, FIELD(optimizer), .role = TG_DEFINING, .fallback = "adam",
     .choices = tg_optimizer_names, .help = "the optimizer"},
    {"lr", "RATE", TG_OPTION_REAL, FIELD(rate), .role = TG_DEFINING, .fallback = "0.0001", .most = 1e38,
     .help = "the learning rate"},
};
// clang-format on

const tg_option_group tg_optimizing_options = {"The optimizer", options, TG_COUNT(options)};
