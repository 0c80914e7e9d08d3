/* The increments and the --retain of the stream that trained a model, applied to whoever asks that model:
 * batches begin anew at each increment, and a query sees the events that the store held, or will hold, with
 * its increment. Finding and applying it are collective, with an agreed status. */
#pragma once

#include "io/checkpoint.h"
#include "train/job.h"
#include "train/run/increments.h"

/* `tg_retention retention = {0}` keeps every event. */
typedef struct {
    tg_increment_settings settings;
    tg_dataset *dataset;
    tg_event *starts; /* of the increments, rising; the last is the end of the data set */
    int64_t count;
} tg_retention;

/* The increments that the checkpoint at `path` has taken, and those that its flags would make of later
 * events. Destroy the zeroed `retention` whatever the status. */
tg_status tg_retention_find(tg_retention *retention, const char *path, const tg_checkpoint_header *header,
                            const tg_train_settings *settings, const tg_comm *comm);
void tg_retention_destroy(tg_retention *retention);

/* Lets go what is too old for a batch of the job's batch index. No earlier batch can be asked about
 * afterwards. */
tg_status tg_retention_apply(const tg_retention *retention, tg_job *job, int64_t batch);

/* The first batch after `batch` at which events may be let go, or the number of batches. */
int64_t tg_retention_next(const tg_retention *retention, const tg_batch_index *batch_index, int64_t batch);
