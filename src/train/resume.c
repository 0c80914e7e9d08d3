#include "train/resume.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/run/archive.h"
#include "io/run/scores.h"
#include "store/memory_file.h"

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
                                       results->choice.limit, run->trainer->schedule.state,
                                       run->trainer->staleness.measured});
    return l.object;
}

/* ---- A finished run ---- */

static bool asks_for_no_more(const tg_run *run, const json_t *summary)
{
    static const char *const limits[] = {"epochs", "patience", "max_steps"};
    const json_t *before = json_object_get(summary, "settings");
    for (int i = 0; i < TG_COUNT(limits); i++)
        if (!json_equal(json_object_get(before, limits[i]),
                        json_object_get(run->results.settings, limits[i])))
            return false;
    const tg_comm *comm = run->comm;
    const char *scores = run->context.folder->scores.text;
    const bool tested = json_is_object(json_object_get(summary, "test"));
    return !run->trainer->settings.saves_scores || !tested ||
           tg_comm_sum(comm, !comm->rank && !access(scores, F_OK) && !tg_scores_depart(scores));
}

tg_status tg_resume_check(const tg_run *run, bool *done)
{
    const tg_recovery *from = run->context.recovery;
    const char *state = json_string_value(json_object_get(from->summary, "state"));
    const bool finished = state && !strcmp(state, "finished");
    *done = finished && asks_for_no_more(run, from->summary);
    if (from->path || !finished ||
        (*done && json_equal(run->results.settings, json_object_get(from->summary, "settings"))))
        return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "{resume}: the run in %s has finished, and has no checkpoint to go on from; start another "
                   "with {output}",
                   run->context.folder->path);
}

/* ---- The run ---- */

/* How the staleness was chosen is as it was in the run's first job. */
static void recall_choice(tg_run *run, const progress *p, const json_t *account)
{
    tg_staleness *staleness = &run->trainer->staleness;
    tg_staleness_report *choice = &run->results.choice;
    const char *reason = json_string_value(json_object_get(account, "reason"));
    *choice = (tg_staleness_report){.automatic = p->automatic, .limit = (int)p->limit};
    snprintf(choice->reason, sizeof choice->reason, "%s", reason ? reason : "");
    memcpy(choice->measured_seconds, p->measured.seconds, sizeof choice->measured_seconds);
    if (!p->automatic) return;
    staleness->automatic = true;
    staleness->limit = choice->limit;
    staleness->measured = p->measured;
}

/* best.h5 may be ahead of what the checkpoint knows, by that checkpoint's own epoch. */
static void recall_best(tg_run *run, const tg_recovery *from, int64_t best_epoch)
{
    run->results.best_epoch = best_epoch;
    if (!best_epoch || from->kept_epoch == best_epoch || from->kept_epoch == from->header.epoch) return;
    run->results.best_epoch = 0;
    tg_comm_note(
        run->comm,
        "warning: the checkpoint of epoch %lld, the best so far, is lost; the best is chosen again from "
        "epoch %lld on",
        (long long)best_epoch, (long long)from->header.epoch);
}

static tg_status check_position(const tg_run *run, const tg_recovery *from, int64_t best_epoch)
{
    const tg_results *results = &run->results;
    const tg_checkpoint_header *header = &from->header;
    const tg_pass pass = tg_trainer_pass(run->trainer, header->epoch, NULL);
    if (results->latest.epoch == header->epoch && results->epoch_count == header->epoch - 1 &&
        best_epoch >= 0 && best_epoch < header->epoch && results->latest.steps > 0 &&
        tg_batches_position(pass.batches, results->latest.steps) == header->position)
        return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "%s: its position, event %lld of epoch %lld, does not fit its epochs' figures", from->path,
                   (long long)header->position, (long long)header->epoch);
}

/* What only training needs of node memory. */
static tg_status read_pending_memory(const tg_run *run, tg_unlanded *unlanded)
{
    tg_instance *in = &run->trainer->instance;
    tg_checkpoint *file = NULL;
    tg_status status = tg_checkpoint_open(&file, run->context.recovery->path, run->comm);
    if (!status) status = tg_sliced_memory_load(&in->store, file);
    return tg_checkpoint_close(
        file, status ? status : tg_unlanded_load(unlanded, &in->store, in->data.training, file));
}

tg_status tg_resume_load(tg_run *run, tg_pauses *pauses)
{
    const tg_recovery *from = run->context.recovery;
    tg_results *results = &run->results;
    const tg_checkpoint_header *header = &from->header;
    if (json_object_get(header->progress, "increments"))
        return tg_fail(TG_BAD_INPUT, "{resume}: the run in %s is one of `tgpipe stream`",
                       run->context.folder->path);
    tg_status status = tg_archive_read(results, run->context.folder->path, from->path, header, run->comm);
    if (status) return status;
    progress p = {0};
    serialize_progress(&(serializer){header->progress, true}, &p);
    status = check_position(run, from, p.best_epoch);
    if (!status) status = tg_trainer_resume(run->trainer, from->path, header);
    if (!status) status = read_pending_memory(run, &pauses->inherited);
    if (status) return status;

    run->first_version = header->first_version;
    run->trainer->schedule.state = p.schedule;
    if (header->position < results->data.train_end) {
        pauses->first_step = results->latest.steps;
        pauses->loss_sum = p.loss_sum;
    }
    json_t *init = json_object_get(header->settings, "init");
    if (init) json_object_set(results->settings, "init", init);
    recall_choice(run, &p, header->progress);
    recall_best(run, from, p.best_epoch);
    tg_comm_note(run->comm, "resuming from %s: epoch %lld, after step %lld", from->path,
                 (long long)header->epoch, (long long)header->steps);
    return TG_OK;
}
