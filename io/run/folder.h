/* The run folder's files, and who may write them. Rank 0 holds its lock. */
#pragma once

#include "base/lock.h"
#include "comm/comm.h"

typedef struct {
    const char *path;
    tg_path last, previous, best, scores, summary;
    tg_lock lock;
    bool begun; /* this process has begun to write a run's results there */
} tg_run_folder;

/* Collective, with an agreed status; before a run's set-up. Borrows `path`. Refuses a folder that is anything
 * but missing or empty; but to `resume`, it locks one that exists. Release the zeroed `folder` whatever the
 * status. */
tg_status tg_run_folder_claim(tg_run_folder *folder, const char *path, bool resume, const tg_comm *comm);

/* For rank 0. Refuses a place for the run's trace that is a folder, could be one of the run's own files, or
 * can't be written. With `replace`, a file may be there. */
tg_status tg_run_folder_check_trace(const tg_run_folder *folder, const char *path, bool replace);

/* For rank 0, after set-up: the folder then exists, and is locked. */
tg_status tg_run_folder_open(tg_run_folder *folder);

void tg_run_folder_release(tg_run_folder *folder);
