#include "api/trained_run.h"

#include <errno.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include "api/context.h"
#include "api/resolve.h"
#include "api/settings.h"
#include "io/run/outputs.h"
#include "io/run/record.h"

#define FIELD(name) .offset = offsetof(tg_trained_options, name)

static const tg_option own[] = {
    {"last", NULL, TG_OPTION_SWITCH, FIELD(last), .help = "use the run's last.h5, and not its best.h5"},
    {"data", "DATA.h5", TG_OPTION_TEXT, FIELD(data), .help = "the run's data set, if it has moved"},
};
static const tg_option running[] = {{.type = TG_OPTION_GROUP, FIELD(running), .group = &tg_running_table}};
const tg_option_group tg_trained_table = {NULL, own, TG_COUNT(own)};
const tg_option_group tg_trained_running_table = {NULL, running, TG_COUNT(running)};

/* ---- The checkpoint, on rank 0 ---- */

/* Negative if it can't be read. */
static tg_event position_of(const char *path)
{
    tg_checkpoint_header header;
    const tg_status status = tg_checkpoint_read_header(&header, path, NULL);
    tg_checkpoint_header_release(&header);
    return status ? -1 : header.position;
}

static tg_status choose_in_folder(tg_trained_run *t, const char *place, bool wants_last, bool furthest)
{
    tg_path best, last;
    tg_status status = tg_path_format(&t->folder, "%s", place);
    if (!status) status = tg_path_format(&best, "%s/best.h5", place);
    if (!status) status = tg_path_format(&last, "%s/last.h5", place);
    if (status) return status;
    const bool has_best = !wants_last && !access(best.text, F_OK), has_last = !access(last.text, F_OK);
    if (!has_best && !has_last)
        return tg_fail(TG_BAD_INPUT, "%s has no %slast.h5; is it the folder of a run that has trained?",
                       place, wants_last ? "" : "best.h5 and no ");
    const tg_event reached = has_best && furthest ? position_of(best.text) : -1;
    const bool takes_last = !has_best || (reached >= 0 && position_of(last.text) > reached);
    if (takes_last && !wants_last)
        tg_note("note: using %s, since %s", last.text,
                has_best ? "it has seen more events than best.h5" : "there is no best.h5");
    t->path = takes_last ? last : best;
    return TG_OK;
}

static tg_status choose_checkpoint(tg_trained_run *t, const char *place, bool wants_last, bool furthest)
{
    struct stat info;
    if (stat(place, &info)) return tg_fail(TG_BAD_INPUT, "cannot open %s: %s", place, strerror(errno));
    if (S_ISDIR(info.st_mode)) return choose_in_folder(t, place, wants_last, furthest);
    if (wants_last) return tg_fail(TG_BAD_INPUT, "{last}: %s is a file, not a run folder", place);
    const tg_status status = tg_path_format(&t->path, "%s", place);
    tg_path copy = t->path;
    return status ? status : tg_path_format(&t->folder, "%s", dirname(copy.text));
}

/* ---- Its options ---- */

/* One that lay in the run folder has moved with it. */
static tg_status find_data(tg_trained_run *t)
{
    const char *recorded = t->options.data;
    if (!recorded) return tg_fail(TG_BAD_INPUT, "%s names no data set; give it with {data}", t->path.text);
    if (!access(recorded, F_OK)) return TG_OK;
    const char *slash = strrchr(recorded, '/');
    t->options.data = t->moved_data.text;
    if (!tg_path_format(&t->moved_data, "%s/%s", t->folder.text, slash ? slash + 1 : recorded) &&
        !access(t->moved_data.text, F_OK))
        return TG_OK;
    return tg_fail(TG_BAD_INPUT, "the run's data set is no longer at %s; give its new place with {data}",
                   recorded);
}

static tg_status recall_options(tg_trained_run *t, const tg_trained_options *given)
{
    tg_options *o = &t->options;
    tg_options_default(&tg_record_table, o);
    t->record = json_deep_copy(t->header.settings);
    if (!t->record) return tg_fail(TG_FAILED, "out of memory");
    if (tg_record_apply(t->record, &tg_record_table, o))
        return tg_fail(TG_BAD_INPUT, "%s: its settings: %s", t->path.text, tg_message());
    o->running = given->running;
    o->init = o->split = NULL;
    if (given->data) o->data = given->data;
    return given->data ? TG_OK : find_data(t);
}

static tg_status check(const tg_trained_run *t, const tg_comm *comm)
{
    const tg_data_identity *data = &t->header.data;
    if (t->header.position < 0 || t->header.position > data->events || data->train_end < 1 ||
        data->train_end > data->val_end || data->val_end > data->events)
        return tg_fail(TG_BAD_INPUT, "%s is damaged: its position or its split lies outside its %s events",
                       t->path.text, tg_count_text(data->events).text);
    const char *trace = t->options.running.trace;
    if (!trace || comm->rank) return TG_OK;
    if (access(trace, F_OK)) return tg_output_check(trace, false);
    return tg_fail(TG_BAD_INPUT, "{trace}: %s exists; choose another name", trace);
}

tg_status tg_trained_run_find(tg_trained_run *t, const char *place, const tg_trained_options *options,
                              bool furthest, const tg_comm *comm)
{
    tg_status status = tg_require(place, "run");
    status = tg_comm_agree(comm, status || comm->rank ? status
                                                      : choose_checkpoint(t, place, options->last, furthest));
    if (status) return status;
    tg_comm_broadcast(comm, &t->folder, sizeof t->folder, 0);
    tg_comm_broadcast(comm, &t->path, sizeof t->path, 0);
    status = tg_checkpoint_read_header(&t->header, t->path.text, comm);
    if (!status) status = tg_comm_agree(comm, recall_options(t, options));
    return status ? status : tg_comm_agree(comm, check(t, comm));
}

void tg_trained_run_release(tg_trained_run *t)
{
    json_decref(t->record);
    tg_checkpoint_header_release(&t->header);
}

tg_status tg_trained_run_settings(tg_trained_run *t, tg_settings *settings, const tg_comm *comm)
{
    tg_training_settings training = {0};
    tg_status status = tg_options_resolve(&t->options, comm->size, NULL);
    if (!status) status = tg_settings_from_options(&training, &t->options);
    *settings = training.common;
    return status;
}

tg_status tg_trained_run_check_output(const tg_trained_run *t, const char *path, bool replace)
{
    const bool is_data = tg_same_file(path, t->options.data);
    if (is_data || tg_file_kind_of(path) == TG_RUN_CHECKPOINT)
        return tg_fail(TG_BAD_INPUT, "the output %s is %s; choose another name", path,
                       is_data ? "the data set itself" : "a checkpoint");
    return tg_output_check(path, replace);
}
