/* tgpipe train */
#include "cli/command.h"

#include "cli/import_options.h"
#include "cli/paths.h"
#include "io/import/import.h"
#include "train/run/train.h"

typedef struct {
    tg_train_settings train;
    tg_import_settings table;
    int64_t workers, ingestion_batch; /* negative: not given */
} settings;

#define FIELD(name) .offset = offsetof(settings, name)

// clang-format off
static const tg_option reading[] = {
    {.type = TG_OPTION_GROUP, FIELD(table), .group = &tg_preparing_options},
    {.type = TG_OPTION_GROUP, FIELD(table), .group = &tg_text_options},
};
static const tg_option_group reading_group = {"Where DATA is text", reading, TG_COUNT(reading)};

static const tg_option ignored[] = {
    {"num-workers", "N", TG_OPTION_INTEGER, FIELD(workers), .most = 1e9, .negative_if_absent = true,
     .help = "has no effect: sampling runs on the rank's own threads"},
    {"ingestion-batch-size", "N", TG_OPTION_INTEGER, FIELD(ingestion_batch), .most = 1e18,
     .negative_if_absent = true, .help = "has no effect: the graph is loaded in pieces of bounded size"},
};
static const tg_option_group ignored_group = {"Accepted from MSPipe's command line", ignored, TG_COUNT(ignored)};

static const tg_option options[] = {
    {.type = TG_OPTION_GROUP, FIELD(train), .group = &tg_train_options},
    {.type = TG_OPTION_GROUP, .group = &reading_group},
    {.type = TG_OPTION_GROUP, .group = &ignored_group},
};
// clang-format on

static bool any_given(const tg_option_group *group, const settings *s)
{
    tg_option_list list;
    tg_options_flatten(&list, group->options, group->count);
    for (int i = 0; i < list.count; i++)
        if (!tg_option_is_default(&list.options[i], s)) return true;
    return false;
}

static tg_status run(const void *given, tg_comm *comm)
{
    const settings *s = given;
    tg_train_settings train = s->train;
    tg_path weights;
    train.init = tg_weights_path(train.init, &weights);
    if (any_given(&reading_group, s)) train.importing = &s->table;
    for (int i = 0; i < TG_COUNT(ignored); i++)
        if (!tg_option_is_default(&ignored[i], s))
            tg_comm_note(comm, "note: --%s %s", ignored[i].name, ignored[i].help);
    comm->timeout = train.timeout;
    return tg_train(&train, comm);
}

const tg_command tg_train_command = {.name = "train",
                                     .summary = "Train a model on a stream's interactions",
                                     .options = options,
                                     .option_count = TG_COUNT(options),
                                     .settings_size = sizeof(settings),
                                     .parallel = true,
                                     .run = run};
