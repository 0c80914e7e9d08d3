/* tgpipe inspect */
#include "cli/inspect.h"

#include "cli/command.h"

typedef struct {
    const char *path;
    bool json;
} settings;

static const tg_option options[] = {
    {NULL, "FILE", TG_OPTION_TEXT, offsetof(settings, path), .help = "a data set"},
    {"json", NULL, TG_OPTION_SWITCH, offsetof(settings, json), .help = "print one JSON object"},
};

static tg_status run(const void *given, tg_comm *comm)
{
    (void)comm;
    const settings *s = given;
    return tg_inspect_dataset(s->path, s->json);
}

const tg_command tg_inspect_command = {.name = "inspect",
                                       .summary = "Check a data set and describe it",
                                       .options = options,
                                       .option_count = TG_COUNT(options),
                                       .settings_size = sizeof(settings),
                                       .run = run};
