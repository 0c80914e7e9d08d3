/* Where the process is, and deadlines for its waits. There is one watchdog, a thread that never calls MPI.
 *
 * It prints a line with the rank, host, device, step and wait on SIGUSR2, and once the process has stood
 * still for the timeout. A job of several ranks ends a little later, so that each has printed its line, and
 * the lowest rank first, so that one reports the error. After a suspension, the timeout counts afresh. */
#pragma once

#include "base/types.h"

/* Begins to watch. `timeout` is in seconds, 0 for never. */
void tg_watchdog_start(double timeout);

/* What the line says. The texts are copied. `step` is 0 outside a pass. */
void tg_watchdog_set_rank(int rank, int ranks);
void tg_watchdog_set_device(const char *description);
void tg_watchdog_set_place(const char *place, int64_t step);

/* Call on each turn of a loop that has waited for `what` since the time `since`. Returns whether it is time
 * to give up. Here and below `what` must outlive the wait. */
bool tg_watchdog_poll(double timeout, double since, const char *what);

/* For a library call that blocks and can't be polled. Unless disarmed in time, prints that the wait for
 * `what` was given up and ends the process with status 1; the launcher then ends the other ranks. */
void tg_watchdog_arm(double timeout, const char *what);
void tg_watchdog_disarm(void);
