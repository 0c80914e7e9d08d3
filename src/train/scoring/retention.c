#include "train/scoring/retention.h"

#include <stdlib.h>

#include "io/increments.h"
#include "io/record.h"

static void add_start(tg_retention *r, tg_event start)
{
    if (start > (r->count ? r->starts[r->count - 1] : 0) && start <= tg_dataset_shape_of(r->dataset)->events)
        r->starts[r->count++] = start;
}

/* The first share's validation is an increment too, though it isn't among those `taken`. */
static tg_status list_starts(tg_retention *r, const tg_data_identity *data, const json_t *taken,
                             const tg_increments *coming)
{
    r->starts = calloc(json_array_size(taken) + (size_t)coming->count + 2, sizeof *r->starts);
    if (!r->starts) return tg_fail(TG_FAILED, "not enough memory for the list of increments");
    add_start(r, data->train_end);
    for (size_t i = 0; i < json_array_size(taken); i++)
        add_start(r, json_integer_value(json_object_get(json_array_get(taken, i), "first_event")));
    for (int64_t i = 0; i < coming->count; i++) add_start(r, coming->at[i].first);
    add_start(r, tg_dataset_shape_of(r->dataset)->events);
    return TG_OK;
}

tg_status tg_retention_find(tg_retention *r, const char *path, const tg_checkpoint_header *header,
                            const tg_train_settings *settings, const tg_comm *comm)
{
    if (tg_record_apply(header->settings, &tg_increment_options, &r->settings))
        return tg_fail(TG_BAD_INPUT, "%s: its settings: %s", path, tg_message());
    const bool streamed = json_object_get(header->settings, "tune_epochs");
    if (r->settings.retain == 0 && (!streamed || header->first_version == 1)) return TG_OK;
    json_t *taken = json_array();
    tg_increments coming = {0};
    tg_status status = tg_dataset_open(&r->dataset, settings->data, comm);
    if (!status) status = tg_comm_agree(comm, tg_increments_read(path, taken));
    if (!status)
        status = tg_increments_list(&coming, &r->settings, settings, header->position, header->data.val_end,
                                    r->dataset, comm);
    if (!status) status = tg_comm_agree(comm, list_starts(r, &header->data, taken, &coming));
    free(coming.at);
    json_decref(taken);
    return status;
}

void tg_retention_destroy(tg_retention *r)
{
    tg_dataset_close(r->dataset);
    free(r->starts);
}

/* How many increments have begun by a batch. */
static int64_t begun_by(const tg_retention *r, const tg_batch_index *batch_index, int64_t batch)
{
    int64_t low = 0;
    for (int64_t count = r->count, half; count; count = half) {
        half = count / 2;
        low += r->starts[low + half] <= batch_index->batches.starts[batch] ? count - half : 0;
    }
    return low;
}

/* What is asked about later times belongs to an increment that begins at the time of the last event. */
tg_status tg_retention_apply(const tg_retention *r, tg_job *job, int64_t batch)
{
    const int64_t begun = begun_by(r, &job->batch_index, batch);
    if (!begun || r->settings.retain == 0) return TG_OK;
    const tg_comm *comm = job->comm;
    const tg_event first = tg_min(r->starts[begun - 1], job->data.events - 1);
    tg_event oldest = job->shard.first;
    const tg_status status = tg_comm_agree(
        comm, comm->rank ? TG_OK : tg_increment_seek_oldest(&oldest, first, &r->settings, r->dataset));
    tg_comm_broadcast(comm, &oldest, sizeof oldest, 0);
    return status ? status : tg_shard_release(&job->shard, r->dataset, oldest, job->backend, comm);
}

int64_t tg_retention_next(const tg_retention *r, const tg_batch_index *batch_index, int64_t batch)
{
    const int64_t begun = begun_by(r, batch_index, batch);
    return begun < r->count && r->settings.retain > 0 ? tg_batch_index_step_of(batch_index, r->starts[begun])
                                                      : batch_index->batches.steps;
}
