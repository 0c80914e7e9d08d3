/* Queries are sorted by batch, and go to the ranks round-robin. A batch's steps are its queries, in groups
 * that fill a step, and then its events if later queries need them in the memory. */
#include "train/scoring/inference.h"

#include <math.h>

#include "train/scoring/gather.h"
#include "train/state.h"

typedef struct {
    tg_trained *trained;
    const tg_job *job;
    tg_inference inference;
    int64_t *order;  /* the rows, by batch */
    int64_t *firsts; /* by batch: where its queries begin in `order`, or among the events */
    int64_t *early;  /* by batch: how many of those, at the front, are early */
    tg_gathering gathering;
    char *answers; /* this rank's */
    bool overflowed;

    /* The current pass: */
    int64_t first_batch, end_batch;
    int64_t *steps_before; /* by batch */
} inference_run;

static int64_t group_size(const inference_run *s)
{
    return (int64_t)s->job->capacity.rows[TG_DIM_EVENTS] * s->job->comm->size;
}

static int64_t queries_in(const inference_run *s, int64_t batch)
{
    return s->firsts[batch + 1] - s->firsts[batch];
}

/* Mitigation looks at the time of a batch's first event. A query from before that must not, so it goes in
 * another group, which looks at the last event before the batch. */
static bool is_early(const inference_run *s, int64_t batch, tg_time time)
{
    return s->job->model->settings.mitigate && batch && time < s->job->batch_index.batches.times[batch];
}

static int64_t groups_of(const inference_run *s, int64_t queries)
{
    return tg_ceil_div(queries, group_size(s));
}

/* Those before the one that writes. */
static int64_t query_steps(const inference_run *s, int64_t batch)
{
    const int64_t early = s->early[batch];
    return s->inference.of_events
               ? 0
               : (groups_of(s, early) + groups_of(s, queries_in(s, batch) - early)) * s->inference.rounds;
}

static int64_t batch_of_step(const inference_run *s, int64_t step)
{
    int64_t low = s->first_batch;
    for (int64_t count = s->end_batch - low, half; count > 1; count -= half) {
        half = count / 2;
        low += s->steps_before[low + half] <= step ? half : 0;
    }
    return low;
}

/* ---- The schedule ---- */

static void query_events(const inference_run *s, int64_t batch, tg_queries *queries)
{
    const tg_batches *batches = &s->job->batch_index.batches;
    const int width = queries->width;
    queries->width = 1;
    tg_local_events_make_queries(&s->job->local, tg_batches_start(batches, batch),
                                 tg_batches_start(batches, batch + 1), 0, false, queries);
    queries->width = width;
    for (int64_t i = (int64_t)queries->count * width; i--;)
        queries->candidates[i] = i % width ? TG_NO_NODE : queries->candidates[i / width];
}

/* A query's `event` is its place among this rank's. */
static void query_group(const inference_run *s, int64_t batch, int64_t step, tg_queries *queries)
{
    const tg_distribution distribution = s->gathering.distribution;
    const int64_t border = s->firsts[batch] + s->early[batch];
    const int64_t group = step / s->inference.rounds, beyond = group - groups_of(s, s->early[batch]);
    const int64_t first =
        beyond < 0 ? s->firsts[batch] + group * group_size(s) : border + beyond * group_size(s);
    const int64_t end = tg_local_count_before(
        distribution, tg_min(first + group_size(s), beyond < 0 ? border : s->firsts[batch + 1]));
    if (beyond < 0) queries->now = &s->job->batch_index.last_times[batch - 1];
    const size_t width = (size_t)queries->width;
    queries->count = 0;
    queries->writes = false;
    for (int64_t place = tg_local_count_before(distribution, first); place < end; place++) {
        const tg_request *row = &s->inference.rows[s->order[tg_global_event(distribution, place)]];
        tg_node *candidates = queries->candidates + (size_t)queries->count * width;
        if (!s->inference.list)
            *candidates = s->inference.pairs ? tg_placeholder_node(s->job, row->ends[1], 1) : TG_NO_NODE;
        else if (queries->count)
            memcpy(candidates, queries->candidates, width * sizeof *candidates);
        else
            s->inference.list(s->inference.context, step % s->inference.rounds, candidates);
        queries->items[queries->count++] =
            (tg_query){tg_placeholder_node(s->job, row->ends[0], 0), row->time, place, TG_NO_ROW, 0};
    }
}

static int64_t make_queries(void *context, int64_t step, tg_queries *queries)
{
    const inference_run *s = context;
    const int64_t batch = batch_of_step(s, step), within = step - s->steps_before[batch];
    if (within < query_steps(s, batch))
        query_group(s, batch, within, queries);
    else
        query_events(s, batch, queries);
    return batch - s->first_batch;
}

/* Of a query's answer among this rank's; negative if it has none. */
static int64_t place_of(const inference_run *s, const tg_query *query)
{
    const tg_gathering *g = &s->gathering;
    if (!s->inference.of_events) return query->event;
    if (query->event < g->begin || query->event >= g->end) return -1;
    return tg_local_count_before(g->distribution, query->event) -
           tg_local_count_before(g->distribution, g->begin);
}

static void take(void *context, int64_t step, const tg_queries *queries, const float *outputs)
{
    inference_run *s = context;
    if (queries->writes != s->inference.of_events) return;
    const int64_t each = tg_outputs_per_event(&s->job->model->settings, queries->width);
    const int64_t round = (step - s->steps_before[batch_of_step(s, step)]) % s->inference.rounds;
    for (int64_t i = 0; i < queries->count; i++, outputs += each) {
        const int64_t place = place_of(s, &queries->items[i]), first = i * queries->width;
        if (place < 0) continue;
        for (int64_t k = 0; k < each; k++)
            s->overflowed |=
                !isfinite(outputs[k]) && !(s->inference.list && queries->candidates[first + k] == TG_NO_NODE);
        void *answer = s->answers + (size_t)place * s->inference.answer_bytes;
        if (s->inference.take)
            s->inference.take(s->inference.context, round, outputs,
                              queries->wants_marks ? queries->marks + first : NULL, answer);
        else
            memcpy(answer, outputs, s->inference.answer_bytes);
        if (tg_classifies(&s->job->model->settings)) tg_calibration_apply(&s->job->calibration, answer);
    }
}

/* Answers the queries of the batches [from, end), with a memory that stands before the first of them. It ends
 * after the last if it `goes_on`. */
static tg_status answer_stretch(inference_run *s, int64_t from, int64_t end, bool goes_on)
{
    tg_job *job = &s->trained->job;
    int64_t first = from, steps = 0;
    while (first < end && !queries_in(s, first)) first++;
    if (first == end) return tg_trained_catch_up(s->trained, from, end);
    first = tg_max(from, tg_batches_first_step(&job->batch_index.batches, first));
    for (int64_t batch = first; batch < end; batch++) {
        const bool carries = job->model->memory.width && (batch + 1 < end || goes_on);
        s->steps_before[batch] = steps;
        steps += query_steps(s, batch) + (carries || (s->inference.of_events && queries_in(s, batch)));
    }
    s->first_batch = first;
    s->end_batch = end;
    const tg_batches batches = tg_batch_index_slice(&job->batch_index, first, end);
    const tg_scoring_schedule scoring = {steps,
                                         s->inference.width,
                                         s->inference.wants_marks,
                                         make_queries,
                                         take,
                                         s,
                                         false,
                                         s->firsts[end] - s->firsts[first]};
    const tg_status status = tg_trained_catch_up(s->trained, from, first);
    return status ? status : tg_job_score(job, "answering", &batches, &scoring);
}

/* The same as far as there are queries, in stretches between which the store lets events go. */
static tg_status answer(inference_run *s, int64_t first, int64_t end)
{
    const tg_retention *retention = &s->trained->retention;
    tg_job *job = &s->trained->job;
    tg_status status = TG_OK;
    while (first < end && !queries_in(s, end - 1)) end--;
    for (int64_t next = 0; !status && first < end; first = next) {
        next = tg_min(end, tg_batches_end_step(&job->batch_index.batches,
                                               tg_retention_next(retention, &job->batch_index, first) - 1));
        if (!job->model->memory.width && s->firsts[next] == s->firsts[first]) continue;
        status = tg_retention_apply(retention, job, first);
        if (!status) status = answer_stretch(s, first, next, next < end);
    }
    return status;
}

/* The checkpoint's memory can't go back, so what lies before it starts from none. */
static tg_status answer_earlier(inference_run *s, int64_t reached)
{
    tg_job *job = &s->trained->job;
    if (!job->model->memory.width) return answer(s, 0, reached);
    tg_comm_note(job->comm,
                 "note: the checkpoint has seen events later than %s of the questions, so their memory is "
                 "replayed from the start, with the final weights",
                 tg_count_text(s->firsts[reached] - s->firsts[0]).text);
    tg_shard_clear_memory(&job->shard, job->backend);
    tg_pipeline_forget_memory(job->pipeline);
    const tg_status status = answer(s, 0, reached);
    if (status || s->firsts[job->batch_index.batches.steps] == s->firsts[reached]) return status;
    return tg_state_restore(job, s->trained->path.text);
}

/* Events may have been appended to a tie that the checkpoint has seen. They count as earlier too. */
static tg_status answer_all(inference_run *s)
{
    const tg_batches *batches = &s->job->batch_index.batches;
    const int64_t position = tg_batch_index_step_of(&s->job->batch_index, s->job->use.position);
    const int64_t reached = position ? tg_batches_end_step(batches, position - 1) : 0;
    tg_status status = s->firsts[reached] > s->firsts[0] ? answer_earlier(s, reached) : TG_OK;
    if (status || s->firsts[batches->steps] == s->firsts[reached]) return status;
    if (position < reached) status = tg_retention_apply(&s->trained->retention, &s->trained->job, position);
    if (!status) status = tg_trained_catch_up(s->trained, position, reached);
    return status ? status : answer(s, reached, batches->steps);
}

/* ---- Setting out ---- */

/* A counting sort, which fills each batch's places from the back. */
static void sort_rows(const inference_run *s)
{
    const tg_batch_index *batch_index = &s->job->batch_index;
    for (int64_t row = 0; row < s->inference.count; row++)
        s->firsts[tg_batch_index_step_at(batch_index, s->inference.rows[row].time)]++;
    for (int64_t batch = 0; batch < batch_index->batches.steps; batch++)
        s->firsts[batch + 1] += s->firsts[batch];
    for (int early = 0; early < 2; early++)
        for (int64_t row = s->inference.count; row--;) {
            const int64_t batch = tg_batch_index_step_at(batch_index, s->inference.rows[row].time);
            if (is_early(s, batch, s->inference.rows[row].time) != early) continue;
            s->order[--s->firsts[batch]] = row;
            s->early[batch] += early;
        }
}

static tg_status set_out(inference_run *s, tg_arena *scratch)
{
    const tg_comm *comm = s->job->comm;
    const tg_batches *batches = &s->job->batch_index.batches;
    tg_inference *inference = &s->inference;
    const int64_t listed = inference->of_events ? 0 : inference->count;
    tg_request *rows =
        comm->rank ? tg_arena_take(scratch, listed, sizeof *rows) : (tg_request *)inference->rows;
    s->order = tg_arena_take(scratch, listed, sizeof *s->order);
    s->firsts = tg_arena_take(scratch, batches->steps + 1, sizeof *s->firsts);
    s->early = tg_arena_take(scratch, batches->steps, sizeof *s->early);
    s->steps_before = tg_arena_take(scratch, batches->steps, sizeof *s->steps_before);
    s->gathering =
        inference->of_events
            ? (tg_gathering){s->job->local.distribution, inference->first,
                             inference->first + inference->count, inference->answer_bytes, NULL}
            : (tg_gathering){
                  {1, comm->rank, comm->size}, 0, inference->count, inference->answer_bytes, s->order};
    s->answers = tg_arena_take(scratch, tg_gathering_most(&s->gathering), inference->answer_bytes);
    const tg_status status = tg_comm_agree(comm, tg_arena_status(scratch, "the questions and their answers"));
    if (status) return status;
    tg_comm_broadcast(comm, rows, (size_t)listed * sizeof *rows, 0);
    inference->rows = rows;
    if (!inference->of_events) sort_rows(s);
    for (int64_t batch = 0; inference->of_events && batch <= batches->steps; batch++)
        s->firsts[batch] = tg_max(
            inference->first, tg_min(tg_batches_start(batches, batch), inference->first + inference->count));
    return TG_OK;
}

tg_status tg_inference_run(tg_trained *trained, tg_inference inference, tg_arena *arena, void **answers)
{
    const tg_comm *comm = trained->comm;
    tg_comm_broadcast(comm, &inference.count, sizeof inference.count, 0);
    tg_comm_broadcast(comm, &inference.first, sizeof inference.first, 0);
    if (!inference.list) {
        inference.rounds = inference.width = 1;
        inference.answer_bytes =
            (size_t)tg_outputs_per_event(&trained->job.model->settings, 1) * sizeof(float);
    }
    inference_run s = {.trained = trained, .job = &trained->job, .inference = inference};
    tg_arena scratch = {0};
    *answers = tg_arena_take(arena, comm->rank ? 0 : inference.count, inference.answer_bytes);
    tg_status status = tg_comm_agree(comm, tg_arena_status(arena, "the answers"));
    if (!status) status = set_out(&s, &scratch);
    if (!status) status = answer_all(&s);
    if (!status && tg_comm_sum(comm, s.overflowed))
        status =
            tg_fail(TG_FAILED, "an output of the model is NaN or infinite; are the times, and any appended "
                               "features, in the units that it was trained with?");
    if (!status) tg_gather(&s.gathering, s.answers, *answers, comm);
    tg_arena_release(&scratch);
    return status;
}
