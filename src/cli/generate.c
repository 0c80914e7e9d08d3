/* tgpipe generate */
#include "cli/command.h"

#include "api/paths.h"
#include "base/files.h"
#include "cli/signals.h"
#include "io/hdf5/dataset.h"
#include "io/hdf5/generate.h"

typedef struct {
    tg_generate_settings stream;
    const char *output;
    bool force;
} settings;

static const tg_option options[] = {
    {"output", "DATA.h5", TG_OPTION_TEXT, offsetof(settings, output), .help = "the data set to write",
     .letter = 'o', .required = true},
    {"events", "E", TG_OPTION_INTEGER, offsetof(settings, stream.events), "50000", "number of events",
     .least = 1, .most = 1e12},
    {"nodes", "N", TG_OPTION_INTEGER, offsetof(settings, stream.nodes), "1000", "number of nodes", .least = 1,
     .most = 1e10},
    {"edge-dim", "D", TG_OPTION_INTEGER, offsetof(settings, stream.edge_dim), "8", "features of each event",
     .most = TG_MAX_FEATURES},
    {"node-dim", "D", TG_OPTION_INTEGER, offsetof(settings, stream.node_dim), "0", "features of each node",
     .most = TG_MAX_FEATURES},
    {"seed", "S", TG_OPTION_INTEGER, offsetof(settings, stream.seed), "0",
     "the same seed gives the same stream", .most = 9e18},
    {"force", NULL, TG_OPTION_SWITCH, offsetof(settings, force), .help = "replace the output if it exists"},
};

static tg_status run(const void *given, tg_comm *comm)
{
    (void)comm;
    const settings *s = given;
    tg_status status = tg_output_check(s->output, s->force);
    if (!status) status = tg_temp_file_remove_on_signal(s->output);
    if (!status) status = tg_generate(&s->stream, s->output);
    if (status) return status;
    tg_warn_of_ending(s->output, "HDF5");
    printf("%s: %s events, %s nodes\n", s->output, tg_count_text(s->stream.events).text,
           tg_count_text(s->stream.nodes).text);
    return TG_OK;
}

const tg_command tg_generate_command = {.name = "generate",
                                        .summary = "Write a synthetic stream that a model can learn",
                                        .options = options,
                                        .option_count = TG_COUNT(options),
                                        .settings_size = sizeof(settings),
                                        .run = run};
