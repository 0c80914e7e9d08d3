/* The options of training, and the table of all that a run takes. */
#include "api/options.h"

#include "data/increments.h"

#define FIELD(name) .offset = offsetof(tg_options, name)

static const char *const ties_names[] = {[TG_TIES_HOLD] = "hold", [TG_TIES_CUT] = "cut", NULL};

// clang-format off
static const tg_option training[] = {
    {"epochs", "N", TG_OPTION_INTEGER, FIELD(epochs), .role = TG_ADJUSTABLE, .least = 1, .most = 1e9, .alias = "epoch",
     .help = "the most passes over the training split (default: until the rate has decayed, at most 50)"},
    {"patience", "N", TG_OPTION_INTEGER, FIELD(patience), .role = TG_ADJUSTABLE, .negative_if_absent = true, .most = 1e9,
     .help = "stop after this many epochs without a better validation figure; 0 never does (default: 5)"},
    {"max-steps", "N", TG_OPTION_INTEGER, FIELD(max_steps), .role = TG_ADJUSTABLE, .least = 1, .most = 1e15,
     .help = "stop after this many steps in all"},
    {"batch-size", "B", TG_OPTION_INTEGER, FIELD(batch_size), .role = TG_DEFINING, .least = 1, .most = 1e9,
     .help = "events in a batch, over all ranks (default: the model's)"},
    {"batch-per-rank", "B", TG_OPTION_INTEGER, FIELD(batch_per_rank), .least = 1, .most = 1e9,
     .help = "or, events in a batch on each rank"},
    {"time-slices", "auto|L", TG_OPTION_INTEGER, FIELD(time_slices), .role = TG_DEFINING, .automatic = true,
     .least = 1, .most = TG_MOST_TIME_SLICES,
     .help = "train on L stretches of time side by side, each in batches of B/L on its own memory (default: auto, "
             "which is 1 at the model's own batch size)"},
    {"eval-batch-size", "N", TG_OPTION_INTEGER, FIELD(eval_batch_size), .role = TG_DEFINING, .least = 1,
     .most = 1e9, .help = "the batch of validation, test and prediction (default: a time slice's)"},
    {"chunks", "C", TG_OPTION_INTEGER, FIELD(chunks), .role = TG_DEFINING, .least = 1,
     .most = 1024, .alias = "num-chunks",
     .help = "shorten each epoch's first step by a random multiple of a batch over C, so that steps begin elsewhere "
             "(default: 1)"},
    {"ties", NULL, TG_OPTION_CHOICE, FIELD(ties), .role = TG_DEFINING, .negative_if_absent = true, .choices = ties_names,
     .help = "hold back the writes of a timestamp's events until its end, or cut batches anywhere (default: hold)"},
    {"keep-ties", NULL, TG_OPTION_SWITCH, FIELD(keep_ties), .role = TG_DEFINING,
     .help = "take a batch and the rest of its last timestamp in one step, however long"},
    {"split", "A,B", TG_OPTION_TEXT, FIELD(split), .role = TG_DEFINING,
     .help = "where training and validation end, as two shares, times or dates (default: as stored, or 0.7,0.85)"},
    {"init", "FILE", TG_OPTION_PATH, FIELD(init), .role = TG_ADJUSTABLE,
     .help = "starting weights, from a run folder or any file with a /model group"},
    {"seed", "S", TG_OPTION_INTEGER, FIELD(seed), .role = TG_DEFINING, .fallback = "0", .least = -9e18,
     .most = 9e18, .help = "decides starting weights, and training's negatives, neighbours and dropout"},
    {"save-scores", NULL, TG_OPTION_SWITCH, FIELD(save_scores), .help = "write the test logits to scores.h5"},
};

static const tg_option staleness[] = {
    {"staleness", "K|auto", TG_OPTION_TEXT, FIELD(staleness), .role = TG_DEFINING, .fallback = "0",
     .help = "how many of the latest batches' writes the memory lacks; auto takes the least that leaves no wait"},
    {"max-staleness", "K", TG_OPTION_INTEGER, FIELD(max_staleness), .most = 1e9, .negative_if_absent = true,
     .help = "the most that auto may take (default: k_max, at which half of a step's reads are stale)"},
    {"mitigate", "LAMBDA", TG_OPTION_REAL, FIELD(mitigate), .role = TG_DEFINING, .most = 1,
     .negative_if_absent = true,
     .help = "read an idle node's memory as this share of it, 0.95 say, and the rest from similar nodes"},
};

static const tg_option restart[] = {
    {"resume", NULL, TG_OPTION_SWITCH, FIELD(resume),
     .help = "go on from the run folder's newest whole checkpoint, or start if there is none"},
    {"checkpoint-steps", "N", TG_OPTION_INTEGER, FIELD(timer.checkpoint_steps), .most = 1e15,
     .help = "write a checkpoint every N steps, besides that of each epoch"},
    {"checkpoint-minutes", "M", TG_OPTION_REAL, FIELD(timer.checkpoint_minutes), .fallback = "15", .most = 1e9,
     .help = "and whenever the latest is this old; 0 never does"},
    {"time-limit", "TIME", TG_OPTION_TEXT, FIELD(timer.time_limit),
     .help = "stop with a checkpoint and status 75 within this time: seconds, 90m, 12h or [D-]H:M:S; 0 never "
             "does (default: the end of the SLURM job)"},
};

static const tg_option logging[] = {
    {"log-steps", "N", TG_OPTION_INTEGER, FIELD(logging.period), .fallback = "50", .least = 1, .most = 1e15,
     .alias = "print-freq",
     .help = "log loss, learning rate and summaries every N steps, and in each epoch's last"},
    {"summary", "NAME:mean|max|min|sum", TG_OPTION_LIST, FIELD(logging.summaries),
     .help = "also log an array of the model, or with NAME.grad its gradient; may be repeated"},
};

static const tg_option_group training_group = {"Training", training, TG_COUNT(training)};
static const tg_option_group staleness_group = {"Staleness", staleness, TG_COUNT(staleness)};
static const tg_option_group restart_group = {"Stopping and resuming", restart, TG_COUNT(restart)};
static const tg_option_group logging_group = {"TensorBoard", logging, TG_COUNT(logging)};

static const tg_option all[] = {
    {"output", "RUN", TG_OPTION_PATH, FIELD(output), .letter = 'o',
     .help = "the run folder: a new or empty one, unless with --resume (default: a new one under runs/)"},
    {"runs-folder", "DIR", TG_OPTION_PATH, FIELD(runs_folder),
     .help = "where a run without an output gets a new folder (default: a temporary one)"},
    {.type = TG_OPTION_GROUP, .group = &tg_model_table},
    {.type = TG_OPTION_GROUP, .group = &tg_task_table},
    {.type = TG_OPTION_GROUP, .group = &training_group},
    {.type = TG_OPTION_GROUP, FIELD(optimizing), .group = &tg_optimizing_table},
    {.type = TG_OPTION_GROUP, .group = &staleness_group},
    {.type = TG_OPTION_GROUP, .group = &restart_group},
    {.type = TG_OPTION_GROUP, FIELD(running), .group = &tg_running_table},
    {.type = TG_OPTION_GROUP, .group = &logging_group},
};
const tg_option_group tg_train_table = {NULL, all, TG_COUNT(all)};

static const tg_option recorded[] = {
    {NULL, "DATA", TG_OPTION_PATH, FIELD(data), .alias = "data", .role = TG_ADJUSTABLE},
    {.type = TG_OPTION_GROUP, .group = &tg_train_table},
};
const tg_option_group tg_record_table = {NULL, recorded, TG_COUNT(recorded)};

#define INCREMENT(name) .offset = offsetof(tg_increment_settings, name), .role = TG_ADJUSTABLE

static const tg_option increments[] = {
    {"first", "SHARE", TG_OPTION_REAL, INCREMENT(first), .least = 1e-9, .most = 1,
     .help = "the events to train on first, of which the last 15% validate (default: up to the test of --split)"},
    {"increment", "N", TG_OPTION_INTEGER, INCREMENT(events), .least = 1, .most = 1e15,
     .help = "events in an increment, which then grows to the end of its last timestamp (default: ten batches)"},
    {"every", "SPAN", TG_OPTION_REAL, INCREMENT(every), .least = 1e-300, .most = 1e300,
     .help = "or, begin an increment at each multiple of this time, in the data's unit"},
    {"tune-epochs", "N", TG_OPTION_INTEGER, INCREMENT(epochs), .fallback = "1", .most = 1e6,
     .help = "passes of fine-tuning over an increment; 0 only scores it"},
    {"tune-lr", "RATE", TG_OPTION_REAL, INCREMENT(rate), .negative_if_absent = true, .most = 1e38,
     .help = "their learning rate, which is constant (default: --lr)"},
    {"replay", "RATIO", TG_OPTION_REAL, INCREMENT(replay), .fallback = "0", .most = 1e6,
     .help = "old events that each pass trains on too, for each new one"},
    {"retain", "SPAN", TG_OPTION_REAL, INCREMENT(retain), .least = 1e-300, .most = 1e300,
     .help = "let events go that are this much older than an increment; they stay in the file (default: keep all)"},
};
const tg_option_group tg_increment_table = {"Increments", increments, TG_COUNT(increments)};
// clang-format on
