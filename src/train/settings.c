/* The flags of every command that trains or runs a model. */
#include "train/settings.h"

#include "train/job.h"

#define FIELD(name) .offset = offsetof(tg_train_settings, name)

// clang-format off
static const tg_option model[] = {
    {"model", NULL, TG_OPTION_CHOICE, FIELD(model), .role = TG_DEFINING, .fallback = "tgn",
     .choices = tg_model_names, .help = "the model"},
    {"dim", "N", TG_OPTION_INTEGER, FIELD(dim), .role = TG_DEFINING, .fallback = "100", .least = 2,
     .most = 16384, .help = "the width of memory, time encoding and embeddings"},
    {"fanout", "F[,F...]", TG_OPTION_TEXT, FIELD(fanout), .role = TG_DEFINING,
     .help = "neighbours sampled in each hop, and so the number of layers (default: 10)"},
    {"sampling", NULL, TG_OPTION_CHOICE, FIELD(sampling), .role = TG_DEFINING, .fallback = "recent",
     .choices = tg_sampling_names, .help = "which of a node's earlier events are its neighbours"},
    {"window", "SPAN", TG_OPTION_REAL, FIELD(window), .role = TG_DEFINING, .most = 1e300,
     .help = "sample only events this recent, in the data's unit of time (default: no limit)"},
    {"time-encoding", NULL, TG_OPTION_CHOICE, FIELD(time_encoding), .role = TG_DEFINING, .fallback = "fixed",
     .choices = tg_time_encoding_names, .help = "whether the encoding's frequencies and phases are trained"},
    {"dropout", "P", TG_OPTION_REAL, FIELD(dropout), .role = TG_DEFINING, .fallback = "0.1", .most = 0.99,
     .help = "the share of units dropped in training"},
};

static const tg_option training[] = {
    {"epochs", "N", TG_OPTION_INTEGER, FIELD(epochs), .role = TG_ADJUSTABLE, .fallback = "50", .least = 1,
     .most = 1e9, .help = "the most passes over the training split"},
    {"patience", "N", TG_OPTION_INTEGER, FIELD(patience), .role = TG_ADJUSTABLE, .fallback = "5", .most = 1e9,
     .help = "stop after this many epochs without a better validation AP; 0 never does"},
    {"max-steps", "N", TG_OPTION_INTEGER, FIELD(max_steps), .role = TG_ADJUSTABLE, .least = 1, .most = 1e15,
     .help = "stop after this many steps in all"},
    {"batch-size", "B", TG_OPTION_INTEGER, FIELD(batch_size), .role = TG_DEFINING, .least = 1, .most = 1e9,
     .help = "events in a step, over all ranks (default: 600)"},
    {"batch-per-rank", "B", TG_OPTION_INTEGER, FIELD(batch_per_rank), .least = 1, .most = 1e9,
     .help = "or, events in a step on each rank"},
    {"chunks", "C", TG_OPTION_INTEGER, FIELD(chunks), .role = TG_DEFINING, .fallback = "1", .least = 1,
     .most = 1024,
     .help = "shorten each epoch's first step by a random multiple of a batch over C, so that steps begin elsewhere"},
    {"keep-ties", NULL, TG_OPTION_SWITCH, FIELD(keep_ties), .role = TG_DEFINING,
     .help = "let a step grow to the end of its last timestamp"},
    {"negatives", NULL, TG_OPTION_CHOICE, FIELD(negatives), .role = TG_DEFINING, .fallback = "random",
     .choices = tg_negatives_names,
     .help = "an event's negative: any destination, any node, or /events/negative"},
    {"split", "A,B", TG_OPTION_TEXT, FIELD(split), .role = TG_DEFINING,
     .help = "where training and validation end, as two shares or two times (default: as stored, or 0.7,0.85)"},
    {"init", "FILE", TG_OPTION_PATH, FIELD(init), .role = TG_ADJUSTABLE,
     .help = "starting weights, from any file with a /model group"},
    {"seed", "S", TG_OPTION_INTEGER, FIELD(seed), .role = TG_DEFINING, .fallback = "0", .least = -9e18,
     .most = 9e18, .help = "decides starting weights, and training's negatives, neighbours and dropout"},
    {"save-scores", NULL, TG_OPTION_SWITCH, FIELD(save_scores), .help = "write the test logits to scores.h5"},
};

static const tg_option staleness[] = {
    {"staleness", "K|auto", TG_OPTION_TEXT, FIELD(staleness), .role = TG_DEFINING, .fallback = "0",
     .help = "how many of the latest steps' writes a step's memory lacks; auto takes the least that leaves no wait"},
    {"max-staleness", "K", TG_OPTION_INTEGER, FIELD(max_staleness), .most = 1e9, .negative_if_absent = true,
     .help = "the most that auto may take (default: k_max, at which half of a step's reads are stale)"},
    {"mitigate", "LAMBDA", TG_OPTION_REAL, FIELD(mitigate), .role = TG_DEFINING, .most = 1,
     .negative_if_absent = true,
     .help = "read an idle node's memory as this share of it, 0.95 say, and the rest from similar nodes"},
};

static const tg_option holding[] = {
    {"partition", "METHOD|PARTS.h5", TG_OPTION_TEXT, FIELD(partition), .fallback = "hash",
     .help = "which rank owns a node: a method of `tgpipe partition`, or its table"},
    {"cache", NULL, TG_OPTION_CHOICE, FIELD(cache), .fallback = "lookahead", .choices = tg_cache_names,
     .help = "which features a rank keeps of those that are on other ranks, off its GPU or on disk"},
    {"edge-cache-ratio", "R", TG_OPTION_REAL, FIELD(cache_ratio[TG_EDGE_FEATURES]), .most = 1,
     .negative_if_absent = true,
     .help = "the share of all events that it holds (default: 0.2, within 128 MiB)"},
    {"node-cache-ratio", "R", TG_OPTION_REAL, FIELD(cache_ratio[TG_NODE_FEATURES]), .most = 1,
     .negative_if_absent = true,
     .help = "the share of all nodes that it holds (default: 0.2, within 128 MiB)"},
    {"features-on-disk", NULL, TG_OPTION_SWITCH, FIELD(features_on_disk),
     .help = "leave features in the file, and read what the cache lacks"},
    {"placement", NULL, TG_OPTION_CHOICE, FIELD(placement), .fallback = "auto", .choices = tg_placement_names,
     .help = "where a GPU's graph, features and memory live; auto puts on the card what fits"},
};

static const tg_option watching[] = {
    {"timeout", "SECONDS", TG_OPTION_REAL, FIELD(timeout), .fallback = "600", .most = 1e9,
     .help = "end the job after this long in one wait for another rank or a GPU; 0 never does"},
    {"trace", "FILE", TG_OPTION_TEXT, FIELD(trace),
     .help = "write every rank's stages as a timeline for Perfetto"},
    {"progress", NULL, TG_OPTION_CHOICE, FIELD(progress), .fallback = "auto", .choices = tg_progress_names,
     .help = "auto is a bar on a terminal, and a line every ten seconds elsewhere"},
};

const tg_option_group tg_model_options = {"The model", model, TG_COUNT(model)};
static const tg_option_group training_group = {"Training", training, TG_COUNT(training)};
static const tg_option_group staleness_group = {"Staleness", staleness, TG_COUNT(staleness)};
static const tg_option_group holding_group = {"Where the data is held", holding, TG_COUNT(holding)};
static const tg_option_group watching_group = {"Watching the job", watching, TG_COUNT(watching)};

static const tg_option running[] = {
    {.type = TG_OPTION_GROUP, .group = &holding_group},
    {.type = TG_OPTION_GROUP, FIELD(hardware), .group = &tg_device_options},
    {.type = TG_OPTION_GROUP, .group = &watching_group},
};
const tg_option_group tg_running_options = {NULL, running, TG_COUNT(running)};

static const tg_option all[] = {
    {NULL, "DATA", TG_OPTION_PATH, FIELD(data), .alias = "data", .role = TG_ADJUSTABLE, .help = "the data set"},
    {"output", "RUN", TG_OPTION_PATH, FIELD(output), .letter = 'o', .required = true,
     .help = "the run folder: a new or empty one, unless with --resume"},
    {"config", "FILE", TG_OPTION_CONFIG, FIELD(config),
     .help = "more flags, one `name = value` a line; the command line overrides them"},
    {.type = TG_OPTION_GROUP, .group = &tg_model_options},
    {.type = TG_OPTION_GROUP, .group = &training_group},
    {.type = TG_OPTION_GROUP, FIELD(optimizing), .group = &tg_optimizing_options},
    {.type = TG_OPTION_GROUP, .group = &staleness_group},
    {.type = TG_OPTION_GROUP, FIELD(restart), .group = &tg_restart_options},
    {.type = TG_OPTION_GROUP, .group = &tg_running_options},
    {.type = TG_OPTION_GROUP, FIELD(logging), .group = &tg_logging_options},
};
const tg_option_group tg_train_options = {NULL, all, TG_COUNT(all)};
// clang-format on
