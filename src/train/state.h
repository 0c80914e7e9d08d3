/* A job's weights, optimizer and memory, to and from checkpoints. All collective, with an agreed status. */
#pragma once

#include <jansson.h>

#include "train/job.h"

/* Gives the job a fresh optimizer and its starting weights: those of --init, or drawn from --seed. */
tg_status tg_state_start(tg_job *job);

/* Writes a checkpoint of a job that is `position` events into `epoch`. Refuses weights that aren't finite. */
tg_status tg_state_save(tg_job *job, const char *path, int64_t epoch, tg_event position,
                        const json_t *settings);

/* Takes weights and memory from a checkpoint of the same model and data. */
tg_status tg_state_restore(tg_job *job, const char *path);
