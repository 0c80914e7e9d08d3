/* A job's two kinds of pass: training, and scoring with metrics. */
#include "train/job.h"

#include <math.h>
#include <stdio.h>

#include "train/metrics.h"
#include "train/pause.h"

/* Evaluation draws the same negatives and neighbours in every epoch and under every --seed. */
enum { EVALUATION_SEED = 0, EVALUATION_EPOCH = 0 };

static tg_pass pass_over(const tg_job *job, const tg_batches *batches, uint64_t key)
{
    return (tg_pass){.batches = batches,
                     .max_steps = INT64_MAX,
                     .numbers = {.clock = job->data.clock,
                                 .key = key,
                                 .idle_limit = job->shard.similarity.idle_limit,
                                 .own_share = (float)job->settings.mitigate}};
}

tg_schedule tg_job_schedule(const tg_job *job)
{
    const tg_train_settings *s = &job->settings;
    int64_t longest = 0;
    for (int64_t chunk = 0; chunk < s->chunks; chunk++) longest = tg_max(longest, job->training[chunk].steps);
    const double steps =
        fmin((double)s->epochs * (double)longest, s->max_steps ? (double)s->max_steps : 1e18);
    return (tg_schedule){&s->optimizing, (int64_t)steps, longest, job->schedule};
}

tg_status tg_job_check_schedule(const tg_job *job)
{
    if (job->settings.optimizing.schedule == TG_SCHEDULE_PLATEAU && !job->validation->steps)
        return tg_fail(TG_BAD_INPUT, "--schedule plateau needs validation events, and the split has none");
    const tg_schedule schedule = tg_job_schedule(job);
    tg_schedule_advise(&schedule, job->settings.patience, job->comm);
    return TG_OK;
}

double tg_job_rate(const tg_job *job, int64_t taken)
{
    const tg_schedule schedule = tg_job_schedule(job);
    return tg_schedule_rate(&schedule, taken);
}

tg_pass tg_job_training_pass(const tg_job *job, int64_t epoch)
{
    const tg_train_settings *s = &job->settings;
    const uint64_t key = tg_mix_pair((uint64_t)s->seed, (uint64_t)epoch);
    const int64_t chunk = tg_random_below(tg_random(key, TG_DRAW_CHUNK, 0, 0), 0, s->chunks);
    tg_pass pass = pass_over(job, &job->training[chunk], key);
    if (s->max_steps) pass.max_steps = s->max_steps - job->steps;
    pass.numbers.training = true;
    pass.schedule = tg_job_schedule(job);
    pass.staleness = job->staleness;
    pass.steps_before = job->steps;
    return pass;
}

static tg_status run(tg_job *job, const char *label, tg_pass *pass, tg_pass_result *result)
{
    const tg_batches *batches = pass->batches;
    pass->progress = &job->progress;
    if (pass->numbers.training) pass->monitor = job->monitor;
    pass->pauses = job->pauses;
    const tg_event end =
        tg_batches_start(batches, pass->first_step + tg_min(pass->max_steps, batches->steps));
    tg_progress_begin(&job->progress, label, end - batches->begin);
    job->progress.earlier = tg_batches_start(batches, pass->first_step) - batches->begin;
    const tg_status status = tg_pipeline_run(job->pipeline, pass, result);
    tg_progress_end(&job->progress);
    return status ? tg_fail(status, "%s: %s", label, tg_message()) : TG_OK;
}

tg_status tg_job_train(tg_job *job, int64_t epoch, tg_pass_result *result)
{
    tg_pass pass = tg_job_training_pass(job, epoch);
    char label[32];
    snprintf(label, sizeof label, "epoch %lld", (long long)epoch);
    pass.first_step = job->pauses ? job->pauses->first_step : 0;
    if (!pass.first_step) tg_shard_clear_memory(&job->shard, job->backend);
    const tg_status status = run(job, label, &pass, result);
    job->steps += result->steps;
    return status;
}

/* Brings every rank's logits, which its `part` holds, to `all` on rank 0 in stream order. */
static void gather_logits(const tg_job *job, tg_event begin, tg_event end, float *part, float *all)
{
    const tg_comm *comm = job->comm;
    const size_t event_bytes = TG_CANDIDATES * sizeof(float);
    for (tg_dealing from = {job->stream.dealing.run, 0, comm->size}; from.rank < comm->size; from.rank++) {
        if (comm->rank && comm->rank != from.rank) continue;
        const int64_t first = tg_dealt_before(from, begin), count = tg_dealt_before(from, end) - first;
        tg_comm_hand_in(comm, from.rank, part, (size_t)count * event_bytes);
        for (int64_t i = 0; !comm->rank && i < count; i++)
            memcpy(all + TG_CANDIDATES * (tg_dealt_event(from, first + i) - begin), part + TG_CANDIDATES * i,
                   event_bytes);
    }
}

static tg_status judge(const char *label, const float *logits, tg_event begin, tg_event end,
                       const char *scores_path, tg_metrics *metrics)
{
    for (int64_t i = 0; i < TG_CANDIDATES * (end - begin); i++)
        if (!isfinite(logits[i]))
            return tg_fail(TG_FAILED,
                           "%s: the score of event %lld is NaN or infinite; lower --lr, or scale the "
                           "features down",
                           label, (long long)(begin + i / TG_CANDIDATES));
    const tg_status status = tg_metrics_compute(metrics, logits, end - begin);
    return status || !scores_path ? status : tg_scores_write(scores_path, logits, end - begin, begin);
}

tg_status tg_job_evaluate(tg_job *job, const char *label, const tg_batches *batches, const char *scores_path,
                          tg_metrics *metrics)
{
    const tg_comm *comm = job->comm;
    const tg_event begin = batches->begin, end = batches->end;
    const int64_t most = tg_ceil_div(end - begin, comm->size) + job->stream.dealing.run; /* on any rank */
    tg_arena arena = {0};
    float *part = tg_arena_take(&arena, TG_CANDIDATES * most, sizeof(float));
    float *all = tg_arena_take(&arena, comm->rank ? 0 : TG_CANDIDATES * (end - begin), sizeof(float));
    tg_status status = tg_comm_agree(comm, tg_arena_status(&arena, "the scores"));

    tg_pass pass = pass_over(job, batches, tg_mix_pair(EVALUATION_SEED, EVALUATION_EPOCH));
    pass.logits = part;
    tg_pass_result result;
    if (!status) status = run(job, label, &pass, &result);
    if (!status) {
        gather_logits(job, begin, end, part, all);
        status =
            tg_comm_agree(comm, comm->rank ? TG_OK : judge(label, all, begin, end, scores_path, metrics));
    }
    if (!status) tg_comm_broadcast(comm, metrics, sizeof *metrics, 0);
    tg_arena_release(&arena);
    return status;
}
