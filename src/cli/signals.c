#include "cli/signals.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/syscall.h>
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

static tg_path temp_folder, temp_prefix;

/* A handler may not call readdir, which allocates. */
static void remove_temp_files_and_die(int number)
{
    const int folder = open(temp_folder.text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    const char *slash = strrchr(temp_prefix.text, '/'), *prefix = slash ? slash + 1 : temp_prefix.text;
    struct dirent64 entries[16];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof entries)) > 0;)
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const void *)((const char *)entries + at);
            if (!strncmp(entry->d_name, prefix, strlen(prefix))) unlinkat(folder, entry->d_name, 0);
            at += entry->d_reclen;
        }
    signal(number, SIG_DFL);
    raise(number);
}

tg_status tg_temp_file_remove_on_signal(const char *path)
{
    static const int numbers[] = {SIGINT, SIGTERM, SIGHUP};
    const struct sigaction action = {.sa_handler = remove_temp_files_and_die};
    tg_status status = tg_temp_file_prefix(&temp_prefix, path);
    tg_path copy = temp_prefix;
    if (!status) status = tg_path_format(&temp_folder, "%s", dirname(copy.text));
    for (int i = 0; !status && i < TG_COUNT(numbers); i++) {
        struct sigaction before;
        if (!sigaction(numbers[i], NULL, &before) && before.sa_handler != SIG_IGN)
            sigaction(numbers[i], &action, NULL);
    }
    return status;
}
