/* tgpipe inspect */
#include "cli/inspect.h"

#include "cli/command.h"
#include "io/outputs.h"

typedef struct {
    const char *path;
    bool json;
} settings;

static const tg_option options[] = {
    {NULL, "FILE|RUN", TG_OPTION_TEXT, offsetof(settings, path),
     .help = "a data set, a run folder, or a file in one"},
    {"json", NULL, TG_OPTION_SWITCH, offsetof(settings, json), .help = "print one JSON object"},
};

static tg_status run(const void *given, tg_comm *comm)
{
    (void)comm;
    const settings *s = given;
    switch (tg_file_kind_of(s->path)) {
    case TG_RUN_RESULTS: return tg_inspect_results(s->path, s->json);
    case TG_RUN_CHECKPOINT: return tg_inspect_checkpoint(s->path, s->json);
    case TG_RUN_SCORES: return tg_inspect_scores(s->path, s->json);
    default: return tg_inspect_dataset(s->path, s->json);
    }
}

const tg_command tg_inspect_command = {.name = "inspect",
                                       .summary = "Describe a data set, a run or a checkpoint",
                                       .options = options,
                                       .option_count = TG_COUNT(options),
                                       .settings_size = sizeof(settings),
                                       .run = run};
