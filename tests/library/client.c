#include "client.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/files.h"
#include "base/random.h"

tgpipe_table events_table(tgpipe_column columns[COLUMNS], int first, int end)
{
    static char names[2 * USERS][8];
    static const char *sources[EVENTS], *destinations[EVENTS];
    static int64_t times[EVENTS];
    static float amounts[EVENTS];
    for (int i = 0; !sources[EVENTS - 1] && i < EVENTS; i++) {
        const uint64_t draw = tg_mix((uint64_t)i + 1), source = draw % (i < TRAINED ? USERS : 2 * USERS);
        const uint64_t destination = (source + 1 + (draw >> 32) % 3) % USERS;
        snprintf(names[source], sizeof *names, "u%d", (int)source);
        snprintf(names[destination], sizeof *names, "u%d", (int)destination);
        destinations[i] = names[destination];
        times[i] = 1000 + (i + 2) / 3;
        amounts[i] = (float)(draw >> 48) / 7;
        sources[i] = names[source];
    }
    columns[0] = (tgpipe_column){"src", TGPIPE_TEXT, (const void *)(sources + first)};
    columns[1] = (tgpipe_column){"dst", TGPIPE_TEXT, (const void *)(destinations + first)};
    columns[2] = (tgpipe_column){"time", TGPIPE_INT64, times + first};
    columns[3] = (tgpipe_column){"amount", TGPIPE_FLOAT32, amounts + first};
    return (tgpipe_table){.columns = columns, .column_count = COLUMNS, .rows = end - first};
}

static tg_path scratch;

int enter_scratch(void **state)
{
    (void)state;
    char name[] = "library-XXXXXX";
    return !mkdtemp(name) || !realpath(name, scratch.text) || chdir(name) || tg_folder_create("temporary") ||
           setenv("TMPDIR", "temporary", 1);
}

int leave_scratch(void **state)
{
    (void)state;
    const int failed = chdir("..");
    tg_folder_remove(scratch.text);
    return failed;
}

int count_entries(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing) abort();
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) count += entry->d_name[0] != '.';
    closedir(listing);
    return count;
}

void write_file(const char *path, const char *text)
{
    assert_ok(tg_file_write(path, text, strlen(text)));
}

void assert_ok(tgpipe_status status)
{
    if (status) fail_msg("%s", tgpipe_message());
}

void assert_fails(tgpipe_status status, tgpipe_status expected, const char *cause)
{
    if (status != expected || !strstr(tgpipe_message(), cause))
        fail_msg("status %d, with '%s'; and not %d, with '%s'", status, tgpipe_message(), expected, cause);
}

char *take_csv(tgpipe_answers *answers)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file) abort();
    tgpipe_answers_write_csv(answers, file);
    fclose(file);
    tgpipe_answers_destroy(answers);
    return text;
}
