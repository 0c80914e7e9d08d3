#include "train/run/continual.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/signals.h"
#include "base/system.h"
#include "base/watchdog.h"
#include "io/identity.h"
#include "io/import/import.h"
#include "io/json.h"
#include "io/record.h"
#include "train/resolve.h"
#include "train/run/auto_import.h"
#include "train/run/online_update.h"
#include "train/run/resume.h"
#include "train/run/train.h"
#include "train/scoring/evaluate.h"
#include "train/state.h"

/* The results are rewritten whole, so no more often than this. That they are due is one more reason. */
static const double publishing_seconds = 5;
enum { RESULTS_DUE = 1U << TG_REASONS, SAVE_DUE = 1U << TG_CHECKPOINT_DUE };

typedef struct {
    const tg_comm *comm;
    tg_train_settings train;
    const tg_increment_settings *settings;
    tg_short_text staleness;
    tg_auto_import auto_import;
    tg_dataset *dataset;
    tg_recovery own, first; /* the folder's checkpoint; and the first share's best, where there is none */
    tg_path best;
    tg_increments increments;
    tg_job job;
    tg_run run;
    tg_online_update update;
    tg_timer timer;
    int64_t saved_steps;
    double published;
} streaming;

static const tg_recovery *origin_of(const streaming *s)
{
    return s->own.path ? &s->own : &s->first;
}

/* ---- The first share ---- */

static tg_status refuse_other_run(const streaming *s)
{
    const bool ours = s->own.path ? json_object_get(s->own.header.progress, "increments") != NULL
                                  : !s->own.summary || json_object_get(s->own.summary, "increments");
    if (ours) return TG_OK;
    return tg_fail(
        TG_BAD_INPUT,
        "--resume: the run in %s is one of `tgpipe train`; start a stream from its weights with --init "
        "and another -o",
        s->train.output);
}

/* That run resumes by itself, and does nothing if it has finished. The folder then exists, and is locked. */
static tg_status train_first_share(streaming *s, const tg_train_settings *usual)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(s->dataset);
    tg_train_settings first = s->train, again = s->train;
    tg_path folder;
    tg_status status = tg_path_format(&folder, "%s/first", s->train.output);
    if (!status) status = tg_path_format(&s->best, "%s/best.h5", folder.text);
    if (!status) status = tg_first_share_find(&first.part.split, s->settings, usual, s->dataset, s->comm);
    first.part.events = first.part.split.end;
    first.part.nodes = shape->nodes;
    first.output = folder.text;
    first.split = first.trace = NULL;
    first.save_scores = false;
    if (!status) status = tg_train(&first, s->comm);

    again.restart.resume = true;
    if (!status && !tg_comm_sum(s->comm, s->run.folder.lock.held))
        status = tg_run_folder_claim(&s->run.folder, &again, s->comm);
    s->first.path = s->best.text;
    if (!status) status = tg_checkpoint_verify(s->first.path, s->comm, NULL);
    return status ? status : tg_checkpoint_read_header(&s->first.header, s->first.path, s->comm);
}

/* ---- Set-up ---- */

static tg_status open_data(streaming *s)
{
    const char *path = s->train.data;
    if (tg_comm_sum(s->comm, !s->comm->rank && tg_import_applies(path)))
        return tg_fail(TG_BAD_INPUT,
                       "%s is not a data set; a stream follows one that `tgpipe import` has made and `tgpipe "
                       "append` adds to",
                       path);
    const tg_status status = tg_dataset_open(&s->dataset, path, s->comm);
    return status ? status : tg_increments_check_data(&s->train, s->dataset, s->comm);
}

/* Finds the checkpoint to go on from, and the increments after it. */
static tg_status prepare(streaming *s)
{
    tg_train_settings *train = &s->train;
    tg_train_settings usual = *train;
    tg_status status = tg_settings_resolve(&usual, s->comm->size, NULL);
    if (!status) status = tg_increments_check(s->settings, &usual);
    if (!status) status = tg_auto_import_name_folder(&s->auto_import, train, s->comm);
    if (!status) status = tg_run_folder_claim(&s->run.folder, train, s->comm);
    if (!status && train->restart.resume) status = tg_recovery_find(&s->own, &s->run.folder, s->comm);
    if (!status) status = refuse_other_run(s);
    if (!status) status = open_data(s);
    if (!status && !s->own.path) status = train_first_share(s, &usual);
    if (!status) status = tg_resume_complete(train, origin_of(s), !s->own.path, s->comm);
    if (status) return status;

    const tg_checkpoint_header *header = &origin_of(s)->header;
    train->split = NULL;
    tg_watchdog_set_place("set-up", 0);
    status = tg_resume_adapt(train, origin_of(s), &s->staleness, s->comm);
    train->restart.data = NULL;
    if (!status) status = tg_identity_check(&header->data, s->dataset, s->comm);
    if (status) return status;
    return tg_increments_list(&s->increments, s->settings, train, header->position, header->data.val_end,
                              s->dataset, s->comm);
}

static tg_status create_job(streaming *s)
{
    const tg_checkpoint_header *header = &origin_of(s)->header;
    const tg_dataset_shape *shape = tg_dataset_shape_of(s->dataset);
    const tg_increments *list = &s->increments;
    s->train.quiet = true;
    s->train.hardware.listed = !s->own.path; /* by the first share */
    s->train.part =
        (tg_part_settings){.events = shape->events,
                           .nodes = shape->nodes,
                           .split = {header->data.train_end, header->data.val_end, header->data.val_end},
                           .first = list->count ? list->at->oldest : header->position,
                           .end = header->position,
                           .most_held = list->most_held,
                           .largest_step = list->largest_step};
    tg_status status = tg_job_create(&s->job, &s->train, s->comm);
    if (!status) status = tg_state_resume(&s->job, origin_of(s)->path, header->data.nodes, NULL);
    s->job.steps = s->saved_steps = header->steps;
    return status ? status : tg_online_update_create(&s->update, &s->job, s->settings, s->dataset);
}

static void note_unused(const streaming *s)
{
    const tg_increment_settings *given = s->settings;
    const bool learns = s->job.program.trained_count > 0, tunes = learns && given->epochs;
    const char *const unused[] = {!learns && given->epochs > 1 ? "tune-epochs" : NULL,
                                  !tunes && given->rate >= 0 ? "tune-lr" : NULL,
                                  !tunes && given->replay > 0 ? "replay" : NULL};
    for (int i = 0; i < TG_COUNT(unused); i++)
        if (unused[i]) tg_comm_note(s->comm, "note: --%s does not apply: nothing is fine-tuned", unused[i]);
}

static void take_means(streaming *s)
{
    tg_results *results = &s->run.results;
    tg_metrics model, baseline;
    results->test = tg_increments_mean(results->increments);
    tg_increments_compare(results->increments, &model, &baseline);
    results->baseline = tg_job_baseline(&s->job, "test", &model, &baseline);
}

/* What only the first job reads stays as that one had it. */
static tg_status create_run(streaming *s)
{
    static const char *const initial[] = {"init", "first"};
    const tg_recovery *from = origin_of(s);
    tg_results *results = &s->run.results;
    bool done = false;
    tg_status status = tg_run_create(&s->run, &s->job);
    if (!status) status = tg_resume_check(&s->run, from, &done);
    if (status) return status;
    json_object_update_new(results->settings, tg_record_settings(&tg_increment_options, s->settings));
    for (int i = 0; i < (s->own.path ? TG_COUNT(initial) : 1); i++) {
        json_t *value = json_object_get(from->header.settings, initial[i]);
        json_object_set(results->settings, initial[i], value ? value : json_null());
    }
    results->data = from->header.data;
    results->increments = json_array();
    status = tg_comm_agree(s->comm, tg_increments_read(from->path, results->increments));
    take_means(s);
    if (status) return status;
    return tg_identity_extend(&results->data, s->dataset, results->data.events, s->job.data.nodes, s->comm);
}

/* ---- Increments ---- */

static tg_status save(streaming *s)
{
    const tg_results *results = &s->run.results;
    const double began = tg_seconds();
    const tg_checkpoint_header header = {
        .first_version = origin_of(s)->header.first_version,
        .epoch = origin_of(s)->header.epoch,
        .steps = s->job.steps,
        .position = results->data.events,
        .data = results->data,
        .settings = results->settings,
        .progress = json_pack("{sI}", "increments", (json_int_t)json_array_size(results->increments))};
    const tg_status status = tg_run_write_last(&s->run, &header, NULL);
    json_decref(header.progress);
    tg_timer_saved(&s->timer, began);
    s->saved_steps = s->job.steps;
    return status;
}

static tg_status record(streaming *s, const char *label, const tg_increment_result *r)
{
    tg_results *results = &s->run.results;
    const tg_status status = tg_increments_add(results->increments, r);
    if (s->comm->rank) return tg_comm_agree(s->comm, status);
    printf("%s  %s events", label, tg_count_text(r->events).text);
    if (r->metrics.events) printf("  %s", tg_metrics_text(&r->metrics, 2).text);
    if (!isnan(r->loss)) printf("  loss %.4f", r->loss);
    printf("  %.2f s\n", r->add_seconds + r->score_seconds + r->tune_seconds);
    fflush(stdout);
    return tg_comm_agree(s->comm, status);
}

static tg_status name_scores(const streaming *s, size_t number, tg_path *path)
{
    tg_status status = tg_path_format(path, "%s/scores", s->train.output);
    if (!status && !s->comm->rank) status = tg_folder_create(path->text);
    if (!status) status = tg_path_format(path, "%s/scores/%06zu.h5", s->train.output, number);
    return tg_comm_agree(s->comm, status);
}

/* The first share's validation is taken like any increment, but it chose the weights, so isn't reported. */
static tg_status take(streaming *s, const tg_increment *increment)
{
    tg_results *results = &s->run.results;
    const size_t number = json_array_size(results->increments) + 1;
    const bool counts = increment->first >= results->data.val_end;
    const bool saves = counts && !increment->ends_tie && s->train.save_scores;
    char label[32] = "validation";
    if (counts) snprintf(label, sizeof label, "increment %zu", number);
    tg_path scores;
    tg_increment_result result;
    tg_status status = saves ? name_scores(s, number, &scores) : TG_OK;
    if (!status)
        status = tg_online_update_apply(&s->update, increment, label, saves ? scores.text : NULL, &result);
    if (!status)
        status = tg_identity_extend(&results->data, s->dataset, increment->end, results->data.nodes, s->comm);
    return status || !counts ? status : record(s, label, &result);
}

/* Why the ranks should do something before the next increment. */
static unsigned vote(streaming *s)
{
    const int64_t period = s->train.restart.checkpoint_steps;
    uint64_t reasons = tg_timer_reasons(&s->timer);
    if (period && s->job.steps / period > s->saved_steps / period) reasons |= SAVE_DUE;
    if (tg_seconds() - s->published >= publishing_seconds) reasons |= RESULTS_DUE;
    tg_comm_or(s->comm, &reasons, 1);
    return (unsigned)reasons;
}

static tg_status pause_for(streaming *s, unsigned reasons)
{
    tg_results *results = &s->run.results;
    tg_status status = reasons & ~RESULTS_DUE ? save(s) : TG_OK;
    if (!status && reasons & ~(RESULTS_DUE | SAVE_DUE))
        return tg_fail(TG_STOPPED, "stopped %s, with a checkpoint after %s events; go on with --resume",
                       tg_reasons_text(reasons), tg_count_text(results->data.events).text);
    take_means(s);
    if (!status) status = tg_run_publish(&s->run);
    s->published = tg_seconds();
    return status;
}

/* However short the time, a job takes one increment. */
static tg_status take_all(streaming *s)
{
    const char *trace = s->train.trace;
    tg_status status = trace ? tg_trace_start(&s->job.trace, s->comm) : TG_OK;
    tg_timer_reasons(&s->timer); /* from which it times the first increment */
    for (int64_t i = 0; !status && i < s->increments.count; i++) {
        const unsigned reasons = i ? vote(s) : 0;
        if (reasons) status = pause_for(s, reasons);
        if (!status) status = take(s, &s->increments.at[i]);
    }
    if (!status) status = save(s);
    if (!status && trace) status = tg_trace_write(&s->job.trace, trace, s->comm);
    return status;
}

static tg_status carry_out(streaming *s)
{
    const double began = tg_seconds();
    tg_results *results = &s->run.results;
    tg_status status = create_job(s);
    if (!status) status = create_run(s);
    if (!status) status = tg_recovery_apply(&s->own, &s->run.folder, s->comm);
    if (!status) status = tg_run_begin(&s->run, tg_comm_max(s->comm, tg_seconds() - began));
    if (status) return status;
    note_unused(s);
    if (s->own.path)
        tg_comm_note(s->comm, "resuming from %s: %s events are new", s->own.path,
                     tg_count_text(s->job.data.events - s->own.header.position).text);
    s->published = tg_seconds();
    tg_signal_catch(SIGTERM);
    status = take_all(s);
    take_means(s);
    if (!status && !s->comm->rank && results->test.events)
        printf("mean of %zu increment%s  %s\n", json_array_size(results->increments),
               json_array_size(results->increments) == 1 ? "" : "s",
               tg_metrics_text(&results->test, TG_METRIC_COUNT).text);
    if (!status && !s->comm->rank) tg_baseline_print(&results->baseline);
    return tg_run_end(&s->run, status);
}

static bool is_up_to_date(const streaming *s)
{
    return !s->increments.count && s->own.path == s->run.folder.last.text &&
           !strcmp(tg_text_at(s->own.summary, "state"), "finished");
}

tg_status tg_learn_continually(const tg_continual_settings *given, const tg_comm *comm)
{
    streaming s = {.comm = comm, .train = given->train, .settings = &given->increments};
    tg_watchdog_set_place("set-up", 0);
    tg_status status = tg_timer_start(&s.timer, &s.train.restart, tg_seconds());
    if (!status) status = prepare(&s);
    if (!status && is_up_to_date(&s))
        tg_comm_note(comm, "the run in %s has seen every event: nothing to do", s.train.output);
    else if (!status)
        status = carry_out(&s);
    tg_online_update_destroy(&s.update);
    tg_run_destroy(&s.run);
    tg_job_destroy(&s.job);
    free(s.increments.at);
    tg_recovery_release(&s.own);
    tg_recovery_release(&s.first);
    tg_dataset_close(s.dataset);
    return status;
}
