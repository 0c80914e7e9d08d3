#include "base/watchdog.h"

#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/signals.h"
#include "base/status.h"
#include "base/system.h"

enum { TICK_MICROSECONDS = 100000, TEXT_SIZE = 192, LAST_TURN = 3 };

/* Each turn to end the job is this share of the timeout, and at least a second. */
static const double turn_share = 0.05;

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

    const char *what; /* what the latest wait is for */
    bool blocked;     /* in it, and not polling */
    double timeout, wait_timeout;
    double since, alive; /* when that wait began; and the latest sign of life */
    double reported;     /* when the latest standstill that was reported began */
    double looked, woke; /* the latest look; and the end of the latest suspension */
} dog = {.ranks = 1, .device = "no device yet", .place = "start-up"};

static bool is_waiting(double now)
{
    return dog.what && (dog.blocked || now - dog.alive < poll_gap);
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
    const double turns = dog.ranks > 1 ? 1 + fmin(dog.rank, LAST_TURN) : 0;
    return waiting && now - since > timeout + turns * fmax(1, turn_share * timeout);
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

void tg_watchdog_set_device(const char *description)
{
    pthread_mutex_lock(&guard);
    snprintf(dog.device, sizeof dog.device, "%s", description);
    pthread_mutex_unlock(&guard);
}

void tg_watchdog_set_place(const char *place, int64_t step)
{
    pthread_mutex_lock(&guard);
    snprintf(dog.place, sizeof dog.place, "%s", place);
    dog.step = step;
    dog.what = NULL;
    dog.alive = tg_seconds();
    pthread_mutex_unlock(&guard);
}

/* Returns whether it is overdue. */
static bool note_wait(double timeout, double since, const char *what, bool blocked)
{
    pthread_mutex_lock(&guard);
    dog.what = what;
    dog.blocked = blocked;
    dog.wait_timeout = timeout;
    dog.since = since;
    dog.alive = tg_seconds();
    const bool overdue = is_overdue(dog.alive);
    pthread_mutex_unlock(&guard);
    return overdue;
}

bool tg_watchdog_poll(double timeout, double since, const char *what)
{
    return note_wait(timeout, since, what, false);
}

void tg_watchdog_arm(double timeout, const char *what)
{
    note_wait(timeout, tg_seconds(), what, true);
}

void tg_watchdog_disarm(void)
{
    note_wait(0, 0, NULL, false);
}
