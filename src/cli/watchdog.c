#include "cli/watchdog.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/status.h"
#include "base/system.h"
#include "cli/signals.h"
#include "comm/comm.h"

enum { TICK_MICROSECONDS = 100000, TEXT_SIZE = 192 };

/* A loop that hasn't polled for this long has ended. */
static const double poll_gap = 0.5;

/* A process whose watchdog hasn't looked for this long was suspended. */
static const double suspension = 1;

static pthread_mutex_t guard = PTHREAD_MUTEX_INITIALIZER;
static struct {
    bool watching;
    int rank, ranks;
    char device[TEXT_SIZE], place[TEXT_SIZE];
    int64_t step;

    char what[2 * TEXT_SIZE]; /* what the latest wait is for, or empty */
    bool blocked;             /* in it, and not polling */
    double timeout, wait_timeout;
    double since, alive; /* when that wait began; and the latest sign of life */
    double reported;     /* when the latest standstill that was reported began */
    double looked, woke; /* the latest look; and the end of the latest suspension */
} dog = {.ranks = 1, .device = "no device yet", .place = "start-up"};

static bool is_waiting(double now)
{
    return *dog.what && (dog.blocked || now - dog.alive < poll_gap);
}

static double standing_since(double now)
{
    return fmax(dog.woke, is_waiting(now) ? dog.since : dog.alive);
}

/* Without stdio's lock, which a stuck thread may hold. */
static void print(const char *line)
{
    const ssize_t written = write(STDERR_FILENO, line, strlen(line));
    (void)written;
}

static void report(double now)
{
    char host[TEXT_SIZE] = "", step[32] = "", line[6 * TEXT_SIZE];
    const bool waiting = is_waiting(now);
    gethostname(host, sizeof host - 1);
    if (dog.step) snprintf(step, sizeof step, ", step %lld", (long long)dog.step);
    snprintf(line, sizeof line, "status of rank %d on %s (%s): %s%s: has %s %.1f s%s%.*s\n", dog.rank, host,
             dog.device, dog.place, step, waiting ? "waited" : "been busy", now - standing_since(now),
             waiting ? " for " : "", 2 * TEXT_SIZE, waiting ? dog.what : "");
    print(line);
}

/* Reports a standstill once. Returns whether it is a wait that has to be given up. */
static bool is_overdue(double now)
{
    if (dog.watching && now - dog.looked > suspension) dog.woke = now;
    dog.looked = now;
    const bool waiting = is_waiting(now);
    const double since = standing_since(now), timeout = waiting ? dog.wait_timeout : dog.timeout;
    if (timeout <= 0 || now - since <= timeout || (!waiting && dog.ranks == 1)) return false;
    if (dog.reported != since) report(now);
    dog.reported = since;
    return waiting && now - since > tg_comm_deadline(timeout, dog.rank, dog.ranks);
}

static void *watch(void *unused)
{
    for (;; usleep(TICK_MICROSECONDS)) {
        pthread_mutex_lock(&guard);
        const double now = tg_seconds();
        if (tg_signal_take(SIGUSR2)) report(now);
        if (is_overdue(now) && dog.blocked) {
            char line[3 * TEXT_SIZE];
            snprintf(line, sizeof line, "tgpipe: error: gave up after waiting %g s (--timeout) for %s\n",
                     dog.wait_timeout, dog.what);
            print(line);
            _exit(TG_FAILED);
        }
        pthread_mutex_unlock(&guard);
    }
    return unused;
}

void tg_watchdog_start(double timeout)
{
    pthread_t thread;
    pthread_mutex_lock(&guard);
    dog.timeout = timeout;
    dog.alive = dog.looked = tg_seconds();
    tg_signal_catch(SIGUSR2);
    if (!dog.watching) dog.watching = !pthread_create(&thread, NULL, watch, NULL) && !pthread_detach(thread);
    if (!dog.watching) tg_note("warning: no thread could be started, so --timeout covers only some waits");
    pthread_mutex_unlock(&guard);
}

void tg_watchdog_set_rank(int rank, int ranks)
{
    pthread_mutex_lock(&guard);
    dog.rank = rank;
    dog.ranks = ranks;
    pthread_mutex_unlock(&guard);
}

void tg_watchdog_note(void *unused, const tgpipe_activity *activity)
{
    (void)unused;
    pthread_mutex_lock(&guard);
    if (activity->device) snprintf(dog.device, sizeof dog.device, "%s", activity->device);
    if (activity->place) {
        snprintf(dog.place, sizeof dog.place, "%s", activity->place);
        dog.step = activity->step;
    }
    if (!activity->waiting_for || activity->since != dog.since)
        snprintf(dog.what, sizeof dog.what, "%s", activity->waiting_for ? activity->waiting_for : "");
    dog.blocked = activity->blocked;
    dog.wait_timeout = activity->timeout;
    dog.since = activity->since;
    dog.alive = tg_seconds();
    is_overdue(dog.alive);
    pthread_mutex_unlock(&guard);
}
