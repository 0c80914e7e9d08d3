/* A batch takes as many *rounds* as its negatives need, each a step of the pipeline. They all read the same
 * memory, and the last one writes. Each rank keeps a record of each of its events, which rank 0 gathers. */
#include "train/scoring/evaluate.h"

#include <float.h>
#include <math.h>

#include "io/scores.h"
#include "train/scoring/gather.h"
#include "train/scoring/historical.h"
#include "train/scoring/metrics.h"

/* What train/scoring/metrics.h takes of an event: for links, for ranking, and for classes. */
enum { POSITIVE, NEGATIVE };
enum { ABOVE = NEGATIVE, TIED, RANKED };
enum { TRUTH, LOGITS };

/* A record's columns: those by the baseline, which has at most two classes, and then those by the model. */
enum { SEEN, BASELINE, MODEL = BASELINE + RANKED };

typedef struct {
    tg_job *job;
    const tg_eval_protocol *eval;
    const tg_batches *batches;
    int64_t rounds, first_place;
    int64_t stride; /* of the records */
    float *records;
    bool keeps_negatives; /* when ranking: the model's, from RANKED on */
    bool with_baseline;
    tg_pair_of_nodes *pairs; /* the negative ones, by event */
    bool adjusts;            /* the calibration, to these events */
} evaluation;

/* Which of this rank's events in the batches a query is. */
static int64_t index_of(const evaluation *s, const tg_query *query)
{
    return tg_local_count_before(s->job->local.distribution, query->event) - s->first_place;
}

/* ---- Asking ---- */

static void list_negatives(const evaluation *s, const tg_query *query, int64_t first, tg_node *nodes,
                           int count)
{
    const tg_eval_protocol *eval = s->eval;
    const tg_pool *pool = &s->job->local.destinations;
    int64_t listed = 0;
    if (eval->kind == TG_EVAL_ALL) {
        for (; listed < tg_min(count, pool->size - first); listed++)
            nodes[listed] = tg_pool_member(pool, first + listed);
    } else {
        const tg_candidate_list list = eval->lists[index_of(s, query) + s->first_place - eval->first_place];
        listed = tg_max(0, tg_min(count, list.count - first));
        if (tg_candidates_read(eval->file, list.first + first, listed, nodes))
            tg_comm_abort(s->job->comm, TG_FAILED);
    }
    while (listed < count) nodes[listed++] = TG_NO_NODE;
}

/* From the events with their destinations alone, to the queries of one round. */
static void add_negatives(const evaluation *s, int64_t round, tg_queries *queries)
{
    const int width = queries->width;
    tg_node *candidates = queries->candidates;
    for (int64_t i = queries->count; i--;) candidates[i * width] = candidates[i];
    for (int64_t i = 0; i < queries->count; i++) {
        if (i && s->eval->kind == TG_EVAL_ALL)
            memcpy(candidates + i * width + 1, candidates + 1, (size_t)(width - 1) * sizeof *candidates);
        else
            list_negatives(s, &queries->items[i], round * (width - 1), candidates + i * width + 1, width - 1);
    }
}

static int64_t make_queries(void *context, int64_t step, tg_queries *queries)
{
    const evaluation *s = context;
    const int64_t batch = step / s->rounds, round = step % s->rounds;
    const int width = queries->width;
    if (tg_eval_protocol_ranks(s->eval)) queries->width = 1;
    tg_local_events_make_queries(&s->job->local, tg_batches_start(s->batches, batch),
                                 tg_batches_start(s->batches, batch + 1), tg_job_scoring_key(s->job), false,
                                 queries);
    queries->width = width;
    queries->writes = round + 1 == s->rounds;
    if (tg_eval_protocol_ranks(s->eval)) add_negatives(s, round, queries);
    for (tg_row i = 0; s->pairs && !queries->writes && i < queries->count; i++) {
        const tg_pair_of_nodes pair = s->pairs[index_of(s, &queries->items[i])];
        queries->items[i].source = pair.source;
        queries->candidates[i] = pair.destination;
    }
    return batch;
}

/* ---- Recording ---- */

/* Candidates that a model can't tell apart get logits that differ in their last bits, since a product rounds
 * a row by its place in the step. One this close to the positive's takes its value, also when saved. */
static float settle_tie(float logit, float positive)
{
    const float rounding = 16 * FLT_EPSILON * fmaxf(1, fabsf(positive));
    return isfinite(logit) && fabsf(logit - positive) <= rounding ? positive : logit;
}

/* The positive's logit is the first round's. Any that isn't finite takes its place, to be found later. */
static void rank_round(const evaluation *s, int64_t round, const tg_queries *queries, int64_t first,
                       const float *logits, float *record, bool keeps_negatives)
{
    if (!round) record[POSITIVE] = logits[first];
    for (int c = 1; c < queries->width; c++) {
        const int64_t column = round * (queries->width - 1) + c - 1;
        const bool excluded = queries->candidates[first + c] == TG_NO_NODE ||
                              (queries->wants_marks && queries->marks[first + c] & TG_MEET_NOW);
        const float logit = settle_tie(logits[first + c], record[POSITIVE]);
        if (keeps_negatives && column < s->eval->negatives) record[RANKED + column] = excluded ? NAN : logit;
        if (excluded) continue;
        if (!isfinite(logit)) record[POSITIVE] = logit;
        record[ABOVE] += logit > record[POSITIVE] ? 1.0F : 0.0F;
        record[TIED] += logit == record[POSITIVE] ? 1.0F : 0.0F;
    }
}

static void record_link(const evaluation *s, int64_t step, const tg_queries *queries, int64_t i,
                        const float *logits, float *record, bool keeps_negatives)
{
    const int64_t first = i * queries->width;
    if (tg_eval_protocol_ranks(s->eval))
        rank_round(s, step % s->rounds, queries, first, logits, record, keeps_negatives);
    else
        memcpy(record + (queries->writes ? POSITIVE : NEGATIVE), logits + first,
               (size_t)queries->width * sizeof *record);
}

static void take(void *context, int64_t step, const tg_queries *queries, const float *outputs)
{
    const evaluation *s = context;
    const tg_local_events *local = &s->job->local;
    const int64_t each = tg_outputs_per_event(&s->job->model->settings, queries->width);
    for (int64_t i = 0; i < queries->count; i++) {
        const int64_t index = index_of(s, &queries->items[i]), place = s->first_place + index;
        float *record = s->records + index * s->stride;
        record[SEEN] = tg_pool_has(&local->trained, local->events[place].source) &&
                               tg_pool_has(&local->trained, local->events[place].destination)
                           ? 1
                           : 0;
        if (s->eval->kind == TG_EVAL_CLASSES) {
            record[BASELINE + TRUTH] = record[MODEL + TRUTH] = (float)local->labels.of_place[place];
            memcpy(record + MODEL + LOGITS, outputs + i * each, (size_t)each * sizeof *record);
            if (s->with_baseline) record[BASELINE + LOGITS + 1] = queries->baseline[i];
            continue;
        }
        record_link(s, step, queries, i, outputs, record + MODEL, s->keeps_negatives);
        if (s->with_baseline) record_link(s, step, queries, i, queries->baseline, record + BASELINE, false);
    }
}

/* ---- Judging, on rank 0 ---- */

static tg_status measure(const evaluation *s, const float *all, int64_t count, tg_metrics *metrics)
{
    const tg_records records = {all, count, s->stride};
    if (s->eval->kind == TG_EVAL_CLASSES)
        return tg_metrics_of_classes(metrics, records, s->job->local.labels.classes);
    if (!tg_eval_protocol_ranks(s->eval)) return tg_metrics_of_links(metrics, records);
    tg_metrics_of_ranks(metrics, records);
    return TG_OK;
}

/* Of the events whose SEEN is `seen`, which are copied to `room` without their ranked negatives. */
static tg_status measure_some(evaluation s, const float *all, float seen, float *room, tg_metrics *metrics)
{
    const int64_t stride = s.stride;
    int64_t count = 0;
    if (s.keeps_negatives) s.stride = MODEL + RANKED;
    for (int64_t i = 0; i < s.batches->end - s.batches->begin; i++)
        if (all[i * stride + SEEN] == seen)
            memcpy(room + count++ * s.stride, all + i * stride, (size_t)s.stride * sizeof *all);
    return measure(&s, room + MODEL, count, metrics);
}

static tg_status save(const evaluation *s, const float *all, const char *path)
{
    const tg_labels *labels = &s->job->local.labels;
    tg_scores scores = {.first_event = s->batches->begin,
                        .events = s->batches->end - s->batches->begin,
                        .stride = s->stride,
                        .ranks = tg_eval_protocol_ranks(s->eval),
                        .seen = all + SEEN,
                        .negatives = labels->classes ? NULL : tg_negatives_names[s->job->local.negatives],
                        .batch_size = s->batches->size,
                        .eval_seed = s->job->settings.eval_seed,
                        .departs = s->eval->departs};
    if (labels->classes)
        return tg_scores_write_classes(path, &scores, all + MODEL + TRUTH, labels->values, labels->classes);
    return tg_scores_write_links(path, &scores, all + MODEL + POSITIVE,
                                 all + MODEL + (s->keeps_negatives ? RANKED : NEGATIVE), s->eval->negatives);
}

static bool is_validation(const evaluation *s)
{
    return s->batches == s->job->validation;
}

static tg_status calibrate(const evaluation *s, float *all, int64_t events)
{
    tg_calibration *calibration = &s->job->calibration;
    const tg_records records = {all + MODEL, events, s->stride};
    const tg_status status = is_validation(s) ? tg_calibration_fit(calibration, records)
                             : s->adjusts     ? tg_calibration_adjust(calibration, records)
                                              : TG_OK;
    for (int64_t i = 0; i < events; i++)
        tg_calibration_apply(calibration, all + i * s->stride + MODEL + LOGITS);
    return status;
}

/* Validation decides whether a high or a low degree speaks for the second class. */
static tg_status measure_degree(const evaluation *s, float *all, int64_t events, tg_metrics *metrics)
{
    double *sign = &s->job->calibration.degree_sign;
    tg_status status = is_validation(s) ? measure(s, all + BASELINE, events, metrics) : TG_OK;
    if (is_validation(s) && tg_metrics_have(metrics, TG_AUC)) *sign = metrics->of[TG_AUC] < 0.5 ? -1 : 1;
    for (int64_t i = 0; i < events; i++) all[i * s->stride + BASELINE + LOGITS + 1] *= (float)*sign;
    return status ? status : measure(s, all + BASELINE, events, metrics);
}

static tg_status measure_baseline(const evaluation *s, float *all, int64_t events, tg_eval_result *evaluated)
{
    const tg_labels *labels = &s->job->local.labels;
    if (!labels->classes) return measure(s, all + BASELINE, events, &evaluated->baseline);
    if (labels->classes == 2) return measure_degree(s, all, events, &evaluated->baseline);
    tg_metrics_of_one_class(&evaluated->baseline, (tg_records){all + MODEL, events, s->stride},
                            labels->classes, labels->commonest);
    return TG_OK;
}

static tg_status compute_metrics(const evaluation *s, const char *label, float *all, const char *path,
                                 tg_eval_result *evaluated)
{
    const int64_t events = s->batches->end - s->batches->begin,
                  checked = s->keeps_negatives ? MODEL + RANKED : s->stride;
    for (int64_t i = 0; i < events * checked; i++)
        if (!isfinite(all[i / checked * s->stride + i % checked]))
            return tg_fail(TG_FAILED, "%s: the score of event %lld is NaN or infinite; lower --lr", label,
                           (long long)(s->batches->begin + i / checked));
    tg_arena arena = {0};
    float *room = tg_arena_take(&arena, events * checked, sizeof *room);
    tg_status status = tg_arena_status(&arena, "the metrics");
    if (!status && s->eval->kind == TG_EVAL_CLASSES) status = calibrate(s, all, events);
    if (!status) status = measure(s, all + MODEL, events, &evaluated->all);
    if (!status && s->with_baseline) status = measure_baseline(s, all, events, evaluated);
    if (!status) status = measure_some(*s, all, 1, room, &evaluated->seen);
    if (!status) status = measure_some(*s, all, 0, room, &evaluated->unseen);
    tg_arena_release(&arena);
    return status || !path ? status : save(s, all, path);
}

/* ---- The whole ---- */

static evaluation evaluation_for(tg_job *job, const tg_batches *batches, bool saving)
{
    const tg_eval_protocol *eval = &job->eval;
    evaluation s = {
        .job = job, .eval = eval, .batches = batches, .rounds = 1, .stride = MODEL + NEGATIVE + 1};
    s.first_place = tg_local_count_before(job->local.distribution, batches->begin);
    if (eval->kind == TG_EVAL_CLASSES) s.stride = MODEL + LOGITS + job->local.labels.classes;
    if (eval->kind == TG_EVAL_NEGATIVE_PAIR) s.rounds = 2;
    if (!tg_eval_protocol_ranks(eval)) return s;
    s.rounds = tg_ceil_div(eval->negatives, eval->width - 1);
    s.keeps_negatives = saving;
    s.stride = MODEL + RANKED + (saving ? eval->negatives : 0);
    return s;
}

/* Negative pairs first met at this event or later. */
static tg_event first_meetings_since(const tg_job *job, const tg_batches *batches)
{
    if (job->local.negatives != TG_NEGATIVES_INDUCTIVE) return 0;
    const bool after_validation =
        batches->begin >= job->split.val_end && job->settings.inductive_after == TG_AFTER_PREVIOUS_SPLIT;
    return after_validation ? job->split.val_end : job->split.train_end;
}

static tg_status evaluate(evaluation s, const char *label, const char *scores_path, tg_eval_result *evaluated)
{
    tg_job *job = s.job;
    const tg_batches *batches = s.batches;
    const tg_comm *comm = job->comm;
    const int64_t events = batches->end - batches->begin;
    const size_t record_bytes = (size_t)s.stride * sizeof(float);
    const tg_gathering gathering = {job->local.distribution, batches->begin, batches->end, record_bytes,
                                    NULL};
    const int64_t most = tg_gathering_most(&gathering);
    tg_arena arena = {0};
    *evaluated = (tg_eval_result){0};
    s.records = tg_arena_take(&arena, most, record_bytes);
    float *all = comm->size > 1 ? tg_arena_take(&arena, comm->rank ? 0 : events, record_bytes) : s.records;
    if (s.eval->kind == TG_EVAL_NEGATIVE_PAIR) s.pairs = tg_arena_take(&arena, most, sizeof *s.pairs);
    tg_status status = tg_arena_status(&arena, "the scores");
    s.with_baseline = !is_validation(&s) || job->split.val_end == job->split.end || job->local.labels.classes;
    if (!status && s.with_baseline && !job->local.labels.classes)
        status = tg_adjacency_index(&job->shard.all, job->backend->host_threads);
    status = tg_comm_agree(comm, status);

    if (!status && s.pairs)
        status = tg_historical_draw(job, batches, first_meetings_since(job, batches), s.pairs,
                                    &evaluated->substitutes);
    const tg_scoring_schedule scoring = {batches->steps * s.rounds,
                                         s.eval->width,
                                         s.eval->kind == TG_EVAL_ALL,
                                         make_queries,
                                         take,
                                         &s,
                                         s.with_baseline,
                                         0};
    if (!status) status = tg_job_score(job, label, batches, &scoring);
    if (!status && comm->size > 1) tg_gather(&gathering, s.records, all, comm);
    if (!status)
        status =
            tg_comm_agree(comm, comm->rank ? TG_OK : compute_metrics(&s, label, all, scores_path, evaluated));
    if (!status) tg_comm_broadcast(comm, evaluated, sizeof *evaluated, 0);
    if (!status) tg_calibration_share(&job->calibration, comm);
    tg_arena_release(&arena);
    return status;
}

tg_status tg_job_evaluate_quietly(tg_job *job, const char *label, const tg_batches *batches,
                                  const char *scores_path, tg_eval_result *evaluated)
{
    return evaluate(evaluation_for(job, batches, scores_path), label, scores_path, evaluated);
}

tg_status tg_job_recalibrate(tg_job *job, const char *label, const tg_batches *batches)
{
    evaluation s = evaluation_for(job, batches, false);
    tg_eval_result unused;
    s.adjusts = true;
    return evaluate(s, label, NULL, &unused);
}

static int64_t query_last_round(void *context, int64_t batch, tg_queries *queries)
{
    return make_queries(context, (batch + 1) * ((const evaluation *)context)->rounds - 1, queries);
}

/* A product's last bits may depend on its other rows, so the round that writes keeps its negatives. */
tg_status tg_job_pass_through(tg_job *job, const char *label, const tg_batches *batches)
{
    if (!job->model->memory.width) return TG_OK;
    evaluation s = evaluation_for(job, batches, false);
    const tg_scoring_schedule scoring = {.steps = batches->steps,
                                         .width = s.eval->width,
                                         .make_queries = query_last_round,
                                         .take = tg_ignore_outputs,
                                         .context = &s};
    return tg_job_score(job, label, batches, &scoring);
}

void tg_eval_result_warn(const tg_eval_result *evaluated, const tg_job *job, const char *label)
{
    if (evaluated->substitutes)
        tg_comm_note(job->comm, "%s: %s of %s negatives are random, for want of %s pairs", label,
                     tg_count_text(evaluated->substitutes).text, tg_count_text(evaluated->all.events).text,
                     tg_negatives_names[job->local.negatives]);
    if (!tg_metrics_have(&evaluated->all, job->eval.metric))
        tg_comm_note(job->comm, "warning: %s has no %s: its events lack labels, or one of the two classes",
                     label, tg_metric_infos[job->eval.metric].label);
}

tg_status tg_job_evaluate(tg_job *job, const char *label, const tg_batches *batches, const char *scores_path,
                          tg_eval_result *evaluated)
{
    const tg_status status = tg_job_evaluate_quietly(job, label, batches, scores_path, evaluated);
    if (!status && batches->steps) tg_eval_result_warn(evaluated, job, label);
    return status;
}

tg_baseline_result tg_job_baseline(const tg_job *job, const char *split, const tg_metrics *model,
                                   const tg_metrics *baseline)
{
    const int classes = job->local.labels.classes;
    const tg_metric metric = job->eval.metric;
    return (tg_baseline_result){!classes       ? "recency"
                                : classes == 2 ? "degree"
                                               : "commonest class",
                                split, metric, *baseline,
                                tg_metrics_have(model, metric) ? model->of[metric] : NAN};
}
