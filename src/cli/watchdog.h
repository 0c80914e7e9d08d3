/* Watches the process for hangs, from a thread that never calls MPI.
 *
 * It prints a line with the rank, host, device, step and wait on SIGUSR2, and once the process has stood
 * still for the timeout. The library gives up the waits that it can poll. The watchdog ends the process, with
 * status 1, in those that block. After a suspension, the timeout counts afresh. */
#pragma once

#include "tgpipe.h"

/* Begins to watch. `timeout` is in seconds, 0 for never. */
void tg_watchdog_start(double timeout);

void tg_watchdog_set_rank(int rank, int ranks);

/* The `activity` of a tgpipe_client. */
void tg_watchdog_note(void *unused, const tgpipe_activity *activity);
