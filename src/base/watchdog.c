#include "base/watchdog.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/status.h"

static char farewell[512]; /* a signal handler has nowhere else to find it */

static void expire(int signal_number)
{
    (void)signal_number;
    const ssize_t written = write(STDERR_FILENO, farewell, strlen(farewell));
    (void)written;
    _exit(TG_FAILED);
}

void tg_watchdog_arm(double seconds, const char *what)
{
    if (seconds <= 0) return;
    snprintf(farewell, sizeof farewell, "tgpipe: error: gave up after waiting %g s (--timeout) for %s\n",
             seconds, what);
    const struct sigaction action = {.sa_handler = expire};
    sigaction(SIGALRM, &action, NULL);
    alarm((unsigned)ceil(seconds));
}

void tg_watchdog_disarm(void)
{
    alarm(0);
}
