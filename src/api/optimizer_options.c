/* The options of the optimizer and of its learning rate. */
#include "api/options.h"

#include "nn/optimizer.h"

#define FIELD(name) .offset = offsetof(tg_optimizing_settings, name), .role = TG_DEFINING

// clang-format off
static const tg_option optimizer[] = {
    {"optimizer", NULL, TG_OPTION_CHOICE, FIELD(optimizer), .fallback = "adam", .choices = tg_optimizer_names,
     .help = "the optimizer"},
    {"momentum", "M", TG_OPTION_REAL, FIELD(momentum), .fallback = "0", .most = 0.9999,
     .help = "of sgd and rmsprop"},
    {"nesterov", NULL, TG_OPTION_SWITCH, FIELD(nesterov), .help = "give sgd Nesterov's momentum"},
    {"weight-decay", "W", TG_OPTION_REAL, FIELD(weight_decay), .most = 1e38, .negative_if_absent = true,
     .help = "an L2 penalty, or adamw's decoupled decay (default: 0, and 0.01 for adamw)"},
    {"clip-norm", "C", TG_OPTION_REAL, FIELD(clip_norm), .most = 1e38,
     .help = "scale the gradient of all weights down to at most this length (default: no limit)"},
};

static const tg_option rate[] = {
    {"lr", "RATE", TG_OPTION_REAL, FIELD(rate), .negative_if_absent = true, .most = 1e38,
     .alias = "learning-rate", .help = "the learning rate, at the schedule's peak (default: 0.001; 0.003 for pair)"},
    {"schedule", NULL, TG_OPTION_CHOICE, FIELD(schedule), .negative_if_absent = true, .choices = tg_schedule_names,
     .help = "how the rate falls after the warm-up (default: by a fifth in each epoch; by half for pair)"},
    {"warmup", "SHARE|STEPS", TG_OPTION_REAL, FIELD(warmup), .negative_if_absent = true, .most = 1e15,
     .help = "raise the rate from zero over a share of all steps (0.1), or a count of them (500) (default: "
             "none at the model's own batch size)"},
    {"schedule-steps", "N", TG_OPTION_INTEGER, FIELD(schedule_steps), .least = 1, .most = 1e15,
     .help = "what the schedule takes for all steps (default: as many as --epochs and --max-steps allow)"},
    {"min-lr", "RATE", TG_OPTION_REAL, FIELD(min_rate), .fallback = "0", .most = 1e38,
     .help = "the rate that a schedule falls to"},
    {"cycles", "N", TG_OPTION_INTEGER, FIELD(cycles), .least = 1, .most = 1e9,
     .help = "of cosine-restarts (default: 3)"},
    {"power", "P", TG_OPTION_REAL, FIELD(power), .least = 0.001, .most = 1000,
     .help = "of polynomial (default: 1)"},
    {"decay-factor", "F", TG_OPTION_REAL, FIELD(decay_factor), .least = 1e-9, .most = 1,
     .help = "what the rate is multiplied by (default: 0.1 for step and plateau, 0.9 for exponential)"},
    {"decay-every", "EPOCHS", TG_OPTION_REAL, FIELD(decay_every), .least = 1e-9, .most = 1e9,
     .help = "and how often (default: 10 for step, 1 for exponential)"},
    {"plateau-patience", "N", TG_OPTION_INTEGER, FIELD(plateau_patience), .most = 1e9, .negative_if_absent = true,
     .help = "epochs without a better validation figure that plateau lets pass (default: 2)"},
};
// clang-format on

const tg_option_group tg_optimizer_table = {"The optimizer", optimizer, TG_COUNT(optimizer)};
static const tg_option_group rate_group = {"The learning rate", rate, TG_COUNT(rate)};
static const tg_option both[] = {{.type = TG_OPTION_GROUP, .group = &tg_optimizer_table},
                                 {.type = TG_OPTION_GROUP, .group = &rate_group}};
const tg_option_group tg_optimizing_table = {NULL, both, TG_COUNT(both)};
