#include "train/run/train.h"

#include <stdio.h>

#include "base/signals.h"
#include "base/system.h"
#include "base/watchdog.h"
#include "train/resolve.h"
#include "train/run/auto_import.h"
#include "train/run/init.h"
#include "train/run/report.h"
#include "train/run/resume.h"
#include "train/scoring/evaluate.h"
#include "train/state.h"

typedef struct {
    tg_job job;
    tg_run run;
    tg_auto_import auto_import;
    tg_recovery recovery;
    tg_checkpoint_header init; /* of --init's file */
    tg_pauses pauses;
    tg_timer timer;

    int64_t first_steps;     /* that the optimizer had taken when this job began */
    tg_epoch_result earlier; /* the part of the epoch in hand that earlier jobs did */
    double pass_began;       /* later by the time of its checkpoints */
    tg_metrics baseline;     /* of the latest validation */
    int64_t validated;       /* the epoch whose validation the memory has just been through, or 0 */
} training;

/* ---- Checkpoints, and stopping ---- */

/* Makes the results' latest pass the current one, as far as it has come. */
static void account(training *t, const tg_pass_result *pass)
{
    tg_epoch_result *latest = &t->run.results.latest;
    const tg_epoch_result *earlier = &t->earlier;
    *latest = (tg_epoch_result){.epoch = earlier->epoch,
                                .train_seconds = earlier->train_seconds +
                                                 tg_comm_max(t->job.comm, tg_seconds() - t->pass_began)};
    tg_report_pass(latest, &t->job, pass);
    latest->steps += earlier->steps;
    latest->product_flops += earlier->product_flops;
    latest->edge_flops += earlier->edge_flops;
    for (int stage = 0; stage < TG_STAGES; stage++) {
        latest->stage_seconds[stage] += earlier->stage_seconds[stage];
        latest->stage_bytes[stage] += earlier->stage_bytes[stage];
    }
    tg_report_staleness(&t->run.results, &t->job, latest);
}

static tg_status save(training *t, const tg_pass_result *pass, const tg_pause *pause)
{
    account(t, pass);
    const double began = tg_seconds();
    const tg_status status = tg_run_save(&t->run, pause);
    tg_timer_saved(&t->timer, began);
    t->pass_began += tg_seconds() - began;
    return status;
}

/* Evaluation starts over when it is resumed. So a job that has yet to train ignores the clock there, or a
 * short limit would keep the run from ever ending. */
static unsigned reasons_to_pause(void *context, bool in_training)
{
    training *t = context;
    unsigned reasons = tg_timer_reasons(&t->timer);
    if (!in_training) reasons &= ~(1U << TG_CHECKPOINT_DUE);
    if (!in_training && t->job.steps == t->first_steps) reasons &= ~(1U << TG_TIME_IS_UP);
    return reasons;
}

static tg_status stop_for(unsigned reasons, int64_t steps)
{
    if (!(reasons & ~(1U << TG_CHECKPOINT_DUE))) return TG_OK;
    return tg_fail(TG_STOPPED, "stopped %s, with a checkpoint after step %lld; go on with --resume",
                   tg_reasons_text(reasons), (long long)steps);
}

static tg_status take_pause(void *context, const tg_pause *pause)
{
    training *t = context;
    if (!pause->training) return stop_for(pause->reasons, t->job.steps);
    const tg_status status = save(t, &pause->so_far, pause);
    return status ? status : stop_for(pause->reasons, t->job.steps + pause->so_far.steps);
}

/* ---- Epochs ---- */

static bool has_all_steps(const tg_job *job)
{
    return job->settings.max_steps && job->steps >= job->settings.max_steps;
}

/* Whether the latest pass is that of `epoch`, and got to the end of the split. */
static bool is_trained(const training *t, int64_t epoch)
{
    const tg_epoch_result *latest = &t->run.results.latest;
    return latest->epoch == epoch && latest->steps == tg_job_training_pass(&t->job, epoch).batches->steps;
}

/* The checkpoint is written before validation, which moves the memory on. A pass that ends short of that has
 * written its own. */
static tg_status train_epoch(training *t, int64_t epoch)
{
    tg_job *job = &t->job;
    tg_pass_result pass;
    t->validated = 0;
    t->earlier = t->pauses.first_step ? t->run.results.latest : (tg_epoch_result){.epoch = epoch};
    tg_comm_barrier(job->comm);
    t->pass_began = tg_seconds();
    tg_status status = tg_job_train(job, epoch, &pass);
    if (status || pass.end < job->split.train_end) return status;
    status = save(t, &pass, NULL);
    uint64_t reasons = reasons_to_pause(t, false);
    tg_comm_or(job->comm, &reasons, 1);
    return status ? status : stop_for((unsigned)reasons, job->steps);
}

static tg_status validate(training *t, tg_eval_result *evaluated)
{
    return tg_job_evaluate(&t->job, "validation", t->job.validation, NULL, evaluated);
}

static void print_epoch(const tg_epoch_result *e, const tg_comm *comm)
{
    if (comm->rank) return;
    printf("epoch %3lld  loss %.4f", (long long)e->epoch, e->loss);
    if (e->val.events) printf("  val %s", tg_metrics_text(&e->val, 2).text);
    printf("  %.2f s\n", e->train_seconds);
    fflush(stdout);
}

/* An epoch that an earlier job made the best stays so, however other ranks would round its metric. */
static bool is_best(const tg_run *run, const tg_epoch_result *e)
{
    const tg_results *results = &run->results;
    const tg_metric metric = run->job->eval.metric;
    return !tg_metrics_have(&e->val, metric) || !results->best_epoch || run->kept_epoch == e->epoch ||
           e->val.of[metric] > results->epochs[results->best_epoch - 1].val.of[metric];
}

static tg_status is_best_epoch(training *t)
{
    tg_job *job = &t->job;
    tg_epoch_result result = t->run.results.latest;
    tg_eval_result evaluated;
    const tg_status status = validate(t, &evaluated);
    if (status) return status;
    result.val = evaluated.all;
    t->baseline = evaluated.baseline;
    t->validated = result.epoch;
    if (tg_metrics_have(&result.val, job->eval.metric))
        tg_schedule_update(&job->schedule, &job->settings.optimizing, result.val.of[job->eval.metric]);
    print_epoch(&result, job->comm);
    return tg_run_add_epoch(&t->run, &result, is_best(&t->run, &result));
}

static tg_status run_epochs(training *t)
{
    const tg_train_settings *s = &t->job.settings;
    const tg_results *results = &t->run.results;
    for (int64_t epoch = results->epoch_count + 1; epoch <= s->epochs || is_trained(t, epoch); epoch++) {
        tg_status status = is_trained(t, epoch) || has_all_steps(&t->job) ? TG_OK : train_epoch(t, epoch);
        if (!status && is_trained(t, epoch)) status = is_best_epoch(t);
        if (status) return status;
        if (has_all_steps(&t->job)) {
            tg_comm_note(t->job.comm, "stopped at step %lld (--max-steps)", (long long)t->job.steps);
            break;
        }
        if (s->patience && epoch - results->best_epoch >= s->patience && epoch < s->epochs) {
            tg_comm_note(t->job.comm, "stopped early: no better validation %s since epoch %lld (--patience)",
                         tg_metric_infos[t->job.eval.metric].label, (long long)results->best_epoch);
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
        if (results->best_epoch)
            results->baseline = tg_job_baseline(job, "validation",
                                                &results->epochs[results->best_epoch - 1].val, &t->baseline);
        if (job->settings.save_scores)
            tg_comm_note(job->comm, "note: there was no test, so no scores are saved");
        return TG_OK;
    }
    tg_status status = tg_comm_agree(job->comm, tg_lock_check(&t->run.folder.lock));
    tg_eval_result evaluated;
    if (!status && t->validated != results->best_epoch) {
        status = tg_state_restore(job, t->run.folder.best.text);
        if (!status) status = validate(t, &evaluated);
    }
    const char *scores = job->settings.save_scores ? t->run.folder.scores.text : NULL;
    if (!status) status = tg_job_evaluate(job, "test", job->test, scores, &evaluated);
    if (status) return status;
    results->test = evaluated.all;
    results->baseline = tg_job_baseline(job, "test", &evaluated.all, &evaluated.baseline);
    if (!job->comm->rank)
        printf("best epoch %lld  test %s\n", (long long)results->best_epoch,
               tg_metrics_text(&results->test, TG_METRIC_COUNT).text);
    return TG_OK;
}

/* ---- The job ---- */

static tg_status train_and_test(training *t)
{
    tg_job *job = &t->job;
    const char *trace = job->settings.trace;
    job->pauses = &t->pauses;
    t->first_steps = job->steps;
    tg_status status = trace ? tg_trace_start(&job->trace, job->comm) : TG_OK;
    if (!status) status = run_epochs(t);
    if (!status && job->program.trained_count) tg_report_print(&t->run.results, job);
    if (!status) status = test(t);
    if (!status && !job->comm->rank) tg_baseline_print(&t->run.results.baseline);
    if (!status && trace) status = tg_trace_write(&job->trace, trace, job->comm);
    return status;
}

/* Writes nothing but the lock and an imported data set. Sets `*done` for a run with nothing left to do. */
static tg_status set_up(training *t, tg_train_settings *settings, tg_short_text *staleness,
                        const tg_comm *comm, bool *done)
{
    tg_run *run = &t->run;
    tg_watchdog_set_place("set-up", 0);
    tg_status status = tg_settings_check(settings, comm->size);
    if (!status) status = tg_auto_import_name_folder(&t->auto_import, settings, comm);
    if (!status) status = tg_run_folder_claim(&run->folder, settings, comm);
    if (!status && settings->restart.resume) status = tg_recovery_find(&t->recovery, &run->folder, comm);
    if (!status && !t->recovery.path) status = tg_init_adopt(settings, &t->init, comm);
    if (!status) status = tg_resume_complete(settings, &t->recovery, false, comm);
    if (!status) status = tg_resume_adapt(settings, &t->recovery, staleness, comm);
    if (!status) status = tg_auto_import_run(&t->auto_import, settings, &run->folder, t->recovery.path, comm);
    if (!status) status = tg_job_create(&t->job, settings, comm);
    if (!status) status = tg_job_check_schedule(&t->job);
    if (!status) tg_init_advise(&t->job);
    if (!status) status = tg_run_create(run, &t->job);
    if (!status) status = tg_resume_check(run, &t->recovery, done);
    if (!status && !*done && t->recovery.path) status = tg_resume_load(run, &t->recovery, &t->pauses);
    if (status) tg_auto_import_undo(&t->auto_import, &run->folder);
    return status;
}

/* Until now there was nothing to save, and SIGTERM simply ended the process. */
static tg_status carry_out(training *t, double began)
{
    const tg_comm *comm = t->job.comm;
    tg_signal_catch(SIGTERM);
    tg_channel_create(&t->pauses.channel, comm, "votes");
    tg_status status = tg_recovery_apply(&t->recovery, &t->run.folder, comm);
    if (!status) status = tg_run_begin(&t->run, tg_comm_max(comm, tg_seconds() - began));
    if (!status) status = tg_run_end(&t->run, train_and_test(t));
    tg_channel_destroy(&t->pauses.channel);
    return status;
}

tg_status tg_train(const tg_train_settings *given, const tg_comm *comm)
{
    const double began = tg_seconds();
    tg_train_settings settings = *given;
    tg_short_text staleness;
    training t = {.pauses = {.period = settings.restart.checkpoint_steps,
                             .reasons_to_pause = reasons_to_pause,
                             .take = take_pause}};
    t.pauses.context = &t;
    bool done = false;
    tg_status status = tg_timer_start(&t.timer, &settings.restart, began);
    if (!status) status = set_up(&t, &settings, &staleness, comm, &done);
    if (!status && done) tg_comm_note(comm, "the run in %s has finished: nothing to do", settings.output);
    if (!status && !done) status = carry_out(&t, began);
    tg_unlanded_destroy(&t.pauses.inherited);
    tg_recovery_release(&t.recovery);
    tg_checkpoint_header_release(&t.init);
    tg_run_destroy(&t.run);
    tg_job_destroy(&t.job);
    return status;
}
