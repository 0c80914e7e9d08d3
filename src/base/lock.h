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
    pthread_t pulse;
    sem_t released;
} tg_lock;

/* Refuses a folder that a living process holds, and names that. */
tg_status tg_lock_take(tg_lock *lock, const char *folder);
void tg_lock_release(tg_lock *lock);
