#include "api/resolve.h"

#include <math.h>

#include "api/protocol.h"
#include "base/names.h"

enum { USUAL_DIM = 100, USUAL_SNAPSHOTS = 3, USUAL_SLOTS = 10, MOST_EPOCHS = 50, USUAL_PATIENCE = 5 };
enum { NEGATIVES_BESIDE_PAIRS = 4 }; /* at most, since the pairs then outweigh them */
static const double usual_dropout = 0.1, usual_jitter = 10, usual_rate = 1e-4, highest_rate = 0.02;

/* Once the rate has decayed to this share of its peak, further epochs change nothing that matters. */
static const double spent_rate = 0.005;

int tg_options_model(const tg_options *s)
{
    int model = s->model;
    if (model < 0) tg_names_find(tg_model_names, s->protocol < 0 ? "hybrid" : "tgn", "{model}", &model);
    return model;
}

const tg_model_kind *tg_options_defaults(const tg_options *s)
{
    const tg_model_kind *kind = tg_model_kinds[s->model];
    return s->task != TG_TASK_LINK && kind->for_labels ? kind->for_labels : kind;
}

/* The papers' protocols train on random negatives, whatever they test with. */
bool tg_options_train_on_pairs(const tg_options *s)
{
    return (s->negatives == TG_NEGATIVES_HISTORICAL || s->negatives == TG_NEGATIVES_INDUCTIVE) &&
           s->protocol < 0 && !(tg_model_kinds[s->model]->traits & TG_LOOKS_UP_PAIRS);
}

unsigned tg_options_traits(const tg_options *s)
{
    const tg_model_kind *kind = tg_model_kinds[s->model];

    return (kind->traits & ~(s->task == TG_TASK_LINK ? 0U : TG_HAS_VECTORS)) |
           (kind->embed ? TG_HAS_EMBEDDINGS : 0) | (s->pair_history ? TG_HAS_PAIR_HISTORY : 0);
}

/* ---- Flags that don't apply ---- */

/* What a job has besides its model's traits. */
enum {
    HAS_CLASSES = 1 << 25,
    NODE_NEGATIVES = 1 << 26,
    INDUCTIVE_NEGATIVES = 1 << 27,
    LINKS = 1 << 28,
    CLASSIFIES = 1 << 29,
    LEARNS = 1 << 30
};

/* A flag applies with any of `some`, if there are some, and all of `all`. The optimizer's need LEARNS. */
static const struct {
    const char *flag;
    unsigned some, all;
} needs[] = {{"dim", 0, LEARNS},
             {"heads", TG_HAS_HEADS, 0},
             {"fanout", TG_HAS_HOPS | TG_HAS_MAILBOX, 0},
             {"sampling", TG_HAS_HOPS, 0},
             {"window", TG_HAS_HOPS | TG_HAS_MAILBOX, 0},
             {"directed", TG_HAS_HOPS | TG_HAS_MAILBOX | TG_HAS_PAIR_HISTORY, 0},
             {"snapshots", TG_HAS_SNAPSHOTS, 0},
             {"mailbox", TG_HAS_MAILBOX, 0},
             {"time-encoding", TG_ENCODES_TIME, 0},
             {"time-unit", TG_HAS_EMBEDDINGS | TG_HAS_FULL_HISTORY, 0},
             {"time-scale", TG_ENCODES_TIME, 0},
             {"time-jitter", TG_ENCODES_TIME, 0},
             {"feature-scaling", 0, LEARNS},
             {"drop-features", 0, LEARNS},
             {"activation", TG_HAS_ACTIVATION, 0},
             {"norm", TG_HAS_EMBEDDINGS, 0},
             {"aggregator", TG_HAS_AGGREGATOR, 0},
             {"residual", TG_HAS_RESIDUAL, 0},
             {"dropout", TG_HAS_DROPOUT | CLASSIFIES, 0},
             {"pair-history", TG_HAS_EMBEDDINGS, 0},
             {"outcome-delay", TG_HAS_FULL_HISTORY | CLASSIFIES, 0},
             {"staleness", TG_HAS_MEMORY | TG_HAS_VECTORS, 0},
             {"max-staleness", TG_HAS_MEMORY | TG_HAS_VECTORS, 0},
             {"mitigate", TG_HAS_MEMORY, 0},
             {"negatives", 0, LINKS},
             {"collisions", 0, LINKS},
             {"negative-nodes", 0, NODE_NEGATIVES | LEARNS},
             {"inductive-after", 0, INDUCTIVE_NEGATIVES},
             {"train-negatives", 0, LINKS | LEARNS},
             {"hard-negatives", 0, LINKS | LEARNS},
             {"directions", 0, LINKS | LEARNS},
             {"loss", 0, LINKS | LEARNS},
             {"encoder", TG_HAS_EMBEDDINGS, CLASSIFIES},
             {"class-weights", 0, HAS_CLASSES},
             {"calibration", 0, HAS_CLASSES},
             {"trust-features", 0, CLASSIFIES},
             {"epochs", 0, LEARNS},
             {"patience", 0, LEARNS},
             {"chunks", 0, LEARNS},
             {"time-slices", 0, LEARNS},
             {"max-steps", 0, LEARNS},
             {"init", 0, LEARNS},
             {"seed", 0, LEARNS},
             {"checkpoint-steps", 0, LEARNS},
             {"log-steps", 0, LEARNS},
             {"summary", 0, LEARNS}};

/* The static models' last layer has no activation, and one head. */
static unsigned lost_to_one_hop(const tg_options *s)
{
    const bool one_hop = s->fanout && !strchr(s->fanout, ',');
    return one_hop && (tg_options_traits(s) & TG_STATIC) == TG_STATIC
               ? tg_options_traits(s) & (TG_HAS_ACTIVATION | TG_HAS_HEADS)
               : 0;
}

static unsigned abilities_of(const tg_options *s)
{
    const unsigned traits = tg_options_traits(s) & ~lost_to_one_hop(s);
    const unsigned negatives = (s->negatives == TG_NEGATIVES_NODES ? NODE_NEGATIVES : 0) |
                               (s->negatives == TG_NEGATIVES_INDUCTIVE ? INDUCTIVE_NEGATIVES : 0);
    return traits | (s->task == TG_TASK_LINK ? LINKS | negatives : CLASSIFIES) |
           (s->task == TG_TASK_NODE || s->task == TG_TASK_EVENT ? HAS_CLASSES : 0) |
           (traits & TG_LOOKS_UP_PAIRS ? 0 : LEARNS);
}

static bool is_of_optimizing(const char *flag)
{
    tg_option_list list;
    tg_options_flatten(&list, tg_optimizing_table.options, tg_optimizing_table.count);
    for (int i = 0; i < list.count; i++)
        if (!strcmp(list.options[i].name, flag)) return true;
    return false;
}

static bool is_served(const char *flag, unsigned has)
{
    for (int i = 0; i < TG_COUNT(needs); i++)
        if (!strcmp(needs[i].flag, flag))
            return (!needs[i].some || has & needs[i].some) && (has & needs[i].all) == needs[i].all;
    return has & LEARNS || !is_of_optimizing(flag);
}

static bool applies(const tg_options *s, const char *flag)
{
    return is_served(flag, abilities_of(s));
}

static void note_inapplicable(const tg_options *s, const char *flag, const tg_comm *comm)
{
    const char *model = tg_model_names[s->model];
    if (is_served(flag, abilities_of(s) | lost_to_one_hop(s)))
        tg_comm_note(comm, "note: {%s} does not apply to {model} %s with one hop", flag, model);
    else if (s->task == TG_TASK_LINK &&
             is_served(flag, abilities_of(s) | NODE_NEGATIVES | INDUCTIVE_NEGATIVES))
        tg_comm_note(comm, "note: {%s} does not apply to these {negatives}", flag);
    else
        tg_comm_note(comm, "note: {%s} does not apply to {model} %s with {task} %s", flag, model,
                     tg_task_names[s->task]);
}

/* Notes those that were `given`, and not those that a protocol has added. */
static void drop_inapplicable(tg_options *s, const tg_options *given, const tg_comm *comm)
{
    tg_option_list list;
    tg_options_flatten(&list, tg_train_table.options, tg_train_table.count);
    for (const tg_option *option = list.options; option < list.options + list.count; option++) {
        if (applies(s, option->name) || tg_option_is_default(option, s)) continue;

        if (comm && !tg_option_is_default(option, given)) note_inapplicable(s, option->name, comm);
        tg_option_assign(option, NULL, s);
    }
}

/* ---- Defaults ---- */

/* Snapshots always have a length. No limit is recorded only where it isn't the default. */
static void complete_window(tg_options *s, const tg_model_kind *kind)
{
    const double usual = kind->window > 0 ? kind->window : kind->window_quantile > 0 ? TG_AUTO : -1;
    if (s->window == -1 || (s->window == 0 && (usual == -1 || kind->traits & TG_HAS_SNAPSHOTS)))
        s->window = usual;
}

static void complete_model(tg_options *s, const tg_model_kind *kind)
{
    if (!s->dim && applies(s, "dim")) s->dim = kind->dim ? kind->dim : USUAL_DIM;
    if (!s->heads) s->heads = kind->heads;
    if (!s->fanout) s->fanout = kind->fanout;
    complete_window(s, kind);
    if (s->sampling < 0 && applies(s, "sampling")) s->sampling = kind->sampling;
    if (!s->snapshots && applies(s, "snapshots")) s->snapshots = USUAL_SNAPSHOTS;
    if (!s->mailbox && applies(s, "mailbox")) s->mailbox = USUAL_SLOTS;
    if (s->time_encoding < 0 && applies(s, "time-encoding")) s->time_encoding = TG_TIME_FIXED;
    if (s->time_unit == 0 && applies(s, "time-unit")) s->time_unit = TG_AUTO;
    if (s->time_scale < 0 && applies(s, "time-scale")) s->time_scale = TG_TIME_LOG;
    if (s->feature_scaling < 0 && applies(s, "feature-scaling")) s->feature_scaling = TG_SCALING_ROBUST;
    if (s->activation < 0 && applies(s, "activation")) s->activation = kind->activation;
    if (s->norm < 0 && applies(s, "norm")) s->norm = kind->norm;
    if (!s->aggregator && applies(s, "aggregator")) s->aggregator = tg_aggregator_names[TG_AGGREGATE_MEAN];
    if (s->residual < 0 && applies(s, "residual")) s->residual = TG_RESIDUAL_LINEAR;
    if (s->dropout < 0 && applies(s, "dropout")) s->dropout = usual_dropout;
}

static void complete_task(tg_options *s, const tg_model_kind *kind)
{
    const bool links = s->task == TG_TASK_LINK;
    if (s->negatives < 0 && links)
        s->negatives = tg_metric_ranks(s->select) ? TG_NEGATIVES_ALL : TG_NEGATIVES_RANDOM;
    if (s->collisions < 0 && links) s->collisions = TG_COLLISIONS_REDRAW;
    if (s->negative_nodes < 0 && applies(s, "negative-nodes")) s->negative_nodes = TG_FROM_ALL_NODES;
    if (s->inductive_after < 0 && applies(s, "inductive-after")) s->inductive_after = TG_AFTER_PREVIOUS_SPLIT;
    if (!s->train_negatives && applies(s, "train-negatives"))
        s->train_negatives = tg_max(
            1, tg_min(kind->negatives, tg_options_train_on_pairs(s) ? NEGATIVES_BESIDE_PAIRS : INT32_MAX));
    if (s->hard_negatives < 0 && applies(s, "hard-negatives"))
        s->hard_negatives = (int64_t)(kind->hard_share * (double)s->train_negatives);
    if (s->directions < 0 && applies(s, "directions"))
        s->directions = s->directed ? TG_DIRECTIONS_FORWARD : TG_DIRECTIONS_AUTO;
    if (s->loss < 0 && applies(s, "loss")) s->loss = kind->loss;
    if (s->encoder < 0 && applies(s, "encoder"))
        s->encoder = s->init ? TG_ENCODER_FROZEN : TG_ENCODER_TRAINED;
    if (s->class_weights < 0 && applies(s, "class-weights")) s->class_weights = TG_WEIGHTS_NONE;
    if (s->calibration < 0 && applies(s, "calibration")) s->calibration = TG_CALIBRATE_ON_VALIDATION;
}

/* How the defaults differ for a batch of another size than the model's own. */
typedef struct {
    double rate, warmup; /* a factor, and steps */
    double length;       /* a factor of the epochs that the rate takes to decay, and of the patience */
} batch_effects;

/* A batch of r times the size has r times fewer steps to learn in. Its rate is higher by a power of r between
 * the root that suits Adam's noise and the r that keeps an epoch's progress. Where an epoch has few steps
 * left, that is not enough, and the run takes more epochs. */
static batch_effects effects_of_batch(const tg_options *s, const tg_model_kind *kind)
{
    static const double rate_power = 0.75, longest_warmup = 20, steps_a_decay = 40, length_power = 0.4;
    const double events = s->training_events ? (double)s->training_events : INFINITY;
    const double batch = fmin((double)s->batch_size, events), r = batch / (double)kind->batch_size;
    if (r < 1 && kind->shuffles) return (batch_effects){pow(r, rate_power), 0, 1};
    if (r <= 1 || s->protocol >= 0) return (batch_effects){1, 0, 1};
    return (batch_effects){pow(r, rate_power), r < 2 ? 0 : fmin(longest_warmup, floor(r)),
                           fmax(1, fmin(steps_a_decay / ceil(events / batch), pow(r, length_power)))};
}

static void complete_training(tg_options *s, const tg_model_kind *kind)
{
    tg_optimizing_settings *optimizing = &s->optimizing;
    const bool chooses_rate = optimizing->rate < 0 && applies(s, "lr");
    batch_effects batch = chooses_rate ? effects_of_batch(s, kind) : (batch_effects){1, 0, 1};
    if (chooses_rate)
        optimizing->rate = fmin(highest_rate, batch.rate * (kind->rate > 0 ? kind->rate : usual_rate));
    if (optimizing->schedule >= 0 || optimizing->decay_every > 0) batch.length = 1;
    if (batch.length > 1) optimizing->decay_every = batch.length;
    if (optimizing->schedule < 0) {
        optimizing->schedule = kind->decay > 0 ? TG_SCHEDULE_EXPONENTIAL : TG_SCHEDULE_CONSTANT;
        if (optimizing->decay_factor == 0) optimizing->decay_factor = kind->decay;
    }
    const bool jitters = s->time_scale == TG_TIME_LOG && s->encoder != TG_ENCODER_FROZEN;
    if (s->time_jitter == 0 && applies(s, "time-jitter"))
        s->time_jitter = !jitters ? 1 : kind->time_jitter > 0 ? kind->time_jitter : usual_jitter;
    if (s->ties < 0) s->ties = TG_TIES_HOLD;
    if (!s->chunks) s->chunks = 1;
    if (!s->time_slices) s->time_slices = applies(s, "time-slices") ? TG_AUTO : 1;
    if (s->patience < 0) s->patience = (int64_t)ceil(USUAL_PATIENCE * batch.length);
    if (!s->epochs)
        s->epochs =
            (int64_t)fmin(MOST_EPOCHS * batch.length, ceil(tg_schedule_epochs_until(optimizing, spent_rate)));
    if (optimizing->warmup < 0) optimizing->warmup = batch.warmup;
    if (!(abilities_of(s) & LEARNS)) s->epochs = 1;
}

static int64_t usual_batch(const tg_options *s, const tg_model_kind *kind)
{
    const int64_t least = 32, least_steps = 64; /* of an epoch */
    int64_t batch = kind->batch_size;
    while (kind->shuffles && s->training_events && batch > least && least_steps * batch > s->training_events)
        batch /= 2;
    return batch;
}

tg_status tg_options_resolve(tg_options *s, int ranks, const tg_comm *comm)
{
    s->model = tg_options_model(s);
    const tg_model_kind *kind = tg_options_defaults(s);
    if (s->task != TG_TASK_LINK && kind->traits & TG_LOOKS_UP_PAIRS)
        return tg_fail(TG_BAD_INPUT, "{task} %s: {model} %s only scores links", tg_task_names[s->task],
                       tg_model_names[s->model]);

    if (s->batch_size && s->batch_per_rank)
        return tg_fail(TG_BAD_INPUT, "give {batch-size} or {batch-per-rank}, not both");
    const tg_options given = *s;
    tg_protocol_choose(s, ranks);
    if (!s->batch_size) s->batch_size = s->batch_per_rank ? s->batch_per_rank * ranks : usual_batch(s, kind);
    if (kind->shuffles && !s->eval_batch_size) s->eval_batch_size = s->batch_size;
    drop_inapplicable(s, &given, comm);
    complete_model(s, kind);
    complete_task(s, kind);
    complete_training(s, kind);
    if (s->optimizing.rate > 0) s->optimizing.rate *= tg_protocol_rate_factor(s, ranks);
    if (comm) tg_protocol_announce(s, comm);
    if (s->hard_negatives >= tg_max(1, s->train_negatives))
        return tg_fail(TG_BAD_INPUT, "{hard-negatives} %lld leaves no random one; raise {train-negatives}",
                       (long long)s->hard_negatives);
    if (s->directed && s->directions >= 0 && s->directions != TG_DIRECTIONS_FORWARD)
        return tg_fail(TG_BAD_INPUT,
                       "{directed} lists an event with its source alone, so {directions} must be forward");
    if (s->time_slices > s->batch_size)
        return tg_fail(
            TG_BAD_INPUT,
            "{time-slices} %lld is more than a batch's %lld events, and each slice needs one; raise "
            "{batch-size}",
            (long long)s->time_slices, (long long)s->batch_size);
    if (s->chunks > s->batch_size / tg_max(1, s->time_slices))
        return tg_fail(TG_BAD_INPUT, "{chunks} %lld is more than a batch has events", (long long)s->chunks);
    return TG_OK;
}
