#include "cli/signals.h"

#include <stdatomic.h>
#include <unistd.h>

#include "base/files.h"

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

bool tg_signal_take(int number)
{
    return atomic_exchange(&came[number], false);
}

const char *tg_signal_cancel(void *unused, bool checkpoint)
{
    static bool catching;
    (void)unused;
    if (!checkpoint) return NULL;
    if (!catching) tg_signal_catch(SIGTERM);
    catching = true;
    return came[SIGTERM] ? "on SIGTERM" : came[SIGUSR1] ? "on SIGUSR1" : NULL;
}

static tg_path temp_file_to_remove;

static void remove_temp_file_and_die(int number)
{
    unlink(temp_file_to_remove.text);
    signal(number, SIG_DFL);
    raise(number);
}

tg_status tg_temp_file_remove_on_signal(const char *path)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = remove_temp_file_and_die};
    const tg_status status = tg_temp_file_name(&temp_file_to_remove, path);
    for (int i = 0; !status && i < TG_COUNT(numbers); i++) {
        struct sigaction before;
        if (!sigaction(numbers[i], NULL, &before) && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
    return status;
}
