#include "api/settings.h"

#include <math.h>
#include <stdlib.h>

#include "api/resolve.h"
#include "base/names.h"
#include "io/run/record.h"

enum { MAX_FANOUT = 10000, MAX_LSTM_CELLS = 256 /* each is ops of the graph */ };

/* ---- The model ---- */

tg_status tg_parse_fanout(const char *text, int *fanouts, int *hops)
{
    char *end = NULL;
    for (const char *at = text; !end || *end; at = end + 1) {
        const long fanout = strtol(at, &end, 10);
        if (end == at || (*end && *end != ',') || fanout < 1 || fanout > MAX_FANOUT || *hops == TG_MAX_HOPS)
            return tg_fail(TG_BAD_INPUT,
                           "{fanout}: '%s' is not a list of up to %d numbers from 1 to %d, as in 10,10", text,
                           TG_MAX_HOPS, MAX_FANOUT);
        fanouts[(*hops)++] = (int)fanout;
    }
    return TG_OK;
}

static tg_status parse_fanout(const char *text, tg_model_settings *model)
{
    const tg_status status = tg_parse_fanout(text, model->fanout, &model->hops);
    if (status || !model->slots) return status;
    if (model->hops > 1)
        return tg_fail(TG_BAD_INPUT, "{fanout} %s: mail is forwarded one hop; give one number", text);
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
        const tg_status status = tg_names_find(tg_aggregator_names, name, "{aggregator}", &kind);
        if (status) return status;
        if (seen & 1U << kind)
            return tg_fail(TG_BAD_INPUT, "{aggregator}: %s is listed twice", tg_aggregator_names[kind]);
        seen |= 1U << kind;
        model->aggregators[model->aggregator_count++] = kind;
    }
    if (seen & 1U << TG_AGGREGATE_GCN && model->aggregator_count > 1)
        return tg_fail(TG_BAD_INPUT, "{aggregator}: gcn replaces the whole layer, so it can't be in a list");
    int cells = 0;
    for (int hop = 0; hop < model->hops; hop++) cells += model->fanout[hop];
    if (seen & 1U << TG_AGGREGATE_LSTM && cells > MAX_LSTM_CELLS)
        return tg_fail(TG_BAD_INPUT, "{aggregator} lstm: the fan-outs may add up to %d, not %d",
                       MAX_LSTM_CELLS, cells);
    return TG_OK;
}

static tg_status fill_model(tg_model_settings *model, const tg_options *o)
{
    *model = (tg_model_settings){.kind = o->model,
                                 .traits = tg_options_traits(o),
                                 .task = (tg_task_kind)o->task,
                                 .frozen = o->encoder == TG_ENCODER_FROZEN,
                                 .loss = (tg_loss)tg_max(0, o->loss),
                                 .hard_negatives = (int)tg_max(0, o->hard_negatives),
                                 .trains_on_pairs = tg_options_train_on_pairs(o),
                                 .dim = (int)o->dim,
                                 .heads = (int)o->heads,
                                 .activation = (tg_activation)tg_max(0, o->activation),
                                 .norm = (tg_norm)tg_max(0, o->norm),
                                 .dropout = (float)fmax(0, o->dropout),
                                 .learned_time = o->time_encoding == TG_TIME_LEARNED,
                                 .log_time = o->time_scale == TG_TIME_LOG,
                                 .residual = o->residual == TG_RESIDUAL_LINEAR,
                                 .mitigate = o->mitigate >= 0,
                                 .own_share = (float)o->mitigate,
                                 .snapshots = (int)tg_max(1, o->snapshots),
                                 .sampling = (tg_sampling)tg_max(0, o->sampling),
                                 .window = o->window > 0 ? o->window : INFINITY,
                                 .slots = (int)o->mailbox,
                                 .scale_variant = o->feature_scaling == TG_SCALING_ROBUST ? TG_SCALE_ASINH
                                                                                          : TG_SCALE_LINEAR};
    tg_status status = o->fanout ? parse_fanout(o->fanout, model) : TG_OK;
    if (!status && o->aggregator) status = parse_aggregators(o->aggregator, model);
    if (status) return status;
    if (model->snapshots * model->hops > TG_MAX_BLOCKS)
        return tg_fail(TG_BAD_INPUT, "%d snapshots of %d hops are too many: their product may be %d",
                       model->snapshots, model->hops, TG_MAX_BLOCKS);
    if (tg_has(model, TG_SPLITS_DIM) && model->dim % model->heads)
        return tg_fail(TG_BAD_INPUT, "{dim} %d can't be divided among %d attention heads", model->dim,
                       model->heads);
    return TG_OK;
}

/* ---- The rest ---- */

static tg_status fill_data(tg_data_settings *data, const tg_options *o)
{
    *data = (tg_data_settings){.path = o->data,
                               .whole_ties = o->ties == TG_TIES_HOLD,
                               .ties = o->keep_ties ? TG_TIES_IN_ONE_STEP : (tg_ties)o->ties,
                               .batch_size = o->batch_size,
                               .eval_batch_size = tg_eval_batch_size(o),
                               .chunks = o->chunks,
                               .timed_batches = o->mitigate >= 0,
                               .held_out_share = fmax(0, o->holdout),
                               .held_out_seed = (uint64_t)o->eval_seed,
                               .stored_negatives = o->negatives == TG_NEGATIVES_STORED,
                               .labelled = o->task != TG_TASK_LINK,
                               .regresses = o->task == TG_TASK_VALUE,
                               .balanced = o->class_weights == TG_WEIGHTS_BALANCED,
                               .withheld_span = fmax(0, o->outcome_delay),
                               .pace = tg_options_traits(o) & TG_HAS_FULL_HISTORY ? fmax(0, o->time_unit) : 0,
                               .scaling = {.time_unit = fmax(0, o->time_unit),
                                           .auto_window = o->window == TG_AUTO,
                                           .robust = o->feature_scaling == TG_SCALING_ROBUST,
                                           .dropped = o->drop_features}};
    return tg_split_parse(&data->split, o->split);
}

static tg_task_settings task_of(const tg_options *o)
{
    return (tg_task_settings){
        .negatives = {.kind = (tg_negatives)tg_max(0, o->negatives),
                      .keeps_collisions = o->collisions == TG_COLLISIONS_KEEP,
                      .draws_trained_nodes = o->negative_nodes == TG_FROM_TRAINING_NODES,
                      .new_since_training = o->inductive_after == TG_AFTER_TRAINING},
        .train_negatives = (int)o->train_negatives,
        .hard_negatives = (int)tg_max(0, o->hard_negatives),
        .trains_on_pairs = tg_options_train_on_pairs(o),
        .eval_seed = (uint64_t)o->eval_seed,
        .metric = o->select,
        .calibrates = o->calibration == TG_CALIBRATE_ON_VALIDATION};
}

static tg_status parse_staleness(const char *text, tg_training_settings *settings)
{
    char *end = NULL;
    settings->chooses_staleness = tg_names_equal(text, "auto");
    settings->staleness = strtoll(text, &end, 10);
    if (settings->chooses_staleness || (end != text && !*end && settings->staleness >= 0)) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "{staleness}: '%s' is neither auto nor a whole number of at least 0", text);
}

tg_status tg_settings_from_options(tg_training_settings *settings, const tg_options *o)
{
    const tg_running_options *running = &o->running;
    *settings =
        (tg_training_settings){.common = {.task = task_of(o),
                                          .optimizer = tg_optimizer_of(&o->optimizing),
                                          .store = {running->partition, running->placement,
                                                    running->features_on_disk, .directed = o->directed},
                                          .cache = running->cache,
                                          .device = running->device,
                                          .both_directions = o->directions == TG_DIRECTIONS_BOTH,
                                          .typed_both_directions = o->directions == TG_DIRECTIONS_AUTO,
                                          .outcome_delay = o->outcome_delay,
                                          .trace = running->trace},
                               .optimizing = o->optimizing,
                               .logging = o->logging,
                               .timer = o->timer,
                               .epochs = o->epochs,
                               .patience = o->patience,
                               .max_steps = o->max_steps,
                               .time_slices = (int)tg_max(1, o->time_slices),
                               .seed = (uint64_t)o->seed,
                               .time_jitter = o->time_jitter,
                               .init = o->init,
                               .trusts_features = o->trust_features,
                               .saves_scores = o->save_scores,
                               .max_staleness = o->max_staleness};
    tg_status status = parse_staleness(o->staleness, settings);
    if (!status) status = tg_optimizing_check(&o->optimizing);
    if (!status) status = fill_model(&settings->common.model, o);
    return status ? status : fill_data(&settings->common.data, o);
}

/* ---- Comparing ---- */

/* Gives the lists one spelling. One that is faulty is left for its own error. */
static void respell_lists(tg_options *s, tg_short_text *fanout, char *names, size_t size)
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
    tg_options options = {0};
    tg_short_text fanout;
    char aggregators[128];
    json_t *copy = json_deep_copy(record), *result = NULL;
    tg_options_default(&tg_record_table, &options);
    if (!tg_record_apply(copy, &tg_record_table, &options) && !tg_options_resolve(&options, 1, NULL)) {
        respell_lists(&options, &fanout, aggregators, sizeof aggregators);
        result = tg_record_settings(&tg_record_table, &options);
    }
    json_decref(copy);
    return result;
}
