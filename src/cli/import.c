/* tgpipe import */
#include "cli/command.h"

#include "base/files.h"
#include "cli/import_options.h"
#include "cli/paths.h"

typedef struct {
    const char *const *inputs;
    tg_import_settings table;
    const char *output;
    bool force;
} settings;

static const tg_option options[] = {
    {NULL, "INPUT...", TG_OPTION_LIST, offsetof(settings, inputs),
     .help = "one or more files of delimited text with an event a row, compressed or not; a folder of TGL, "
             "MSPipe, DyGLib or TGB; - for standard input"},
    {"output", "DATA.h5", TG_OPTION_TEXT, offsetof(settings, output), .help = "the data set to write",
     .letter = 'o', .required = true},
    {"force", NULL, TG_OPTION_SWITCH, offsetof(settings, force), .help = "replace the output if it exists"},
    {"val", "INPUT", TG_OPTION_TEXT, offsetof(settings, table.val),
     .help = "the validation events, which makes the other inputs the training split"},
    {"test", "INPUT", TG_OPTION_TEXT, offsetof(settings, table.test), .help = "the test events, likewise"},
    {.type = TG_OPTION_GROUP, .offset = offsetof(settings, table), .group = &tg_preparing_options},
    {"real-times", NULL, TG_OPTION_SWITCH, offsetof(settings, table.real_times),
     .help = "store whole times as float64, so that ones with fractions can be appended"},
    {"fit-share", "SHARE", TG_OPTION_REAL, offsetof(settings, table.fit_share),
     .help =
         "the share of events that are training rows for --missing and --normalize, where the input has no "
         "splits (default: 0.7)",
     .least = 1e-9, .most = 1},
    {.type = TG_OPTION_GROUP, .offset = offsetof(settings, table), .group = &tg_text_options},
    {.type = TG_OPTION_GROUP, .offset = offsetof(settings, table), .group = &tg_sibling_options},
};

/* Scripts read this line, so its nouns are plural whatever the counts. */
static void print_shape(const char *path, const tg_dataset_shape *shape)
{
    printf("%s: %s events, %s nodes, %s edge features", path, tg_count_text(shape->events).text,
           tg_count_text(shape->nodes).text, tg_count_text(shape->edge_dim).text);
    if (shape->node_dim) printf(", %s node features", tg_count_text(shape->node_dim).text);
    if (shape->train_end >= 0)
        printf("; splits of %s, %s and %s", tg_count_text(shape->train_end).text,
               tg_count_text(shape->val_end - shape->train_end).text,
               tg_count_text(shape->events - shape->val_end).text);
    putchar('\n');
}

static tg_status run(const void *given, tg_comm *comm)
{
    (void)comm;
    const settings *s = given;
    const tg_import_settings table = tg_with_inputs(s->table, s->inputs);
    tg_dataset_shape shape;
    tg_status status = tg_output_check(s->output, s->force);
    if (!status) status = tg_temp_file_remove_on_signal(s->output);
    if (!status) status = tg_import(&table, s->output, &shape);
    if (status) return status;
    if (table.fit_share > 0 && shape.train_end >= 0)
        tg_note("note: --fit-share does not apply: the input has a training split");
    else if (table.fit_share > 0 && !table.normalize && table.missing != TG_MISSING_MEAN)
        tg_note("note: --fit-share does not apply without --normalize or --missing mean");
    tg_warn_of_ending(s->output, "HDF5");
    print_shape(s->output, &shape);
    return TG_OK;
}

const tg_command tg_import_command = {.name = "import",
                                      .summary = "Make a data set of files of events",
                                      .options = options,
                                      .option_count = TG_COUNT(options),
                                      .settings_size = sizeof(settings),
                                      .run = run};
