/* tgpipe append */
#include "cli/command.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "api/import.h"
#include "cli/signals.h"

typedef struct {
    const char *data;
    const char *const *inputs;
    tg_import_settings table;
} settings;

static const tg_option options[] = {
    {NULL, "DATA.h5", TG_OPTION_TEXT, offsetof(settings, data), .help = "the data set to add to"},
    {NULL, "INPUT...", TG_OPTION_LIST, offsetof(settings, inputs),
     .help = "one or more files or folders with the columns that were imported; - for standard input"},
    {.type = TG_OPTION_GROUP, .offset = offsetof(settings, table), .group = &tg_append_table},
};

static tg_status run(const void *given, tg_comm *comm)
{
    (void)comm;
    const settings *s = given;
    tg_import_settings table = s->table;
    tg_import_set_inputs(&table, s->inputs);
    struct stat facts;
    tg_path target; /* a link stays one, and its file grows */
    const bool linked = !lstat(s->data, &facts) && S_ISLNK(facts.st_mode) && realpath(s->data, target.text);
    const char *path = linked ? target.text : s->data;
    tg_dataset_shape before, after;
    tg_status status = tg_temp_file_remove_on_signal(path);
    if (!status) status = tg_append(&table, path, &before, &after);
    if (!status)
        printf("%s: %s events (%s new), %s nodes (%s new)\n", s->data, tg_count_text(after.events).text,
               tg_count_text(after.events - before.events).text, tg_count_text(after.nodes).text,
               tg_count_text(after.nodes - before.nodes).text);
    return status;
}

const tg_command tg_append_command = {.name = "append",
                                      .summary = "Add newer events, and their new nodes, to a data set",
                                      .options = options,
                                      .option_count = TG_COUNT(options),
                                      .settings_size = sizeof(settings),
                                      .run = run};
