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
#include "predict/replay.h"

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

static tg_status choose_in_folder(tg_trained_run *run, const char *place, bool wants_last, bool furthest)
{
    tg_path best, last;
    tg_status status = tg_path_format(&run->folder, "%s", place);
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
    run->path = takes_last ? last : best;
    return TG_OK;
}

static tg_status choose_checkpoint(tg_trained_run *run, const char *place, bool wants_last, bool furthest)
{
    struct stat info;
    if (stat(place, &info)) return tg_fail(TG_BAD_INPUT, "cannot open %s: %s", place, strerror(errno));
    if (S_ISDIR(info.st_mode)) return choose_in_folder(run, place, wants_last, furthest);
    if (wants_last) return tg_fail(TG_BAD_INPUT, "{last}: %s is a file, not a run folder", place);
    const tg_status status = tg_path_format(&run->path, "%s", place);
    tg_path copy = run->path;
    return status ? status : tg_path_format(&run->folder, "%s", dirname(copy.text));
}

/* ---- Its options ---- */

/* One that lay in the run folder has moved with it. A saved predictor has its own, whatever is at its old
 * place. */
static tg_status find_data(tg_trained_run *run)
{
    const char *recorded = run->options.data;
    if (!recorded) return tg_fail(TG_BAD_INPUT, "%s names no data set; give it with {data}", run->path.text);
    if (!tg_replay_was_saved(&run->header) && !access(recorded, F_OK)) return TG_OK;
    const char *slash = strrchr(recorded, '/');
    run->options.data = run->moved_data.text;
    if (!tg_path_format(&run->moved_data, "%s/%s", run->folder.text, slash ? slash + 1 : recorded) &&
        !access(run->moved_data.text, F_OK))
        return TG_OK;
    return tg_fail(TG_BAD_INPUT, "the run's data set is no longer at %s; give its new place with {data}",
                   recorded);
}

static tg_status recall_options(tg_trained_run *run, const tg_trained_options *given)
{
    tg_options *o = &run->options;
    tg_options_default(&tg_record_table, o);
    run->record = json_deep_copy(run->header.settings);
    if (!run->record) return tg_fail(TG_FAILED, "out of memory");
    if (tg_record_apply(run->record, &tg_record_table, o))
        return tg_fail(TG_BAD_INPUT, "%s: its settings: %s", run->path.text, tg_message());
    o->running = given->running;
    o->init = o->split = NULL;
    if (given->data) o->data = given->data;
    return given->data ? TG_OK : find_data(run);
}

static tg_status check(const tg_trained_run *run, const tg_comm *comm)
{
    const tg_data_identity *data = &run->header.data;
    if (run->header.position < 0 || run->header.position > data->events || data->train_end < 1 ||
        data->train_end > data->val_end || data->val_end > data->events)
        return tg_fail(TG_BAD_INPUT, "%s is damaged: its position or its split lies outside its %s events",
                       run->path.text, tg_count_text(data->events).text);
    const char *trace = run->options.running.trace;
    if (!trace || comm->rank) return TG_OK;
    if (access(trace, F_OK)) return tg_output_check(trace, false);
    return tg_fail(TG_BAD_INPUT, "{trace}: %s exists; choose another name", trace);
}

tg_status tg_trained_run_find(tg_trained_run *run, const char *place, const tg_trained_options *options,
                              bool furthest, const tg_comm *comm)
{
    tg_status status = tg_require(place, "run");
    status = tg_comm_agree(
        comm, status || comm->rank ? status : choose_checkpoint(run, place, options->last, furthest));
    if (status) return status;
    tg_comm_broadcast(comm, &run->folder, sizeof run->folder, 0);
    tg_comm_broadcast(comm, &run->path, sizeof run->path, 0);
    status = tg_checkpoint_read_header(&run->header, run->path.text, comm);
    if (!status) status = tg_comm_agree(comm, recall_options(run, options));
    return status ? status : tg_comm_agree(comm, check(run, comm));
}

void tg_trained_run_release(tg_trained_run *run)
{
    json_decref(run->record);
    tg_checkpoint_header_release(&run->header);
}

tg_status tg_trained_run_settings(tg_trained_run *run, tg_settings *settings, const tg_comm *comm)
{
    tg_training_settings training = {0};
    tg_status status = tg_options_resolve(&run->options, comm->size, NULL);
    if (!status) status = tg_settings_from_options(&training, &run->options);
    *settings = training.common;
    return status;
}

tg_status tg_trained_run_check_output(const tg_trained_run *run, const char *path, bool replace)
{
    const bool is_data = tg_same_file(path, run->options.data);
    if (is_data || tg_file_kind_of(path) == TG_RUN_CHECKPOINT)
        return tg_fail(TG_BAD_INPUT, "the output %s is %s; choose another name", path,
                       is_data ? "the data set itself" : "a checkpoint");
    return tg_output_check(path, replace);
}
