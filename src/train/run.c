#include "train/run.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/system.h"
#include "io/record.h"

static tg_status check_unused(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return errno == ENOENT
                   ? TG_OK
                   : tg_fail(TG_BAD_INPUT, "%s can't be the run folder: %s", folder, strerror(errno));
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(listing));)
        empty = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..");
    closedir(listing);
    if (empty) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "the run folder %s exists and is not empty; choose another with -o, or remove it", folder);
}

/* Whether two paths name one place, which need not exist yet. */
static bool same_place(const char *first, const char *second)
{
    tg_path folders[2], names[2], resolved[2];
    for (int i = 0; i < 2; i++) {
        if (tg_path_format(&folders[i], "%s", i ? second : first)) return false;
        names[i] = folders[i];
        if (!realpath(dirname(folders[i].text), resolved[i].text)) resolved[i] = folders[i];
    }
    return !strcmp(resolved[0].text, resolved[1].text) &&
           !strcmp(basename(names[0].text), basename(names[1].text));
}

/* It may lie in the run folder, which doesn't exist yet. */
static tg_status check_trace(const char *path, const char *run_folder)
{
    tg_path parent;
    const tg_status status = tg_path_format(&parent, "%s", path);
    if (status) return status;
    if (!access(path, F_OK)) return tg_fail(TG_BAD_INPUT, "--trace: %s exists; choose another name", path);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *dot = strrchr(name, '.');
    if (!*name || same_place(path, run_folder))
        return tg_fail(TG_BAD_INPUT, "--trace: %s is a folder; name a file, such as trace.json in it", path);
    if (!strcmp(name, "summary.json") || !strcmp(name, "report.html") || !strcmp(name, "tensorboard") ||
        (dot && !strcmp(dot, ".h5")))
        return tg_fail(TG_BAD_INPUT, "--trace: %s could be one of the run's own files; call it trace.json",
                       path);
    return same_place(dirname(parent.text), run_folder) ? TG_OK : tg_output_check(path, false);
}

tg_status tg_run_check(const tg_train_settings *settings, const tg_comm *comm)
{
    tg_status status = comm->rank ? TG_OK : check_unused(settings->output);
    if (!status && !comm->rank && settings->trace) status = check_trace(settings->trace, settings->output);
    return tg_comm_agree(comm, status);
}

/* What decides the result. Nothing here depends on the ranks. */
static json_t *settings_of(const tg_job *job)
{
    json_t *all = tg_record_settings(&tg_train_options, &job->settings);
    json_object_set_new(all, "staleness", json_integer(job->asked_staleness));
    return all;
}

/* Writes the results unless `status` is a failure. */
static tg_status publish(tg_run *run, tg_status status)
{
    const tg_comm *comm = run->job->comm;
    const int64_t peak = tg_peak_rss_bytes();
    tg_comm_gather_all(comm, &peak, sizeof peak, run->results.peak_rss_bytes);
    run->results.steps = run->job->steps;
    run->results.loads = run->job->monitor->loads;
    run->results.board = &run->job->monitor->board;
    if (!status && !comm->rank) status = tg_results_write(&run->results, run->job->settings.output);
    return tg_comm_agree(comm, status);
}

/* Set-up may have taken long enough for another job to take the folder. */
static tg_status create_folder(const char *folder)
{
    const tg_status status = check_unused(folder);
    return status ? status : tg_folder_create(folder);
}

tg_status tg_run_begin(tg_run *run, const tg_job *job, double setup_seconds)
{
    const tg_comm *comm = job->comm;
    const char *folder = job->settings.output;
    run->job = job;
    run->results = (tg_results){.state = "running",
                                .settings = settings_of(job),
                                .data = tg_job_data_identity(job),
                                .device = job->backend->name,
                                .hardware = job->backend->description,
                                .ranks = comm->size,
                                .partition = job->settings.partition,
                                .cache = tg_cache_names[job->settings.cache],
                                .staleness = job->asked_staleness,
                                .setup_seconds = setup_seconds,
                                .peak_rss_bytes = calloc((size_t)comm->size, sizeof(int64_t))};
    tg_status status =
        run->results.settings && run->results.peak_rss_bytes ? TG_OK : tg_fail(TG_FAILED, "out of memory");
    if (!status) status = tg_path_format(&run->last, "%s/last.h5", folder);
    if (!status) status = tg_path_format(&run->best, "%s/best.h5", folder);
    if (!status) status = tg_path_format(&run->scores, "%s/scores.h5", folder);
    status = tg_comm_agree(comm, status);
    return status ? status : publish(run, comm->rank ? TG_OK : create_folder(folder));
}

tg_status tg_run_add_epoch(tg_run *run, const tg_epoch_result *epoch, bool best)
{
    tg_results *results = &run->results;
    tg_epoch_result *epochs = reallocarray(results->epochs, (size_t)results->epoch_count + 1, sizeof *epochs);
    if (!epochs) return publish(run, tg_fail(TG_FAILED, "out of memory"));
    results->epochs = epochs;
    epochs[results->epoch_count++] = *epoch;
    if (best) results->best_epoch = epoch->epoch;
    return publish(run,
                   best && !run->job->comm->rank ? tg_file_duplicate(run->last.text, run->best.text) : TG_OK);
}

tg_status tg_run_end(tg_run *run, tg_status status)
{
    char cause[TG_MESSAGE_SIZE];
    snprintf(cause, sizeof cause, "%s", tg_message());
    run->results.state = status ? "failed" : "finished";
    run->results.error = status ? cause : NULL;
    const tg_status written = publish(run, TG_OK);
    run->results.error = NULL;
    return status ? tg_fail(status, "%s", cause) : written;
}

void tg_run_destroy(tg_run *run)
{
    json_decref(run->results.settings);
    free(run->results.epochs);
    free(run->results.peak_rss_bytes);
}
