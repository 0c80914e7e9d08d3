#include "train/resolve.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/names.h"
#include "io/metrics.h"
#include "io/record.h"
#include "train/local_events.h"
#include "train/protocol.h"

enum {
    MAX_FANOUT = 10000,
    MAX_LSTM_CELLS = 256, /* each is ops of the graph */
    USUAL_DIM = 100,
    USUAL_SNAPSHOTS = 3,
    USUAL_SLOTS = 10,
    MOST_EPOCHS = 50,
    USUAL_PATIENCE = 5
};
static const double usual_dropout = 0.1, usual_jitter = 10, usual_rate = 1e-4;

/* Once the rate has decayed to this share of its peak, further epochs change nothing that matters. */
static const double spent_rate = 0.005;

static unsigned traits_of(const tg_train_settings *s)
{
    const tg_model_kind *kind = tg_model_kinds[s->model];
    const bool paired = s->pair_history && !s->inference.embeds;
    return kind->traits | (kind->embed ? TG_HAS_EMBEDDINGS : 0) | (paired ? TG_HAS_PAIR_HISTORY : 0);
}

/* ---- Flags that don't apply ---- */

/* What a job has besides its model's traits. */
enum {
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
             {"time-unit", TG_HAS_EMBEDDINGS, 0},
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
             {"staleness", TG_HAS_MEMORY, 0},
             {"max-staleness", TG_HAS_MEMORY, 0},
             {"mitigate", TG_HAS_MEMORY, 0},
             {"negatives", 0, LINKS},
             {"collisions", 0, LINKS},
             {"negative-nodes", 0, NODE_NEGATIVES | LEARNS},
             {"inductive-after", 0, INDUCTIVE_NEGATIVES},
             {"train-negatives", 0, LINKS | LEARNS},
             {"loss", 0, LINKS | LEARNS},
             {"encoder", TG_HAS_EMBEDDINGS, CLASSIFIES},
             {"class-weights", 0, CLASSIFIES},
             {"calibration", 0, CLASSIFIES},
             {"trust-features", 0, CLASSIFIES},
             {"epochs", 0, LEARNS},
             {"patience", 0, LEARNS},
             {"chunks", 0, LEARNS},
             {"max-steps", 0, LEARNS},
             {"init", 0, LEARNS},
             {"seed", 0, LEARNS},
             {"checkpoint-steps", 0, LEARNS},
             {"log-steps", 0, LEARNS},
             {"summary", 0, LEARNS}};

/* The static models' last layer has no activation, and one head. */
static unsigned lost_to_one_hop(const tg_train_settings *s)
{
    const bool one_hop = s->fanout && !strchr(s->fanout, ',');
    return one_hop && (traits_of(s) & TG_STATIC) == TG_STATIC
               ? traits_of(s) & (TG_HAS_ACTIVATION | TG_HAS_HEADS)
               : 0;
}

static unsigned abilities_of(const tg_train_settings *s)
{
    const unsigned traits = traits_of(s) & ~lost_to_one_hop(s);
    const unsigned negatives = (s->negatives == TG_NEGATIVES_NODES ? NODE_NEGATIVES : 0) |
                               (s->negatives == TG_NEGATIVES_INDUCTIVE ? INDUCTIVE_NEGATIVES : 0);
    return traits | (s->task == TG_TASK_LINK ? LINKS | negatives : CLASSIFIES) |
           (traits & TG_LOOKS_UP_PAIRS ? 0 : LEARNS);
}

static bool is_of_optimizing(const char *flag)
{
    tg_option_list list;
    tg_options_flatten(&list, tg_optimizing_options.options, tg_optimizing_options.count);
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

static bool applies(const tg_train_settings *s, const char *flag)
{
    return is_served(flag, abilities_of(s));
}

static void note_inapplicable(const tg_train_settings *s, const char *flag, const tg_comm *comm)
{
    const char *model = tg_model_names[s->model];
    if (is_served(flag, abilities_of(s) | lost_to_one_hop(s)))
        tg_comm_note(comm, "note: --%s does not apply to --model %s with one hop", flag, model);
    else if (s->task == TG_TASK_LINK &&
             is_served(flag, abilities_of(s) | NODE_NEGATIVES | INDUCTIVE_NEGATIVES))
        tg_comm_note(comm, "note: --%s does not apply to these --negatives", flag);
    else
        tg_comm_note(comm, "note: --%s does not apply to --model %s with --task %s", flag, model,
                     tg_task_names[s->task]);
}

/* Notes those that were `given`, and not those that a protocol has added. */
static void drop_inapplicable(tg_train_settings *s, const tg_train_settings *given, const tg_comm *comm)
{
    tg_option_list list;
    tg_options_flatten(&list, tg_train_options.options, tg_train_options.count);
    for (const tg_option *option = list.options; option < list.options + list.count; option++) {
        if (!option->name || applies(s, option->name) || tg_option_is_default(option, s)) continue;
        const bool recorded = s->inference.width || s->restart.inherited;
        if (comm && !recorded && !tg_option_is_default(option, given))
            note_inapplicable(s, option->name, comm);
        tg_option_assign(option, NULL, s);
    }
}

/* ---- Defaults ---- */

/* Snapshots always have a length. No limit is recorded only where it isn't the default. */
static void complete_window(tg_train_settings *s, const tg_model_kind *kind)
{
    const double usual = kind->window > 0 ? kind->window : kind->window_quantile > 0 ? TG_AUTO : -1;
    if (s->window == -1 || (s->window == 0 && (usual == -1 || kind->traits & TG_HAS_SNAPSHOTS)))
        s->window = usual;
}

static void complete_model(tg_train_settings *s, const tg_model_kind *kind)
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

static void complete_task(tg_train_settings *s, const tg_model_kind *kind)
{
    const bool links = s->task == TG_TASK_LINK;
    if (s->negatives < 0 && links)
        s->negatives =
            s->select == TG_MRR || s->select == TG_HITS_AT_10 ? TG_NEGATIVES_ALL : TG_NEGATIVES_RANDOM;
    if (s->collisions < 0 && links) s->collisions = TG_COLLISIONS_REDRAW;
    if (s->negative_nodes < 0 && applies(s, "negative-nodes")) s->negative_nodes = TG_FROM_ALL_NODES;
    if (s->inductive_after < 0 && applies(s, "inductive-after")) s->inductive_after = TG_AFTER_PREVIOUS_SPLIT;
    if (!s->train_negatives && applies(s, "train-negatives")) s->train_negatives = tg_max(1, kind->negatives);
    if (s->loss < 0 && applies(s, "loss")) s->loss = kind->loss;
    if (s->encoder < 0 && applies(s, "encoder"))
        s->encoder = s->init ? TG_ENCODER_FROZEN : TG_ENCODER_TRAINED;
    if (s->class_weights < 0 && !links) s->class_weights = TG_WEIGHTS_NONE;
    if (s->calibration < 0 && !links) s->calibration = TG_CALIBRATE_ON_VALIDATION;
}

static void complete_training(tg_train_settings *s, const tg_model_kind *kind)
{
    tg_optimizing_settings *optimizing = &s->optimizing;
    if (optimizing->rate < 0 && applies(s, "lr")) optimizing->rate = kind->rate > 0 ? kind->rate : usual_rate;
    if (optimizing->schedule < 0) {
        optimizing->schedule = kind->decay > 0 ? TG_SCHEDULE_EXPONENTIAL : TG_SCHEDULE_CONSTANT;
        if (optimizing->decay_factor == 0) optimizing->decay_factor = kind->decay;
    }
    const bool jitters = s->time_scale == TG_TIME_LOG && s->encoder != TG_ENCODER_FROZEN;
    if (s->time_jitter == 0 && applies(s, "time-jitter"))
        s->time_jitter = !jitters ? 1 : kind->time_jitter > 0 ? kind->time_jitter : usual_jitter;
    if (s->ties < 0) s->ties = TG_TIES_HOLD;
    if (!s->chunks) s->chunks = 1;
    if (s->patience < 0) s->patience = USUAL_PATIENCE;
    if (!s->epochs)
        s->epochs = (int64_t)fmin(MOST_EPOCHS, ceil(tg_schedule_epochs_until(optimizing, spent_rate)));
    if (!(abilities_of(s) & LEARNS)) s->epochs = 1;
}

tg_status tg_settings_resolve(tg_train_settings *s, int ranks, const tg_comm *comm)
{
    const tg_model_kind *kind = tg_model_kinds[s->model];
    if (s->task != TG_TASK_LINK && kind->traits & TG_LOOKS_UP_PAIRS)
        return tg_fail(TG_BAD_INPUT, "--task %s: --model %s only scores links", tg_task_names[s->task],
                       tg_model_names[s->model]);
    if (s->complete) return TG_OK;
    s->complete = true;
    if (s->batch_size && s->batch_per_rank)
        return tg_fail(TG_BAD_INPUT, "give --batch-size or --batch-per-rank, not both");
    const tg_train_settings given = *s;
    tg_protocol_choose(s, ranks);
    if (!s->batch_size) s->batch_size = s->batch_per_rank ? s->batch_per_rank * ranks : kind->batch_size;
    drop_inapplicable(s, &given, comm);
    complete_model(s, kind);
    complete_task(s, kind);
    complete_training(s, kind);
    if (s->optimizing.rate > 0) s->optimizing.rate *= tg_protocol_rate_factor(s, ranks);
    if (comm) tg_protocol_announce(s, comm);
    if (s->chunks > s->batch_size)
        return tg_fail(TG_BAD_INPUT, "--chunks %lld is more than a batch has events", (long long)s->chunks);
    return TG_OK;
}

tg_status tg_settings_check(const tg_train_settings *settings, int ranks)
{
    tg_train_settings copy = *settings;
    return tg_settings_resolve(&copy, ranks, NULL);
}

/* ---- The model ---- */

static tg_status parse_fanout(const char *text, tg_model_settings *model)
{
    char *end = NULL;
    for (const char *at = text; !end || *end; at = end + 1) {
        const long fanout = strtol(at, &end, 10);
        if (end == at || (*end && *end != ',') || fanout < 1 || fanout > MAX_FANOUT ||
            model->hops == TG_MAX_HOPS)
            return tg_fail(TG_BAD_INPUT,
                           "--fanout: '%s' is not a list of up to %d numbers from 1 to %d, as in 10,10", text,
                           TG_MAX_HOPS, MAX_FANOUT);
        model->fanout[model->hops++] = (int)fanout;
    }
    if (!model->slots) return TG_OK;
    if (model->hops > 1)
        return tg_fail(TG_BAD_INPUT, "--fanout %s: mail is forwarded one hop; give one number", text);
    model->mail_fanout = model->fanout[--model->hops];
    return TG_OK;
}

static tg_status parse_aggregators(const char *text, tg_model_settings *model)
{
    unsigned seen = 0;
    for (const char *at = text, *end = text; *end; at = end + 1) {
        char name[64];
        int kind = 0;
        at += strspn(at, " ");
        end = at + strcspn(at, ",");
        snprintf(name, sizeof name, "%.*s", (int)(end - at), at);
        const tg_status status = tg_names_find(tg_aggregator_names, name, "--aggregator", &kind);
        if (status) return status;
        if (seen & 1U << kind)
            return tg_fail(TG_BAD_INPUT, "--aggregator: %s is listed twice", tg_aggregator_names[kind]);
        seen |= 1U << kind;
        model->aggregators[model->aggregator_count++] = kind;
    }
    if (seen & 1U << TG_AGGREGATE_GCN && model->aggregator_count > 1)
        return tg_fail(TG_BAD_INPUT, "--aggregator: gcn replaces the whole layer, so it can't be in a list");
    int cells = 0;
    for (int hop = 0; hop < model->hops; hop++) cells += model->fanout[hop];
    if (seen & 1U << TG_AGGREGATE_LSTM && cells > MAX_LSTM_CELLS)
        return tg_fail(TG_BAD_INPUT, "--aggregator lstm: the fan-outs may add up to %d, not %d",
                       MAX_LSTM_CELLS, cells);
    return TG_OK;
}

/* Floats that a rank holds are scaled once, as they are loaded. */
static void choose_features(tg_model_settings *model, const tg_train_settings *s,
                            const tg_dataset_shape *data)
{
    const bool edges = model->task == TG_TASK_EVENT ||
                       tg_has(model, TG_READS_EDGE_FEATURES | TG_HAS_MEMORY) ||
                       (model->task == TG_TASK_LINK && tg_has(model, TG_HAS_PAIR_HISTORY));
    model->edge_dim = edges ? data->edge_dim : 0;
    model->node_dim = tg_has(model, TG_READS_NODE_FEATURES) ? data->node_dim : 0;
    model->edge_element = data->edge_element;
    model->node_element = data->node_element;
    model->scale_variant = s->feature_scaling == TG_SCALING_ROBUST ? TG_SCALE_ASINH : TG_SCALE_LINEAR;
    model->scales_edges = tg_scales_features(s) && (s->features_on_disk || data->edge_element != TG_FLOAT32);
    model->scales_nodes = tg_scales_features(s) && (s->features_on_disk || data->node_element != TG_FLOAT32);
}

tg_status tg_settings_to_model(tg_model_settings *model, const tg_train_settings *s,
                               const tg_dataset_shape *data)
{
    *model = (tg_model_settings){.traits = traits_of(s),
                                 .task = s->inference.embeds ? TG_TASK_EMBED : s->task,
                                 .frozen = s->encoder == TG_ENCODER_FROZEN,
                                 .loss = (tg_loss)tg_max(0, s->loss),
                                 .dim = (int)s->dim,
                                 .heads = (int)s->heads,
                                 .activation = (tg_activation)tg_max(0, s->activation),
                                 .norm = (tg_norm)tg_max(0, s->norm),
                                 .dropout = (float)fmax(0, s->dropout),
                                 .learned_time = s->time_encoding == TG_TIME_LEARNED,
                                 .log_time = s->time_scale == TG_TIME_LOG,
                                 .residual = s->residual == TG_RESIDUAL_LINEAR,
                                 .mitigate = s->mitigate >= 0,
                                 .snapshots = (int)tg_max(1, s->snapshots),
                                 .sampling = (tg_sampling)tg_max(0, s->sampling),
                                 .window = s->window > 0 ? s->window : INFINITY,
                                 .slots = (int)s->mailbox};
    choose_features(model, s, data);
    tg_status status = s->fanout ? parse_fanout(s->fanout, model) : TG_OK;
    if (!status && s->aggregator) status = parse_aggregators(s->aggregator, model);
    if (status) return status;
    if (model->snapshots * model->hops > TG_MAX_BLOCKS)
        return tg_fail(TG_BAD_INPUT, "%d snapshots of %d hops are too many: their product may be %d",
                       model->snapshots, model->hops, TG_MAX_BLOCKS);
    if (tg_has(model, TG_SPLITS_DIM) && model->dim % model->heads)
        return tg_fail(TG_BAD_INPUT, "--dim %d can't be divided among %d attention heads", model->dim,
                       model->heads);
    return TG_OK;
}

/* ---- Comparing ---- */

/* Gives the lists one spelling. One that is faulty is left for its own error. */
static void respell_lists(tg_train_settings *s, tg_short_text *fanout, char *names, size_t size)
{
    tg_model_settings model = {0};
    if (s->fanout && !parse_fanout(s->fanout, &model)) {
        for (int i = 0, at = 0; i < model.hops; i++)
            at +=
                snprintf(fanout->text + at, sizeof fanout->text - at, "%s%d", i ? "," : "", model.fanout[i]);
        s->fanout = fanout->text;
    }
    if (!s->aggregator || parse_aggregators(s->aggregator, &model)) return;
    for (int i = 0, at = 0; i < model.aggregator_count; i++)
        at +=
            snprintf(names + at, size - at, "%s%s", i ? "," : "", tg_aggregator_names[model.aggregators[i]]);
    s->aggregator = names;
}

json_t *tg_settings_canonical(const json_t *record)
{
    tg_train_settings settings = {0};
    tg_short_text fanout;
    char aggregators[128];
    json_t *copy = json_deep_copy(record), *result = NULL;
    tg_options_default(&tg_train_options, &settings);
    if (!tg_record_apply(copy, &tg_train_options, &settings) && !tg_settings_resolve(&settings, 1, NULL)) {
        respell_lists(&settings, &fanout, aggregators, sizeof aggregators);
        result = tg_record_settings(&tg_train_options, &settings);
    }
    json_decref(copy);
    return result;
}
