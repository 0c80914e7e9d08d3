/* The flags of every command that trains or runs a model. */
#include "train/settings.h"

#include "train/job.h"
#include "train/protocol.h"

#define FIELD(name) .offset = offsetof(tg_train_settings, name)
/* Its default is for train/resolve.h to choose. */
#define OF_THE_MODEL .role = TG_DEFINING, .negative_if_absent = true

const char *const tg_time_encoding_names[] = {[TG_TIME_FIXED] = "fixed", [TG_TIME_LEARNED] = "learned", NULL};
const char *const tg_encoder_names[] = {
    [TG_ENCODER_TRAINED] = "trained", [TG_ENCODER_FROZEN] = "frozen", NULL};
static const char *const weighting_names[] = {
    [TG_WEIGHTS_BALANCED] = "balanced", [TG_WEIGHTS_NONE] = "none", NULL};
static const char *const time_scale_names[] = {[TG_TIME_LOG] = "log", [TG_TIME_LINEAR] = "linear", NULL};
static const char *const residual_names[] = {
    [TG_RESIDUAL_LINEAR] = "linear", [TG_RESIDUAL_NONE] = "none", NULL};
static const char *const scaling_names[] = {[TG_SCALING_ROBUST] = "robust", [TG_SCALING_NONE] = "none", NULL};
static const char *const ties_names[] = {[TG_TIES_HOLD] = "hold", [TG_TIES_CUT] = "cut", NULL};
static const char *const collisions_names[] = {
    [TG_COLLISIONS_REDRAW] = "redraw", [TG_COLLISIONS_KEEP] = "keep", NULL};
static const char *const negative_nodes_names[] = {
    [TG_FROM_ALL_NODES] = "all", [TG_FROM_TRAINING_NODES] = "training", NULL};
static const char *const inductive_after_names[] = {
    [TG_AFTER_PREVIOUS_SPLIT] = "previous-split", [TG_AFTER_TRAINING] = "training", NULL};
static const char *const calibration_names[] = {
    [TG_CALIBRATE_ON_VALIDATION] = "validation", [TG_CALIBRATE_NEVER] = "none", NULL};

// clang-format off
static const tg_option model[] = {
    {"model", NULL, TG_OPTION_CHOICE, FIELD(model), .role = TG_DEFINING, .fallback = "tgn",
     .choices = tg_model_names, .help = "the model"},
    {"dim", "N", TG_OPTION_INTEGER, FIELD(dim), .role = TG_DEFINING, .least = 2, .most = 16384,
     .help = "the width of memory, time encoding and embeddings (default: 100; 128 for pair)"},
    {"heads", "N", TG_OPTION_INTEGER, FIELD(heads), .role = TG_DEFINING, .least = 1, .most = 64,
     .help = "of attention (default: 2; 8 for gat, whose last layer has one)"},
    {"fanout", "F[,F...]", TG_OPTION_TEXT, FIELD(fanout), .role = TG_DEFINING,
     .help = "neighbours sampled in each hop, and so the number of layers (default: the model's)"},
    {"sampling", NULL, TG_OPTION_CHOICE, FIELD(sampling), OF_THE_MODEL, .choices = tg_sampling_names,
     .help = "which of a node's earlier events are its neighbours (default: the model's)"},
    {"window", "auto|SPAN", TG_OPTION_REAL, FIELD(window), OF_THE_MODEL, .automatic = true, .most = 1e300,
     .alias = "snapshot-time-window",
     .help = "sample only events this recent, in the data's unit of time; 0 is no limit. For dysat it is one "
             "snapshot (default: auto for the models that see no times, else 0)"},
    {"directed", NULL, TG_OPTION_SWITCH, FIELD(directed), .role = TG_DEFINING,
     .help = "a node's neighbours are only those of the events that it is the source of"},
    {"snapshots", "N", TG_OPTION_INTEGER, FIELD(snapshots), .role = TG_DEFINING, .least = 1,
     .most = TG_MAX_BLOCKS, .help = "of dysat (default: 3)"},
    {"mailbox", "N", TG_OPTION_INTEGER, FIELD(mailbox), .role = TG_DEFINING, .least = 1, .most = 1000,
     .help = "the mails that a node keeps in apan (default: 10)"},
    {"time-encoding", NULL, TG_OPTION_CHOICE, FIELD(time_encoding), OF_THE_MODEL,
     .choices = tg_time_encoding_names,
     .help = "whether the encoding's frequencies and phases are trained (default: fixed)"},
    {"time-unit", "auto|SPAN", TG_OPTION_REAL, FIELD(time_unit), .role = TG_DEFINING, .automatic = true, .least = 1e-300,
     .most = 1e300, .help = "what the model counts time in (default: auto, the training split's typical gap)"},
    {"time-scale", NULL, TG_OPTION_CHOICE, FIELD(time_scale), OF_THE_MODEL, .choices = time_scale_names,
     .help = "whether the encoding takes a span's logarithm, or the span itself (default: log)"},
    {"feature-scaling", NULL, TG_OPTION_CHOICE, FIELD(feature_scaling), OF_THE_MODEL, .choices = scaling_names,
     .help = "robust centres and scales each feature, and compresses its tails (default: robust)"},
    {"drop-features", "NAME[,NAME...]", TG_OPTION_TEXT, FIELD(drop_features), .role = TG_DEFINING,
     .help = "features that the model reads as 0, by name or by number from 0; node:NAME is a node feature"},
    {"activation", NULL, TG_OPTION_CHOICE, FIELD(activation), OF_THE_MODEL, .choices = tg_activation_names,
     .help = "of the embedding's layers (default: relu; elu for gat)"},
    {"norm", NULL, TG_OPTION_CHOICE, FIELD(norm), OF_THE_MODEL, .choices = tg_norm_names,
     .help = "of the embedding's layers (default: layer; none for graphsage and gat)"},
    {"aggregator", "NAME[,NAME...]", TG_OPTION_TEXT, FIELD(aggregator), .role = TG_DEFINING,
     .help = "of graphsage: mean, gcn, pool, lstm, sum, max, min or std; a list concatenates (default: mean)"},
    {"residual", NULL, TG_OPTION_CHOICE, FIELD(residual), OF_THE_MODEL, .choices = residual_names,
     .help = "of gat: whether each layer adds a projection of the node's own row (default: linear)"},
    {"dropout", "P", TG_OPTION_REAL, FIELD(dropout), OF_THE_MODEL, .most = 0.99,
     .help = "the share of units dropped in training (default: 0.1)"},
    {"time-jitter", "F", TG_OPTION_REAL, FIELD(time_jitter), .role = TG_DEFINING, .least = 1, .most = 1e6,
     .help = "training stretches each batch's spans of time by a random factor from 1/F to F (default: 10; 30 for jodie)"},
    {"pair-history", NULL, TG_OPTION_SWITCH, FIELD(pair_history), .role = TG_DEFINING,
     .help = "add the scorer of --model pair to this model's, or its numbers to a classifier"},
    {"task", NULL, TG_OPTION_CHOICE, FIELD(task), .role = TG_DEFINING, .fallback = "link",
     .choices = tg_task_names,
     .help = "predict an event's destination; or its label, as its source's class or as its own"},
};

static const tg_option task[] = {
    {"protocol", NULL, TG_OPTION_CHOICE, FIELD(protocol), .negative_if_absent = true, .choices = tg_protocol_names,
     .help = "take the conventions of the models' papers (plain) or of that system, for flags that aren't given"},
    {"negatives", NULL, TG_OPTION_CHOICE, FIELD(negatives), OF_THE_MODEL, .choices = tg_negatives_names,
     .help = "what an event is scored against (default: random)"},
    {"collisions", NULL, TG_OPTION_CHOICE, FIELD(collisions), OF_THE_MODEL, .choices = collisions_names,
     .help = "what becomes of a drawn negative that is the true destination (default: redraw)"},
    {"negative-nodes", NULL, TG_OPTION_CHOICE, FIELD(negative_nodes), OF_THE_MODEL, .choices = negative_nodes_names,
     .help = "the nodes that training draws from under --negatives nodes (default: all)"},
    {"inductive-after", NULL, TG_OPTION_CHOICE, FIELD(inductive_after), OF_THE_MODEL, .choices = inductive_after_names,
     .help = "when the pairs of --negatives inductive first met (default: previous-split)"},
    {"train-negatives", "K", TG_OPTION_INTEGER, FIELD(train_negatives), .role = TG_DEFINING, .least = 1,
     .most = 10000, .help = "negatives for each training event (default: 1; 8 for pair)"},
    {"loss", NULL, TG_OPTION_CHOICE, FIELD(loss), OF_THE_MODEL, .choices = tg_loss_names,
     .help = "binary cross-entropy, a softmax over the candidates, or their sum (default: bce; both for pair)"},
    {"encoder", NULL, TG_OPTION_CHOICE, FIELD(encoder), OF_THE_MODEL, .choices = tg_encoder_names,
     .help = "whether a classifier's embeddings are trained with it (default: frozen with --init)"},
    {"class-weights", NULL, TG_OPTION_CHOICE, FIELD(class_weights), OF_THE_MODEL, .choices = weighting_names,
     .help = "balanced makes each class count equally in the loss (default: none)"},
    {"calibration", NULL, TG_OPTION_CHOICE, FIELD(calibration), OF_THE_MODEL, .choices = calibration_names,
     .help = "what a classifier's probabilities are fitted to (default: validation)"},
    {"trust-features", NULL, TG_OPTION_SWITCH, FIELD(trust_features),
     .help = "train a classifier even though one feature gives the label away"},
    {"holdout-nodes", "SHARE", TG_OPTION_REAL, FIELD(holdout), .role = TG_DEFINING, .most = 1,
     .negative_if_absent = true, .help = "keep this share of the nodes, and their events, out of training"},
    {"eval-seed", "S", TG_OPTION_INTEGER, FIELD(eval_seed), .role = TG_DEFINING, .fallback = "0",
     .least = -9e18, .most = 9e18, .help = "decides the held-out nodes, and evaluation's negatives and neighbours"},
    {"select", NULL, TG_OPTION_CHOICE, FIELD(select), OF_THE_MODEL, .choices = tg_metric_choices,
     .help = "the validation figure that picks the best epoch (default: ap, mrr or accuracy)"},
};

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
    {"eval-batch-size", "N", TG_OPTION_INTEGER, FIELD(eval_batch_size), .role = TG_DEFINING, .least = 1,
     .most = 1e9, .help = "the batch of validation, test and prediction (default: that of training)"},
    {"chunks", "C", TG_OPTION_INTEGER, FIELD(chunks), .role = TG_DEFINING, .least = 1,
     .most = 1024, .alias = "num-chunks",
     .help = "shorten each epoch's first step by a random multiple of a batch over C, so that steps begin elsewhere "
             "(default: 1)"},
    {"ties", NULL, TG_OPTION_CHOICE, FIELD(ties), OF_THE_MODEL, .choices = ties_names,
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
static const tg_option_group task_group = {"The task", task, TG_COUNT(task)};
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
    {NULL, "DATA", TG_OPTION_PATH, FIELD(data), .alias = "data", .role = TG_ADJUSTABLE, 
     .help = "a data set; for train, also a file or folder that `tgpipe import` takes"},
    {"output", "RUN", TG_OPTION_PATH, FIELD(output), .letter = 'o',
     .help = "the run folder: a new or empty one, unless with --resume (default: a new one under runs/)"},
    {"config", "FILE", TG_OPTION_CONFIG, FIELD(config),
     .help = "more flags, one `name = value` a line; the command line overrides them"},
    {.type = TG_OPTION_GROUP, .group = &tg_model_options},
    {.type = TG_OPTION_GROUP, .group = &task_group},
    {.type = TG_OPTION_GROUP, .group = &training_group},
    {.type = TG_OPTION_GROUP, FIELD(optimizing), .group = &tg_optimizing_options},
    {.type = TG_OPTION_GROUP, .group = &staleness_group},
    {.type = TG_OPTION_GROUP, FIELD(restart), .group = &tg_restart_options},
    {.type = TG_OPTION_GROUP, .group = &tg_running_options},
    {.type = TG_OPTION_GROUP, FIELD(logging), .group = &tg_logging_options},
};
const tg_option_group tg_train_options = {NULL, all, TG_COUNT(all)};
// clang-format on
