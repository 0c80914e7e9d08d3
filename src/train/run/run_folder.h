/* The run folder's files, and who may write them. Rank 0 holds its lock. */
#pragma once

#include "base/lock.h"
#include "comm/comm.h"
#include "train/settings.h"

typedef struct {
    const char *path;
    tg_path last, previous, best, scores, summary;
    tg_lock lock;
} tg_run_folder;

/* Collective, with an agreed status; before a job's set-up. Refuses a folder that is anything but missing or
 * empty, and a trace that exists or couldn't be written. With --resume it locks a folder that exists instead.
 * Release the zeroed `folder` whatever the status. */
tg_status tg_run_folder_claim(tg_run_folder *folder, const tg_train_settings *settings, const tg_comm *comm);

/* For rank 0, after set-up: the folder then exists, and is locked. */
tg_status tg_run_folder_open(tg_run_folder *folder, const tg_train_settings *settings);

void tg_run_folder_release(tg_run_folder *folder);
