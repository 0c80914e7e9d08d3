/* A job's two kinds of pass: training, and scoring. */
#include "train/job.h"

#include <math.h>
#include <stdio.h>

#include "train/pipeline/pause.h"

static tg_pass pass_over(const tg_job *job, const tg_batches *batches, uint64_t key)
{
    return (tg_pass){.batches = batches,
                     .max_steps = INT64_MAX,
                     .numbers = {.clock = job->data.clock,
                                 .time_unit = job->scaling.time_unit,
                                 .log_time = job->model->settings.log_time,
                                 .key = key,
                                 .idle_limit = job->shard.similarity.idle_limit,
                                 .own_share = (float)job->settings.mitigate}};
}

static tg_schedule schedule_of(const tg_job *job)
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
    const tg_schedule schedule = schedule_of(job);
    tg_schedule_advise(&schedule, job->settings.patience, job->comm);
    return TG_OK;
}

tg_pass tg_job_training_pass(const tg_job *job, int64_t epoch)
{
    const tg_train_settings *s = &job->settings;
    const uint64_t key = tg_mix_pair((uint64_t)s->seed, (uint64_t)epoch);
    const int64_t chunk = tg_random_below(tg_random(key, TG_DRAW_CHUNK, 0, 0), 0, s->chunks);
    tg_pass pass = pass_over(job, &job->training[chunk], key);
    if (s->max_steps) pass.max_steps = s->max_steps - job->steps;
    pass.numbers.training = true;
    pass.schedule = schedule_of(job);
    pass.candidates = 1 + (int)s->train_negatives;
    pass.time_jitter = s->time_jitter;
    pass.staleness = job->staleness;
    pass.steps_before = job->steps;
    return pass;
}

tg_status tg_job_run(tg_job *job, const char *label, tg_pass *pass, tg_pass_result *result)
{
    const tg_batches *batches = pass->batches;
    const tg_scoring_schedule *scoring = pass->scoring;
    const tg_event end =
        tg_batches_start(batches, pass->first_step + tg_min(pass->max_steps, batches->steps));
    tg_progress progress = scoring && scoring->queries
                               ? tg_progress_begin(label, scoring->queries, "questions")
                               : tg_progress_begin(label, end - batches->begin, "events");
    progress.earlier = (double)(tg_batches_start(batches, pass->first_step) - batches->begin);
    progress.at_once = true;
    pass->progress = &progress;
    if (pass->numbers.training) pass->monitor = job->monitor;
    pass->pauses = job->pauses;
    pass->undo_log = job->undo_log;
    const tg_status status = tg_pipeline_run(job->pipeline, pass, result);
    pass->progress = NULL;
    tg_progress_clear();
    return status ? tg_fail(status, "%s: %s", label, tg_message()) : TG_OK;
}

tg_status tg_job_train(tg_job *job, int64_t epoch, tg_pass_result *result)
{
    tg_pass pass = tg_job_training_pass(job, epoch);
    char label[32];
    snprintf(label, sizeof label, "epoch %lld", (long long)epoch);
    if (!job->program.trained_count) {
        *result = (tg_pass_result){.steps = pass.batches->steps, .end = pass.batches->end};
        return TG_OK;
    }
    tg_calibration_reset(&job->calibration);
    pass.first_step = job->pauses ? job->pauses->first_step : 0;
    if (!pass.first_step) tg_shard_clear_memory(&job->shard, job->backend);
    const tg_status status = tg_job_run(job, label, &pass, result);
    job->steps += result->steps;
    return status;
}

/* Evaluation draws the same negatives and neighbours in every epoch and under every --seed. */
uint64_t tg_job_scoring_key(const tg_job *job)
{
    return tg_mix_pair((uint64_t)job->settings.eval_seed, 0);
}

void tg_ignore_outputs(void *context, int64_t step, const tg_queries *queries, const float *outputs)
{
    (void)context, (void)step, (void)queries, (void)outputs;
}

tg_status tg_job_score(tg_job *job, const char *label, const tg_batches *batches,
                       const tg_scoring_schedule *scoring)
{
    tg_pass pass = pass_over(job, batches, tg_job_scoring_key(job));
    tg_pass_result result;
    pass.scoring = scoring;
    return tg_job_run(job, label, &pass, &result);
}
