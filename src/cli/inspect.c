/* tgpipe inspect */
#include "cli/inspect.h"

#include <glob.h>
#include <unistd.h>

#include "base/files.h"
#include "cli/command.h"
#include "io/run/checkpoint.h"
#include "io/run/outputs.h"

typedef struct {
    const char *const *paths;
    bool json;
} settings;

static const tg_option options[] = {
    {NULL, "FILE|RUN...", TG_OPTION_LIST, offsetof(settings, paths),
     .help = "a run folder, or any HDF5 file of tgpipe's; several runs give a table of means over seeds"},
    {"json", NULL, TG_OPTION_SWITCH, offsetof(settings, json), .help = "print one JSON object"},
};

/* Whether `path` is no run itself, and has some in it. */
static bool holds_runs(const char *path)
{
    tg_path pattern;
    glob_t found = {0};
    if (tg_path_format(&pattern, "%s/summary.json", path) || !access(pattern.text, F_OK)) return false;
    const bool any =
        !tg_path_format(&pattern, "%s/*/summary.json", path) && !glob(pattern.text, 0, NULL, &found);
    globfree(&found);
    return any;
}

static tg_status inspect_checkpoint(const char *path, bool json)
{
    const tg_status status = tg_checkpoint_verify(path, &TG_COMM_ALONE, NULL);
    return status ? status : tg_inspect_checkpoint(path, json);
}

static tg_status run(const void *given, tg_comm *comm)
{
    (void)comm;
    const settings *s = given;
    const char *path = s->paths[0];
    if (s->paths[1]) return tg_inspect_runs(s->paths, s->json);
    if (holds_runs(path))
        return tg_fail(
            TG_BAD_INPUT,
            "%s is not a run folder, but has some in it; name one, or compare them: tgpipe inspect %s/*/",
            path, path);
    switch (tg_file_kind_of(path)) {
    case TG_RUN_RESULTS: return tg_inspect_results(path, s->json);
    case TG_RUN_CHECKPOINT: return inspect_checkpoint(path, s->json);
    case TG_RUN_SCORES: return tg_inspect_scores(path, s->json);
    case TG_EMBEDDINGS_FILE: return tg_inspect_embeddings(path, s->json);
    case TG_PARTITION_FILE: return tg_inspect_partition(path, s->json);
    default: return tg_inspect_dataset(path, s->json);
    }
}

const tg_command tg_inspect_command = {.name = "inspect",
                                       .summary =
                                           "Describe a data set, a run or a checkpoint, or compare runs",
                                       .options = options,
                                       .option_count = TG_COUNT(options),
                                       .settings_size = sizeof(settings),
                                       .run = run};
