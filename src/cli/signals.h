/* The program's signals. */
#pragma once

#include <signal.h>

#include "tgpipe.h"

/* From now on the signal is only noted, and the calls that it interrupts go on. */
void tg_signal_catch(int number);

/* Whether it has come since it was last taken. */
bool tg_signal_take(int number);

/* The `cancel` of a tgpipe_client: SIGTERM and SIGUSR1 stop training, once that can write a checkpoint. Until
 * then there is nothing to save, and SIGTERM simply ends the process. */
const char *tg_signal_cancel(void *unused, bool checkpoint);

/* From now on SIGINT, SIGTERM and SIGHUP remove this process's temporary files of `path` before they end it.
 * One that is being ignored stays so. For a process with one output. */
tgpipe_status tg_temp_file_remove_on_signal(const char *path);
