/* A folder's lock, which a process holds for as long as it lives.
 *
 * It is a file lock, and since shared file systems may lack those or keep them to one host, also a pulse: a
 * thread touches the file every second. Another host's claim counts until that has stopped for a while. */
#pragma once

#include <pthread.h>
#include <semaphore.h>

#include "base/files.h"

#define TG_LOCK_NAME ".lock"

/* Zeroed, it isn't held. It must stay where it is while it is. */
typedef struct {
    bool held;
    tg_path path;
    int descriptor;
    char claim[256]; /* what it wrote in the file: "process N on HOST", and a line that no other job has */
    tg_path folder;
    int folder_descriptor; /* open, so that no later folder has its number */
    pthread_t pulse;
    sem_t released;
} tg_lock;

/* Refuses a folder that a living process holds, and names that. */
tg_status tg_lock_take(tg_lock *lock, const char *folder);
void tg_lock_release(tg_lock *lock);

/* Fails if it is held, and the folder has since been removed or another job has taken it over. */
tg_status tg_lock_check(const tg_lock *lock);

/* Whether a folder has a lock, living or not, and whose. Changes nothing. */
typedef struct {
    char text[192]; /* "process N on HOST" */
} tg_lock_holder;
bool tg_lock_peek(const char *folder, tg_lock_holder *holder);
