#include "train/run/run.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/system.h"
#include "base/watchdog.h"
#include "io/record.h"
#include "train/run/resume.h"
#include "train/state.h"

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
    run->results.tensorboard = &run->job->monitor->tensorboard;
    if (!status) status = tg_lock_check(&run->folder.lock);
    if (!status && !comm->rank) status = tg_results_write(&run->results, run->job->settings.output);
    return tg_comm_agree(comm, status);
}

tg_status tg_run_create(tg_run *run, tg_job *job)
{
    const tg_comm *comm = job->comm;
    run->job = job;
    run->first_version = TG_CHECKPOINT_VERSION;
    run->results = (tg_results){.state = "running",
                                .settings = settings_of(job),
                                .data = tg_job_data_identity(job),
                                .device = job->backend->name,
                                .hardware = job->backend->description,
                                .ranks = comm->size,
                                .partition = job->settings.partition,
                                .cache = tg_cache_names[job->settings.cache],
                                .staleness = job->asked_staleness,
                                .time_unit = job->scaling.time_unit,
                                .window = job->scaling.window,
                                .peak_rss_bytes = calloc((size_t)comm->size, sizeof(int64_t))};
    const bool created = run->results.settings && run->results.peak_rss_bytes;
    return tg_comm_agree(comm, created ? TG_OK : tg_fail(TG_FAILED, "out of memory"));
}

tg_status tg_run_begin(tg_run *run, double setup_seconds)
{
    const tg_job *job = run->job;
    run->results.setup_seconds = setup_seconds;
    return publish(run, job->comm->rank ? TG_OK : tg_run_folder_open(&run->folder, &job->settings));
}

tg_status tg_run_publish(tg_run *run)
{
    return publish(run, TG_OK);
}

tg_status tg_run_write_last(tg_run *run, const tg_checkpoint_header *header, const tg_unlanded *unlanded)
{
    tg_job *job = run->job;
    const tg_run_folder *folder = &run->folder;
    tg_watchdog_set_place("checkpoint", header->steps);
    tg_status status = header->progress ? tg_lock_check(&folder->lock) : tg_fail(TG_FAILED, "out of memory");
    if (!status && !job->comm->rank && !access(folder->last.text, F_OK))
        status = tg_file_duplicate(folder->last.text, folder->previous.text);
    status = tg_comm_agree(job->comm, status);
    return status ? status : tg_state_save(job, folder->last.text, header, &run->results, unlanded);
}

tg_status tg_run_save(tg_run *run, const tg_pause *pause)
{
    const tg_job *job = run->job;
    const tg_checkpoint_header header = {.first_version = run->first_version,
                                         .epoch = run->results.latest.epoch,
                                         .steps = job->steps + (pause ? pause->so_far.steps : 0),
                                         .position = pause ? pause->position : job->split.train_end,
                                         .data = run->results.data,
                                         .settings = run->results.settings,
                                         .progress = tg_resume_progress(run, pause ? pause->loss_sum : 0)};
    const tg_status status = tg_run_write_last(run, &header, pause ? pause->unlanded : NULL);
    json_decref(header.progress);
    return status;
}

/* The epoch's checkpoint was written before the validation that has just fitted it. */
static tg_status keep_calibration(const tg_run *run)
{
    const tg_status status = tg_lock_check(&run->folder.lock);
    return status ? status : tg_calibration_amend(&run->job->calibration, run->folder.last.text);
}

/* Scores that a resumed run finds are those of the best epoch so far. */
static tg_status keep_best(tg_run *run, int64_t epoch)
{
    const bool kept = run->kept_epoch == epoch;
    run->results.best_epoch = run->kept_epoch = epoch;
    if (kept || run->job->comm->rank) return TG_OK;
    if (tg_lock_check(&run->folder.lock)) return TG_FAILED;
    unlink(run->folder.scores.text);
    return tg_file_duplicate(run->folder.last.text, run->folder.best.text);
}

tg_status tg_run_add_epoch(tg_run *run, const tg_epoch_result *epoch, bool best)
{
    tg_results *results = &run->results;
    tg_epoch_result *epochs = reallocarray(results->epochs, (size_t)results->epoch_count + 1, sizeof *epochs);
    if (!epochs) return publish(run, tg_fail(TG_FAILED, "out of memory"));
    results->epochs = epochs;
    epochs[results->epoch_count++] = *epoch;
    const tg_status status = run->job->comm->rank || !epoch->val.events ? TG_OK : keep_calibration(run);
    return publish(run, status || !best ? status : keep_best(run, epoch->epoch));
}

tg_status tg_run_end(tg_run *run, tg_status status)
{
    const tg_job *job = run->job;
    const bool failed = status && status != TG_STOPPED;
    char cause[TG_MESSAGE_SIZE];
    snprintf(cause, sizeof cause, "%s", tg_message());
    run->results.state = failed ? "failed" : status ? "stopped" : "finished";
    run->results.error = failed ? cause : NULL;
    const tg_status written = publish(run, TG_OK);
    run->results.error = NULL;
    const bool will_go_on = run->results.increments || job->steps == job->settings.max_steps;
    if (!status && !written && !will_go_on && !job->comm->rank) unlink(run->folder.previous.text);
    return failed || (status && !written) ? tg_fail(status, "%s", cause) : written;
}

void tg_run_destroy(tg_run *run)
{
    tg_run_folder_release(&run->folder);
    json_decref(run->results.settings);
    json_decref(run->results.increments);
    free(run->results.epochs);
    free(run->results.peak_rss_bytes);
}
