#include "train/run/resume.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/names.h"
#include "io/epochs.h"
#include "io/record.h"
#include "io/scores.h"
#include "train/protocol.h"
#include "train/resolve.h"
#include "train/run/init.h"
#include "train/state.h"

/* ---- The attributes of /progress ---- */

typedef struct {
    json_t *object;
    bool loading;
} serializer;

static void serialize_integer(const serializer *l, const char *key, int64_t *value)
{
    if (l->loading)
        *value = json_integer_value(json_object_get(l->object, key));
    else
        json_object_set_new(l->object, key, json_integer(*value));
}

static void serialize_real(const serializer *l, const char *key, double *value)
{
    if (l->loading)
        *value = json_number_value(json_object_get(l->object, key));
    else
        json_object_set_new(l->object, key, json_real(*value));
}

typedef struct {
    double loss_sum;
    int64_t best_epoch, automatic, limit;
    tg_schedule_state schedule;
    tg_stage_times measured;
} progress;

/* Lists them once, for both directions. */
static void serialize_progress(const serializer *l, progress *p)
{
    serialize_real(l, "loss_sum", &p->loss_sum);
    serialize_integer(l, "best_epoch", &p->best_epoch);
    serialize_real(l, "schedule_best", &p->schedule.best);
    serialize_integer(l, "schedule_epochs", &p->schedule.epochs);
    serialize_integer(l, "schedule_bad_epochs", &p->schedule.bad_epochs);
    serialize_integer(l, "schedule_reductions", &p->schedule.reductions);
    serialize_integer(l, "auto", &p->automatic);
    serialize_integer(l, "k_max", &p->limit);
    serialize_real(l, "measured_update_share", &p->measured.update_share);
    for (int stage = 0; stage < TG_COUNT(p->measured.seconds); stage++) {
        char key[64];
        snprintf(key, sizeof key, "measured_%s_seconds", tg_stage_names[stage]);
        serialize_real(l, key, &p->measured.seconds[stage]);
    }
}

json_t *tg_resume_progress(const tg_run *run, double loss_sum)
{
    const tg_results *results = &run->results;
    const serializer l = {json_pack("{ss}", "reason", results->choice.reason), false};
    serialize_progress(&l, &(progress){loss_sum, results->best_epoch, results->choice.automatic,
                                       results->choice.limit, run->job->schedule, run->job->measured});
    return l.object;
}

/* ---- Settings ---- */

/* Until the settings are `complete`, one without a value may still get the model's default. */
static tg_status compare(const json_t *now, const tg_recovery *from, bool complete)
{
    json_t *ours = tg_settings_canonical(now),
           *theirs = ours ? tg_settings_canonical(from->header.settings) : NULL;
    tg_status status = theirs ? TG_OK : tg_fail(TG_BAD_INPUT, "%s: %s", from->path, tg_message());
    tg_option_list list;
    tg_options_flatten(&list, tg_train_options.options, tg_train_options.count);
    for (const tg_option *option = list.options; !status && option < list.options + list.count; option++) {
        if (option->role != TG_DEFINING) continue;
        const tg_short_text key = tg_record_key(option);
        const json_t *is = json_object_get(ours, key.text), *was = json_object_get(theirs, key.text);
        if (json_equal(is, was) || (!complete && json_is_null(is))) continue;
        char before[256], after[256];
        tg_record_describe(before, sizeof before, option->name, was);
        tg_record_describe(after, sizeof after, option->name, is);
        status = tg_fail(TG_BAD_INPUT,
                         "--resume: %s is of a run with %s, and this command has %s; repeat the run's flags, "
                         "which `tgpipe inspect` shows, or start another with -o",
                         from->path, before, after);
    }
    json_decref(ours);
    json_decref(theirs);
    return status;
}

/* The record has all that the command's protocol chose then. A rate that is given is still scaled by that. */
static tg_status inherit_all(tg_train_settings *s, json_t *recorded, const tg_comm *comm)
{
    if (s->optimizing.rate > 0) s->optimizing.rate *= tg_protocol_rate_factor(s, comm->size);
    tg_protocol_keep_rate(s, json_number_value(json_object_get(recorded, "lr")), comm);
    tg_option_list list;
    tg_options_flatten(&list, tg_train_options.options, tg_train_options.count);
    tg_status status = TG_OK;
    for (const tg_option *option = list.options; !status && option < list.options + list.count; option++)
        if (option->role == TG_DEFINING && !(s->batch_per_rank && !strcmp(option->name, "batch-size")))
            status = tg_record_fill(recorded, option, s);
    s->protocol = TG_PROTOCOL_PLAIN;
    s->restart.inherited = true;
    return status;
}

/* MSPipe's protocol chooses these by the number of ranks, which may have changed. */
static void keep_choices_by_ranks(tg_train_settings *s, const json_t *recorded)
{
    if (!s->chunks) s->chunks = json_integer_value(json_object_get(recorded, "chunks"));
    if (!s->eval_batch_size)
        s->eval_batch_size = json_integer_value(json_object_get(recorded, "eval_batch_size"));
}

tg_status tg_resume_complete(tg_train_settings *settings, const tg_recovery *from, bool quietly,
                             const tg_comm *comm)
{
    json_t *recorded = from->header.settings;
    tg_status status = TG_OK;
    if (from->path && from->header.first_version == 1) {
        status = inherit_all(settings, recorded, comm);
        if (!quietly)
            tg_comm_note(comm,
                         "note: release 0.1 began this run, which keeps its settings and its mathematics");
    } else if (from->path && settings->init) {
        status = tg_init_inherit(settings, recorded);
    }
    if (from->path && settings->protocol == TG_PROTOCOL_MSPIPE) keep_choices_by_ranks(settings, recorded);
    return status ? tg_fail(status, "%s: %s", from->path, tg_message())
                  : tg_settings_resolve(settings, comm->size, quietly ? NULL : comm);
}

tg_status tg_resume_adapt(tg_train_settings *settings, const tg_recovery *from, tg_short_text *staleness,
                          const tg_comm *comm)
{
    if (!from->path) return TG_OK;
    const json_t *recorded = from->header.settings;
    settings->restart.data = &from->header.data;
    settings->restart.checkpoint = from->path;
    settings->init = NULL;
    if (tg_names_equal(settings->staleness, "auto")) {
        snprintf(staleness->text, sizeof staleness->text, "%lld",
                 json_integer_value(json_object_get(recorded, "staleness")));
        settings->staleness = staleness->text;
        settings->max_staleness = -1;
    }
    tg_protocol_keep_rate(settings, json_number_value(json_object_get(recorded, "lr")), comm);
    if (settings->batch_per_rank) {
        settings->batch_size = json_integer_value(json_object_get(recorded, "batch_size"));
        if (settings->batch_size != settings->batch_per_rank * comm->size)
            tg_comm_note(comm,
                         "note: --batch-per-rank does not apply: the run keeps its steps of %lld events",
                         (long long)settings->batch_size);
        settings->batch_per_rank = 0;
    }
    json_t *given = tg_record_settings(&tg_train_options, settings);
    const tg_status status = compare(given, from, false);
    json_decref(given);
    return status;
}

static bool asks_for_no_more(const tg_run *run, const json_t *summary)
{
    static const char *const limits[] = {"epochs", "patience", "max_steps"};
    const json_t *before = json_object_get(summary, "settings");
    for (int i = 0; i < TG_COUNT(limits); i++)
        if (!json_equal(json_object_get(before, limits[i]),
                        json_object_get(run->results.settings, limits[i])))
            return false;
    const tg_comm *comm = run->job->comm;
    const bool tested = json_is_object(json_object_get(summary, "test"));
    return !run->job->settings.save_scores || !tested ||
           tg_comm_sum(comm, !comm->rank && !access(run->folder.scores.text, F_OK) &&
                                 !tg_scores_depart(run->folder.scores.text));
}

tg_status tg_resume_check(const tg_run *run, const tg_recovery *from, bool *done)
{
    const char *state = json_string_value(json_object_get(from->summary, "state"));
    const bool finished = state && !strcmp(state, "finished");
    *done = finished && asks_for_no_more(run, from->summary);
    if (from->path) return compare(run->results.settings, from, true);
    if (!finished || (*done && json_equal(run->results.settings, json_object_get(from->summary, "settings"))))
        return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "--resume: the run in %s has finished, and has no checkpoint to go on from; start another "
                   "with -o",
                   run->folder.path);
}

/* ---- The run ---- */

static tg_status read_epochs(const tg_recovery *from, tg_results *results)
{
    tg_checkpoint *file = NULL;
    const tg_status status = tg_checkpoint_open(&file, from->path, NULL);
    return tg_checkpoint_close(file, status ? status : tg_epochs_read(file, results));
}

/* How the staleness was chosen is as it was in the run's first job. */
static void recall_choice(tg_run *run, const progress *p, const json_t *account)
{
    tg_job *job = run->job;
    tg_staleness_report *choice = &run->results.choice;
    const char *reason = json_string_value(json_object_get(account, "reason"));
    *choice = (tg_staleness_report){.automatic = p->automatic, .limit = (int)p->limit};
    snprintf(choice->reason, sizeof choice->reason, "%s", reason ? reason : "");
    memcpy(choice->measured_seconds, p->measured.seconds, sizeof choice->measured_seconds);
    if (!p->automatic) return;
    job->chooses_staleness = true;
    job->staleness_limit = choice->limit;
    job->measured = p->measured;
}

/* best.h5 may be ahead of what the checkpoint knows, by that checkpoint's own epoch. */
static void recall_best(tg_run *run, const tg_recovery *from, int64_t best_epoch)
{
    run->kept_epoch = from->kept_epoch;
    run->results.best_epoch = best_epoch;
    if (!best_epoch || from->kept_epoch == best_epoch || from->kept_epoch == from->header.epoch) return;
    run->results.best_epoch = 0;
    tg_comm_note(
        run->job->comm,
        "warning: the checkpoint of epoch %lld, the best so far, is lost; the best is chosen again from "
        "epoch %lld on",
        (long long)best_epoch, (long long)from->header.epoch);
}

static tg_status check_position(const tg_run *run, const tg_recovery *from, int64_t best_epoch)
{
    const tg_results *results = &run->results;
    const tg_checkpoint_header *header = &from->header;
    const tg_pass pass = tg_job_training_pass(run->job, header->epoch);
    if (results->latest.epoch == header->epoch && results->epoch_count == header->epoch - 1 &&
        best_epoch >= 0 && best_epoch < header->epoch && results->latest.steps > 0 &&
        tg_batches_start(pass.batches, tg_batches_first_step(pass.batches, results->latest.steps)) ==
            header->position)
        return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "%s: its position, event %lld of epoch %lld, does not fit its epochs' figures", from->path,
                   (long long)header->position, (long long)header->epoch);
}

tg_status tg_resume_load(tg_run *run, const tg_recovery *from, tg_pauses *pauses)
{
    tg_job *job = run->job;
    tg_results *results = &run->results;
    const tg_checkpoint_header *header = &from->header;
    if (json_object_get(header->progress, "increments"))
        return tg_fail(TG_BAD_INPUT, "--resume: the run in %s is one of `tgpipe stream`", run->folder.path);
    tg_status status = tg_comm_agree(job->comm, read_epochs(from, results));
    if (status) return status;
    progress p = {0};
    serialize_progress(&(serializer){header->progress, true}, &p);
    status = check_position(run, from, p.best_epoch);
    if (!status) status = tg_state_resume(job, from->path, job->data.nodes, &pauses->inherited);
    if (status) return status;

    run->first_version = header->first_version;
    job->steps = header->steps;
    job->schedule = p.schedule;
    if (header->position < job->split.train_end) {
        pauses->first_step = results->latest.steps;
        pauses->loss_sum = p.loss_sum;
    }
    json_t *init = json_object_get(header->settings, "init");
    if (init) json_object_set(results->settings, "init", init);
    recall_choice(run, &p, header->progress);
    recall_best(run, from, p.best_epoch);
    tg_comm_note(job->comm, "resuming from %s: epoch %lld, after step %lld", from->path,
                 (long long)header->epoch, (long long)header->steps);
    return TG_OK;
}
