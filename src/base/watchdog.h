/* A deadline for a library call that blocks and can't be polled. There is one, for the whole process. */
#pragma once

/* Unless disarmed within `seconds` (0 for never), prints that the wait for `what` was given up and ends the
 * process with status 1; the launcher then ends the other ranks. */
void tg_watchdog_arm(double seconds, const char *what);
void tg_watchdog_disarm(void);
