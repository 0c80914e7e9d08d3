#include "train/scoring/trained.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/outputs.h"
#include "io/record.h"
#include "train/state.h"

#define FIELD(name) .offset = offsetof(tg_trained_settings, name)

static const tg_option own[] = {
    {NULL, "RUN", TG_OPTION_TEXT, FIELD(run), .help = "a run folder, or one of its checkpoints"},
    {"last", NULL, TG_OPTION_SWITCH, FIELD(last), .help = "use the run's last.h5, and not its best.h5"},
    {"data", "DATA.h5", TG_OPTION_TEXT, FIELD(data), .help = "the run's data set, if it has moved"},
};
static const tg_option running[] = {{.type = TG_OPTION_GROUP, FIELD(running), .group = &tg_running_options}};
const tg_option_group tg_trained_options = {NULL, own, TG_COUNT(own)};
const tg_option_group tg_trained_running_options = {NULL, running, TG_COUNT(running)};

/* ---- The checkpoint, on rank 0 ---- */

/* Negative if it can't be read. */
static tg_event position_of(const char *path)
{
    tg_checkpoint_header header;
    const tg_status status = tg_checkpoint_read_header(&header, path, NULL);
    tg_checkpoint_header_release(&header);
    return status ? -1 : header.position;
}

static tg_status choose_in_folder(tg_trained *t, const tg_trained_settings *s, bool furthest)
{
    tg_path best, last;
    tg_status status = tg_path_format(&t->folder, "%s", s->run);
    if (!status) status = tg_path_format(&best, "%s/best.h5", s->run);
    if (!status) status = tg_path_format(&last, "%s/last.h5", s->run);
    if (status) return status;
    const bool has_best = !s->last && !access(best.text, F_OK), has_last = !access(last.text, F_OK);
    if (!has_best && !has_last)
        return tg_fail(TG_BAD_INPUT, "%s has no %slast.h5; is it the folder of a run that has trained?",
                       s->run, s->last ? "" : "best.h5 and no ");
    const tg_event reached = has_best && furthest ? position_of(best.text) : -1;
    const bool takes_last = !has_best || (reached >= 0 && position_of(last.text) > reached);
    if (takes_last && !s->last)
        tg_note("note: using %s, since %s", last.text,
                has_best ? "it has seen more events than best.h5" : "there is no best.h5");
    t->path = takes_last ? last : best;
    return TG_OK;
}

static tg_status choose_checkpoint(tg_trained *t, const tg_trained_settings *s, bool furthest)
{
    struct stat info;
    if (stat(s->run, &info)) return tg_fail(TG_BAD_INPUT, "cannot open %s: %s", s->run, strerror(errno));
    if (S_ISDIR(info.st_mode)) return choose_in_folder(t, s, furthest);
    if (s->last) return tg_fail(TG_BAD_INPUT, "--last: %s is a file, not a run folder", s->run);
    const tg_status status = tg_path_format(&t->path, "%s", s->run);
    tg_path copy = t->path;
    return status ? status : tg_path_format(&t->folder, "%s", dirname(copy.text));
}

/* ---- Its settings ---- */

static size_t size_of(tg_option_type type)
{
    switch (type) {
    case TG_OPTION_SWITCH: return sizeof(bool);
    case TG_OPTION_INTEGER: return sizeof(int64_t);
    case TG_OPTION_REAL: return sizeof(double);
    case TG_OPTION_CHOICE: return sizeof(int);
    default: return sizeof(const char *);
    }
}

static void take_running_options(tg_train_settings *settings, const tg_train_settings *given)
{
    tg_option_list list;
    tg_options_flatten(&list, tg_running_options.options, tg_running_options.count);
    for (const tg_option *option = list.options; option < list.options + list.count; option++)
        memcpy((char *)settings + option->offset, (const char *)given + option->offset,
               size_of(option->type));
}

/* One that lay in the run folder has moved with it. */
static tg_status find_data(tg_trained *t)
{
    const char *recorded = t->settings.data;
    if (!recorded) return tg_fail(TG_BAD_INPUT, "%s names no data set; give it with --data", t->path.text);
    if (!access(recorded, F_OK)) return TG_OK;
    const char *slash = strrchr(recorded, '/');
    t->settings.data = t->data.text;
    if (!tg_path_format(&t->data, "%s/%s", t->folder.text, slash ? slash + 1 : recorded) &&
        !access(t->data.text, F_OK))
        return TG_OK;
    return tg_fail(TG_BAD_INPUT, "the run's data set is no longer at %s; give its new place with --data",
                   recorded);
}

static tg_status recall_settings(tg_trained *t, const tg_trained_settings *given)
{
    tg_train_settings *s = &t->settings;
    tg_options_default(&tg_train_options, s);
    if (tg_record_apply(t->header.settings, &tg_train_options, s))
        return tg_fail(TG_BAD_INPUT, "%s: its settings: %s", t->path.text, tg_message());
    take_running_options(s, &given->running);
    s->output = t->folder.text;
    s->restart.data = &t->header.data;
    s->restart.checkpoint = t->path.text;
    s->init = s->split = NULL;
    s->staleness = "0";
    s->quiet = true;
    s->inference.width = 1;
    if (given->data) s->data = given->data;
    return given->data ? TG_OK : find_data(t);
}

tg_status tg_trained_check_output(const tg_trained *t, const char *path, bool replace)
{
    const bool is_data = tg_same_file(path, t->settings.data);
    if (is_data || tg_file_kind_of(path) == TG_RUN_CHECKPOINT)
        return tg_fail(TG_BAD_INPUT, "the output %s is %s; choose another name", path,
                       is_data ? "the data set itself" : "a checkpoint");
    return tg_output_check(path, replace);
}

static tg_status check(const tg_trained *t)
{
    const tg_data_identity *data = &t->header.data;
    if (t->header.position < 0 || t->header.position > data->events || data->train_end < 1 ||
        data->train_end > data->val_end || data->val_end > data->events)
        return tg_fail(TG_BAD_INPUT, "%s is damaged: its position or its split lies outside its %s events",
                       t->path.text, tg_count_text(data->events).text);
    const char *trace = t->settings.trace;
    if (!trace || t->comm->rank) return TG_OK;
    if (access(trace, F_OK)) return tg_output_check(trace, false);
    return tg_fail(TG_BAD_INPUT, "--trace: %s exists; choose another name", trace);
}

tg_status tg_trained_find(tg_trained *t, const tg_trained_settings *settings, bool furthest,
                          const tg_comm *comm)
{
    *t = (tg_trained){.comm = comm};
    tg_status status = tg_comm_agree(comm, comm->rank ? TG_OK : choose_checkpoint(t, settings, furthest));
    if (status) return status;
    tg_comm_broadcast(comm, &t->folder, sizeof t->folder, 0);
    tg_comm_broadcast(comm, &t->path, sizeof t->path, 0);
    status = tg_checkpoint_read_header(&t->header, t->path.text, comm);
    if (!status) status = tg_comm_agree(comm, recall_settings(t, settings));
    return status ? status : tg_comm_agree(comm, check(t));
}

/* ---- The job ---- */

tg_status tg_trained_load(tg_trained *t, tg_job_use use)
{
    use.position = t->header.position;
    use.advice = "give the run's own with --data";
    tg_status status = tg_retention_find(&t->retention, t->path.text, &t->header, &t->settings, t->comm);
    use.cuts = t->retention.starts;
    use.cut_count = t->retention.count;
    use.releases = t->retention.settings.retain > 0;
    if (!status) status = tg_job_create_to_use(&t->job, &t->settings, use, t->comm);
    if (!status) status = tg_state_restore(&t->job, t->path.text);
    return status || !t->settings.trace ? status : tg_trace_start(&t->job.trace, t->comm);
}

typedef struct {
    const tg_job *job;
    tg_batches batches;
} catching_up;

static int64_t make_queries(void *context, int64_t step, tg_queries *queries)
{
    const catching_up *c = context;
    tg_local_events_make_queries(&c->job->local, tg_batches_start(&c->batches, step),
                                 tg_batches_start(&c->batches, step + 1), 0, false, queries);
    return step;
}

tg_status tg_trained_catch_up(tg_trained *t, int64_t first, int64_t end)
{
    if (first >= end || !t->job.model->memory.width) return TG_OK;
    catching_up c = {&t->job, tg_batch_index_slice(&t->job.batch_index, first, end)};
    const tg_scoring_schedule scoring = {.steps = c.batches.steps,
                                         .width = 1,
                                         .make_queries = make_queries,
                                         .take = tg_ignore_outputs,
                                         .context = &c};
    return tg_job_score(&t->job, "catching up", &c.batches, &scoring);
}

tg_status tg_trained_finish(tg_trained *t, tg_status status)
{
    if (!status && t->settings.trace) status = tg_trace_write(&t->job.trace, t->settings.trace, t->comm);
    tg_job_destroy(&t->job);
    tg_retention_destroy(&t->retention);
    tg_checkpoint_header_release(&t->header);
    return status;
}
