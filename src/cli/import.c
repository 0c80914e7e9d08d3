/* tgpipe import */
#include "cli/command.h"

#include "base/files.h"
#include "io/import/import.h"

typedef struct {
    tg_import_settings table;
    const char *output;
    bool force;
} settings;

static const tg_option options[] = {
    {NULL, "INPUT", TG_OPTION_TEXT, offsetof(settings, table.input),
     .help = "delimited text with an event a row, compressed or not; - for standard input"},
    {"output", "DATA.h5", TG_OPTION_TEXT, offsetof(settings, output), .help = "the data set to write",
     .letter = 'o', .required = true},
    {"columns", "LIST", TG_OPTION_TEXT, offsetof(settings, table.columns),
     .help = "what each column is, in order: src, dst, time, label, feature, category or skip, with "
             "feature:8 for "
             "eight in a row; or by name: src=buyer,dst=item,time=when,feature=price+qty"},
    {"bipartite", NULL, TG_OPTION_SWITCH, offsetof(settings, table.bipartite),
     .help = "keep a source and a destination with the same id apart"},
    {"no-bipartite", NULL, TG_OPTION_SWITCH, offsetof(settings, table.no_bipartite),
     .help = "make them one node, even under names such as user and item"},
    {"time-format", "FORMAT", TG_OPTION_TEXT, offsetof(settings, table.time_format),
     .help = "the form of dates, as for strptime: %d/%m/%Y"},
    {"delimiter", NULL, TG_OPTION_CHOICE, offsetof(settings, table.delimiter), "auto",
     "what separates the columns", .choices = tg_delimiter_names},
    {"decimal", NULL, TG_OPTION_CHOICE, offsetof(settings, table.decimal), "auto", "the decimal mark",
     .choices = tg_decimal_names},
    {"quotes", NULL, TG_OPTION_CHOICE, offsetof(settings, table.quotes), "auto",
     "whether double quotes enclose cells; auto is csv, but refuses a cell that seems to swallow rows",
     .choices = tg_quotes_names},
    {"no-comments", NULL, TG_OPTION_SWITCH, offsetof(settings, table.no_comments),
     .help = "read lines that begin with # or % as rows"},
    {"force", NULL, TG_OPTION_SWITCH, offsetof(settings, force), .help = "replace the output if it exists"},
};

static tg_status run(const void *given, tg_comm *comm)
{
    (void)comm;
    const settings *s = given;
    tg_dataset_shape shape;
    tg_status status = tg_output_check(s->output, s->force);
    if (!status) status = tg_draft_remove_on_signal(s->output);
    if (!status) status = tg_import(&s->table, s->output, &shape);
    if (!status)
        printf("%s: %s events, %s nodes, %s edge features\n", s->output, tg_count_text(shape.events).text,
               tg_count_text(shape.nodes).text, tg_count_text(shape.edge_dim).text);
    return status;
}

const tg_command tg_import_command = {.name = "import",
                                      .summary = "Make a data set of a text file of events",
                                      .options = options,
                                      .option_count = TG_COUNT(options),
                                      .settings_size = sizeof(settings),
                                      .run = run};
