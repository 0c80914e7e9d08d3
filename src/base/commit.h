/* Puts a finished file in its place on a thread of its own, so that the caller needn't wait for the disk. */
#pragma once

#include <pthread.h>

#include "base/files.h"

typedef struct tg_commit_task {
    tg_path from, to;
    struct tg_commit_task *after; /* for the task that makes a copy: the one whose file it copies */
    pthread_t thread;
    bool is_running;
    tg_status status;
    tg_line cause;
} tg_commit_task;

/* Zeroed, it has nothing under way. It must stay where it is until it has been waited for. */
typedef struct {
    tg_commit_task finish, duplicate;
} tg_commit;

/* Begins tg_temp_file_finish. Nothing may be under way. */
void tg_commit_begin(tg_commit *commit, const tg_path *temp, const tg_path *path);

/* Begins tg_file_duplicate, at most once, for when any such file is in its place. */
void tg_commit_duplicate(tg_commit *commit, const tg_path *from, const tg_path *to);

/* Waits for both, and returns the first failure. */
tg_status tg_commit_wait(tg_commit *commit);
