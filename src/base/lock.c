#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/system.h"

enum { PULSE_SECONDS = 1, SILENCE_SECONDS = 10, RETRY_MICROSECONDS = 50000, HOST_SIZE = 128 };

/* What one look at the file shows. */
typedef struct {
    enum { FREE, TAKEN, UNKNOWN /* the file system has no locks */ } state;
    bool replaced;               /* a holder removed the file under us */
    char holder[HOST_SIZE + 64]; /* "process N on HOST", or empty */
    struct timespec touched;
} sighting;

/* Opens the file anew each time, which is what makes NFS fetch its time. */
static tg_status look(tg_lock *lock, sighting *seen)
{
    struct stat opened, named;
    lock->descriptor = open(lock->path.text, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (lock->descriptor < 0)
        return tg_fail(TG_BAD_INPUT, "cannot write %s: %s", lock->path.text, strerror(errno));
    *seen = (sighting){.state = FREE};
    if (flock(lock->descriptor, LOCK_EX | LOCK_NB)) seen->state = errno == EWOULDBLOCK ? TAKEN : UNKNOWN;
    seen->replaced =
        fstat(lock->descriptor, &opened) || stat(lock->path.text, &named) || opened.st_ino != named.st_ino;
    if (!seen->replaced && pread(lock->descriptor, seen->holder, sizeof seen->holder - 1, 0) > 0)
        seen->touched = opened.st_mtim;
    seen->holder[strcspn(seen->holder, "\n")] = '\0';
    return TG_OK;
}

static bool is_abandoned(const sighting *seen, const char *host, bool silent)
{
    const char *theirs = strrchr(seen->holder, ' ');
    if (seen->replaced || seen->state == TAKEN) return false;
    return !theirs || silent || (seen->state == FREE && !strcmp(theirs + 1, host));
}

/* Leaves the file open and locked. A holder that is being killed gets the time to die. */
static tg_status wait_for_turn(tg_lock *lock, const char *folder, const char *host)
{
    const double began = tg_seconds();
    sighting seen, before = {0};
    for (;; before = seen) {
        const tg_status status = look(lock, &seen);
        const bool silent = tg_seconds() - began > SILENCE_SECONDS;
        if (status || is_abandoned(&seen, host, silent)) return status;
        close(lock->descriptor);
        const bool pulsed = *before.holder && *seen.holder &&
                            memcmp(&seen.touched, &before.touched, sizeof seen.touched) != 0;
        if (pulsed || silent)
            return tg_fail(TG_BAD_INPUT, "the run folder %s is in use by %s; two jobs can't share one",
                           folder, *seen.holder ? seen.holder : "another job");
        usleep(RETRY_MICROSECONDS);
    }
}

static void *pulse(void *context)
{
    tg_lock *lock = context;
    for (;;) {
        struct timespec next;
        clock_gettime(CLOCK_REALTIME, &next);
        next.tv_sec += PULSE_SECONDS;
        if (!sem_timedwait(&lock->released, &next)) return NULL;
        futimens(lock->descriptor, NULL);
    }
}

tg_status tg_lock_take(tg_lock *lock, const char *folder)
{
    char host[HOST_SIZE] = "";
    gethostname(host, sizeof host - 1);
    tg_status status = tg_path_format(&lock->path, "%s/" TG_LOCK_NAME, folder);
    if (!status) status = tg_path_format(&lock->folder, "%s", folder);
    if (!status) status = wait_for_turn(lock, folder, host);
    if (status) return status;

    sem_init(&lock->released, 0, 0);
    snprintf(lock->claim, sizeof lock->claim, "process %ld on %s\n%016llx\n", (long)getpid(), host,
             (unsigned long long)tg_nonce());
    const bool claimed = !ftruncate(lock->descriptor, 0) &&
                         dprintf(lock->descriptor, "%s", lock->claim) > 0 && !fsync(lock->descriptor);
    const int error = claimed ? pthread_create(&lock->pulse, NULL, pulse, lock) : errno;
    lock->held = !error;
    if (lock->held) {
        lock->folder_descriptor = open(folder, O_PATH | O_CLOEXEC);
        return TG_OK;
    }
    unlink(lock->path.text);
    close(lock->descriptor);
    return tg_fail(TG_FAILED, "cannot write %s: %s", lock->path.text, strerror(error));
}

/* Without file locks, a job that takes a silent one's place writes its claim into the same file. */
static bool is_taken_over(const tg_lock *lock)
{
    char found[sizeof lock->claim] = "";
    return pread(lock->descriptor, found, sizeof found - 1, 0) >= 0 && strcmp(found, lock->claim) != 0;
}

void tg_lock_release(tg_lock *lock)
{
    if (!lock->held) return;
    sem_post(&lock->released);
    pthread_join(lock->pulse, NULL);
    sem_destroy(&lock->released);
    if (tg_is_open_as(lock->path.text, lock->descriptor) && !is_taken_over(lock)) unlink(lock->path.text);
    close(lock->descriptor);
    if (lock->folder_descriptor >= 0) close(lock->folder_descriptor);
    lock->held = false;
}

/* A lock that a cleaner has removed, and that nobody has taken, costs no job its work. */
tg_status tg_lock_check(const tg_lock *lock)
{
    if (!lock->held) return TG_OK;
    const bool in_place =
        tg_is_open_as(lock->path.text, lock->descriptor) ||
        (access(lock->path.text, F_OK) && tg_is_open_as(lock->folder.text, lock->folder_descriptor));
    if (in_place && !is_taken_over(lock)) return TG_OK;
    return tg_fail(TG_FAILED, "the run folder %s was removed or taken over while this job ran",
                   lock->folder.text);
}

bool tg_lock_peek(const char *folder, tg_lock_holder *holder)
{
    tg_path path;
    *holder = (tg_lock_holder){""};
    FILE *file = tg_path_format(&path, "%s/" TG_LOCK_NAME, folder) ? NULL : fopen(path.text, "re");
    if (!file) return false;
    if (fgets(holder->text, sizeof holder->text, file)) holder->text[strcspn(holder->text, "\n")] = '\0';
    fclose(file);
    return *holder->text;
}
