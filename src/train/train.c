#include "train/train.h"

#include <stdio.h>

#include "base/system.h"
#include "train/report.h"
#include "train/run.h"
#include "train/state.h"

typedef struct {
    tg_job job;
    tg_run run;

    double best_ap;
    int64_t validated; /* the epoch whose validation the memory has just been through, or 0 */
} training;

static tg_status validate(training *t, tg_metrics *metrics)
{
    return tg_job_evaluate(&t->job, "validation", t->job.validation, NULL, metrics);
}

static void print_epoch(const tg_epoch_result *e, const tg_comm *comm)
{
    if (comm->rank) return;
    printf("epoch %3lld  loss %.4f", (long long)e->epoch, e->loss);
    if (e->val.events) printf("  val %s", tg_metrics_text(&e->val, 2).text);
    printf("  %.2f s\n", e->train_seconds);
    fflush(stdout);
}

/* The checkpoint is written before validation, which moves the memory on; it becomes the best one afterwards.
 */
static tg_status run_epoch(training *t, int64_t epoch)
{
    tg_job *job = &t->job;
    const tg_comm *comm = job->comm;
    tg_pass_result pass;
    t->validated = 0;
    tg_comm_barrier(comm);
    const double began = tg_seconds();
    tg_status status = tg_job_train(job, epoch, &pass);
    tg_epoch_result result = {.epoch = epoch, .train_seconds = tg_comm_max(comm, tg_seconds() - began)};
    tg_report_pass(&result, job, &pass);
    tg_report_staleness(&t->run.results, job, &result);
    if (!status) t->run.results.latest = result;
    if (!status) status = tg_state_save(job, t->run.last.text, epoch, pass.end, t->run.results.settings);
    if (status || pass.end < job->split.train_end) return status;

    status = validate(t, &result.val);
    if (status) return status;
    t->validated = epoch;
    if (result.val.events)
        tg_schedule_update(&job->schedule, &job->settings.optimizing, result.val.of[TG_AP]);
    const bool best = !result.val.events || result.val.of[TG_AP] > t->best_ap;
    if (best) t->best_ap = result.val.of[TG_AP];
    print_epoch(&result, comm);
    return tg_run_add_epoch(&t->run, &result, best);
}

static tg_status run_epochs(training *t)
{
    const tg_train_settings *s = &t->job.settings;
    for (int64_t epoch = 1; epoch <= s->epochs; epoch++) {
        const tg_status status = run_epoch(t, epoch);
        if (status) return status;
        if (t->job.steps == s->max_steps) {
            tg_comm_note(t->job.comm, "stopped at step %lld (--max-steps)", (long long)s->max_steps);
            break;
        }
        if (s->patience && epoch - t->run.results.best_epoch >= s->patience && epoch < s->epochs) {
            tg_comm_note(t->job.comm, "stopped early: no better validation AP since epoch %lld (--patience)",
                         (long long)t->run.results.best_epoch);
            break;
        }
    }
    return TG_OK;
}

/* With the best epoch's weights, and its memory carried on through validation. */
static tg_status test(training *t)
{
    tg_job *job = &t->job;
    tg_results *results = &t->run.results;
    if (!results->best_epoch || job->split.val_end == job->split.end) {
        if (job->settings.save_scores)
            tg_comm_note(job->comm, "note: there was no test, so no scores are saved");
        return TG_OK;
    }
    tg_status status = TG_OK;
    if (t->validated != results->best_epoch) {
        tg_metrics again;
        status = tg_state_restore(job, t->run.best.text);
        if (!status) status = validate(t, &again);
    }
    const char *scores = job->settings.save_scores ? t->run.scores.text : NULL;
    if (!status) status = tg_job_evaluate(job, "test", job->test, scores, &results->test);
    if (!status && !job->comm->rank)
        printf("best epoch %lld  test %s\n", (long long)results->best_epoch,
               tg_metrics_text(&results->test, TG_FIGURES).text);
    return status;
}

static tg_status train_and_test(training *t)
{
    tg_job *job = &t->job;
    const char *trace = job->settings.trace;
    tg_status status = trace ? tg_trace_start(&job->trace, job->comm) : TG_OK;
    if (!status) status = run_epochs(t);
    if (!status) tg_report_print(&t->run.results, job->comm);
    if (!status) status = test(t);
    if (!status && trace) status = tg_trace_write(&job->trace, trace, job->comm);
    return status;
}

tg_status tg_train(const tg_train_settings *settings, const tg_comm *comm)
{
    const double began = tg_seconds();
    training t = {.best_ap = -1};
    tg_status status = tg_run_check(settings, comm);
    if (status) return status;
    status = tg_job_create(&t.job, settings, comm);
    if (!status) status = tg_job_check_schedule(&t.job);
    if (!status) status = tg_run_begin(&t.run, &t.job, tg_comm_max(comm, tg_seconds() - began));
    if (!status) status = tg_run_end(&t.run, train_and_test(&t));
    tg_run_destroy(&t.run);
    tg_job_destroy(&t.job);
    return status;
}
