#include "base/signals.h"

#include <stdatomic.h>
#include <stddef.h>

static atomic_bool came[NSIG];

static void note(int number)
{
    came[number] = true;
}

void tg_signal_catch(int number)
{
    const struct sigaction action = {.sa_handler = note, .sa_flags = SA_RESTART};
    sigaction(number, &action, NULL);
}

bool tg_signal_came(int number)
{
    return came[number];
}

bool tg_signal_take(int number)
{
    return atomic_exchange(&came[number], false);
}
