/* tgpipe eval */
#include "cli/command.h"

#include <unistd.h>

#include "cli/paths.h"
#include "io/provenance.h"
#include "io/scores.h"
#include "train/scoring/evaluate.h"
#include "train/scoring/trained.h"

typedef struct {
    tg_trained_settings trained;
    int negatives; /* negative: not given */
    int64_t batch_size;
    const char *eval_seed, *output;
    bool save_scores, force, json;
} settings;

#define FIELD(name) .offset = offsetof(settings, name)

static const tg_option options[] = {
    {.type = TG_OPTION_GROUP, FIELD(trained), .group = &tg_trained_options},
    {"negatives", NULL, TG_OPTION_CHOICE, FIELD(negatives), .choices = tg_negatives_names,
     .negative_if_absent = true, .help = "what an event is scored against (default: the run's)"},
    {"batch-size", "B", TG_OPTION_INTEGER, FIELD(batch_size), .least = 1, .most = 1e9,
     .help = "events in a batch, over all ranks (default: the run's)"},
    {"eval-seed", "S", TG_OPTION_TEXT, FIELD(eval_seed),
     .help = "decides negatives and neighbours; the held-out nodes stay (default: the run's)"},
    {"save-scores", NULL, TG_OPTION_SWITCH, FIELD(save_scores),
     .help = "write the test logits to the run's scores.h5, or beside it if that holds the run's own"},
    {"output", "SCORES.h5", TG_OPTION_TEXT, FIELD(output), .letter = 'o', .help = "or, write them here"},
    {"force", NULL, TG_OPTION_SWITCH, FIELD(force), .help = "replace the output if it exists"},
    {"json", NULL, TG_OPTION_SWITCH, FIELD(json), .help = "print one JSON object"},
    {.type = TG_OPTION_GROUP, FIELD(trained), .group = &tg_trained_running_options},
};

/* How this test differs from the run's. */
typedef struct {
    int64_t seed;
    bool departs;
} variation;

/* The seed is left for later, since set-up chooses the held-out nodes by it. */
static tg_status adjust(tg_trained *t, const settings *s, variation *v)
{
    static const tg_option seed = {"eval-seed", .type = TG_OPTION_INTEGER, .least = -9e18, .most = 9e18};
    tg_train_settings *job = &t->settings;
    const char *slash = strrchr(t->path.text, '/');
    v->seed = job->eval_seed;
    const tg_status status = s->eval_seed ? tg_option_assign(&seed, s->eval_seed, &v->seed) : TG_OK;
    const bool resized = s->batch_size && s->batch_size != tg_eval_batch_size(job);
    const bool other_pairs =
        s->negatives == TG_NEGATIVES_INDUCTIVE && job->inductive_after == TG_AFTER_TRAINING;
    v->departs = resized || (other_pairs && job->negatives == s->negatives) || v->seed != job->eval_seed ||
                 strcmp(slash ? slash + 1 : t->path.text, "best.h5") != 0 ||
                 (s->negatives >= 0 && job->task == TG_TASK_LINK && s->negatives != job->negatives);
    if (s->negatives >= 0 && job->task != TG_TASK_LINK)
        tg_comm_note(t->comm, "note: --negatives does not apply: this run's model classifies");
    else if (s->negatives >= 0)
        job->negatives = s->negatives;
    if (other_pairs) job->inductive_after = TG_AFTER_PREVIOUS_SPLIT;
    if (resized) job->batch_size = job->eval_batch_size = s->batch_size, job->chunks = 1;
    job->select = -1;
    return status;
}

static tg_status check_split(const tg_trained *t)
{
    const tg_data_identity *data = &t->header.data;
    if (data->val_end == data->events)
        return tg_fail(TG_BAD_INPUT, "%s is of a run whose split has no test events", t->path.text);
    if (t->header.position <= data->val_end) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "%s has already seen %s of the test events, so they can't judge it%s",
                   t->path.text, tg_count_text(t->header.position - data->val_end).text,
                   json_object_get(t->header.progress, "increments")
                       ? "; a stream scores each increment before it learns from it, and `tgpipe inspect` "
                         "shows those figures"
                       : "");
}

/* On rank 0. Scores of another test never replace those of the run's own. */
static tg_status place_scores(tg_path *path, const tg_trained *t, const settings *s, bool departs)
{
    if (s->output) {
        const tg_status status = tg_path_format(path, "%s", s->output);
        return status ? status : tg_trained_check_output(t, s->output, s->force);
    }
    tg_status status = tg_path_format(path, "%s/scores.h5", t->folder.text);
    if (!status && departs && !access(path->text, F_OK) && !tg_scores_depart(path->text))
        status = tg_path_format(path, "%s/scores-%s.h5", t->folder.text,
                                t->settings.task == TG_TASK_LINK ? tg_negatives_names[t->settings.negatives]
                                                                 : "classes");
    return status ? status : tg_output_check(path->text, true);
}

/* Carries the memory from wherever the checkpoint left it to the test. */
static tg_status reach_test(tg_trained *t)
{
    tg_job *job = &t->job;
    const bool validates = t->header.position <= job->split.train_end;
    const tg_status status = tg_trained_catch_up(
        t, tg_batch_index_step_of(&job->batch_index, t->header.position),
        tg_batch_index_step_of(&job->batch_index, validates ? job->split.train_end : job->split.val_end));
    return status || !validates ? status : tg_job_pass_through(job, "validation", job->validation);
}

static tg_status print_json(const tg_trained *t, const tg_eval_result *v, const char *scores)
{
    const tg_train_settings *s = &t->job.settings;
    const tg_baseline_result baseline = tg_job_baseline(&t->job, "test", &v->all, &v->baseline);
    json_t *object = json_pack(
        "{so sI ss? sI sI sI si so so so so s{sI sI sI} sI so}", "checkpoint", tg_json_text(t->path.text),
        "epoch", (json_int_t)t->header.epoch, "negatives",
        s->negatives < 0 ? NULL : tg_negatives_names[s->negatives], "negatives_per_event",
        (json_int_t)t->job.eval.negatives, "batch_size", (json_int_t)tg_eval_batch_size(s), "eval_seed",
        (json_int_t)s->eval_seed, "ranks", t->comm->size, "test", tg_metrics_json(&v->all), "seen",
        tg_metrics_json(&v->seen), "unseen", tg_metrics_json(&v->unseen), "baseline",
        tg_baseline_json(&baseline), "events", "test", (json_int_t)v->all.events, "seen",
        (json_int_t)v->seen.events, "unseen", (json_int_t)v->unseen.events, "substitutes",
        (json_int_t)v->substitutes, "scores", scores ? tg_json_text(scores) : json_null());
    if (!object) return tg_fail(TG_FAILED, "out of memory");
    if (!json_dumpf(object, stdout, JSON_INDENT(2))) putchar('\n'); /* main checks the stream */
    json_decref(object);
    return TG_OK;
}

static void print_text(const tg_job *job, const tg_eval_result *v)
{
    static const char *const names[] = {"test", "seen", "unseen"};
    const tg_metrics *const parts[] = {&v->all, &v->seen, &v->unseen};
    const int digits = (int)strlen(tg_count_text(v->all.events).text);
    for (int i = 0; i < TG_COUNT(parts); i++)
        printf("%-6s  %*s events%s%s\n", names[i], digits, tg_count_text(parts[i]->events).text,
               parts[i]->events ? "  " : "", tg_metrics_text(parts[i], TG_METRIC_COUNT).text);
    const tg_baseline_result baseline = tg_job_baseline(job, "test", &v->all, &v->baseline);
    tg_baseline_print(&baseline);
}

static tg_status test(tg_trained *t, const settings *s, const char *scores)
{
    tg_job *job = &t->job;
    tg_eval_result evaluated;
    tg_status status = reach_test(t);
    if (!status) status = tg_job_evaluate_quietly(job, "test", job->test, scores, &evaluated);
    if (status) return status;
    tg_eval_result_warn(&evaluated, job, "test");
    if (scores) tg_comm_note(t->comm, "wrote %s", scores);
    if (!t->comm->rank) tg_warn_of_ending(s->output, "HDF5");
    if (!t->comm->rank && s->json) status = print_json(t, &evaluated, scores);
    if (!t->comm->rank && !s->json) print_text(job, &evaluated);
    return tg_comm_agree(t->comm, status);
}

static tg_status run(const void *given, tg_comm *comm)
{
    const settings *s = given;
    const bool saving = s->save_scores || s->output;
    tg_trained t;
    tg_path scores = {""};
    variation v = {0};
    comm->timeout = s->trained.running.timeout;
    tg_status status = tg_trained_find(&t, &s->trained, false, comm);
    if (!status) status = adjust(&t, s, &v);
    if (!status) status = check_split(&t);
    if (!status && saving)
        status = tg_comm_agree(comm, comm->rank ? TG_OK : place_scores(&scores, &t, s, v.departs));
    if (!status) status = tg_trained_load(&t, (tg_job_use){0});
    t.job.settings.eval_seed = v.seed;
    t.job.eval.departs = v.departs;
    if (!status) status = test(&t, s, saving ? scores.text : NULL);
    return tg_trained_finish(&t, status);
}

const tg_command tg_eval_command = {.name = "eval",
                                    .summary = "Test a trained model, against any kind of negatives",
                                    .options = options,
                                    .option_count = TG_COUNT(options),
                                    .settings_size = sizeof(settings),
                                    .parallel = true,
                                    .run = run};
