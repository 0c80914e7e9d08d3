/* Signals that ask for something, and are acted on when the work allows. */
#pragma once

#include <signal.h>
#include <stdbool.h>

/* From now on the signal is only noted, and the calls that it interrupts go on. */
void tg_signal_catch(int number);

bool tg_signal_came(int number);

/* The same, but it forgets the signal. */
bool tg_signal_take(int number);
