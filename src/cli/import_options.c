#include "cli/import_options.h"

static const tg_option preparing_options[] = {
    {"bipartite", NULL, TG_OPTION_SWITCH, offsetof(tg_import_settings, bipartite),
     .help = "keep a source and a destination with the same id apart"},
    {"no-bipartite", NULL, TG_OPTION_SWITCH, offsetof(tg_import_settings, no_bipartite),
     .help = "make them one node, even under names such as user and item"},
    {"missing", NULL, TG_OPTION_CHOICE, offsetof(tg_import_settings, missing), "refuse",
     "what fills empty feature cells, and nodes without features; the mean is the training rows'",
     .choices = tg_missing_names},
    {"normalize", NULL, TG_OPTION_SWITCH, offsetof(tg_import_settings, normalize),
     .help = "scale each feature to mean 0 and variance 1 over the training rows"},
};

static const tg_option text_options[] = {
    {"columns", "LIST", TG_OPTION_TEXT, offsetof(tg_import_settings, columns),
     .help = "what each column is, in order: src, dst, time, clock (a date's time of day), label, feature, "
             "category, split or skip, with "
             "feature:8 for eight in a row; or by name: src=buyer,dst=item,time=when,feature=price+qty"},
    {"time-format", "FORMAT", TG_OPTION_TEXT, offsetof(tg_import_settings, time_format),
     .help = "the form of dates, as for strptime: %d/%m/%Y"},
    {"delimiter", NULL, TG_OPTION_CHOICE, offsetof(tg_import_settings, delimiter), "auto",
     "what separates the columns", .choices = tg_delimiter_names},
    {"decimal", NULL, TG_OPTION_CHOICE, offsetof(tg_import_settings, decimal), "auto", "the decimal mark",
     .choices = tg_decimal_names},
    {"quotes", NULL, TG_OPTION_CHOICE, offsetof(tg_import_settings, quotes), "auto",
     "whether double quotes enclose cells; backslash is for Spark's \\\" in them; auto is csv unless a cell "
     "shows otherwise",
     .choices = tg_quotes_names},
    {"no-comments", NULL, TG_OPTION_SWITCH, offsetof(tg_import_settings, no_comments),
     .help = "read lines that begin with # or % as rows"},
    {"skip-bad-rows", NULL, TG_OPTION_SWITCH, offsetof(tg_import_settings, skip_bad_rows),
     .help = "count rows with a bad cell or the wrong width, and go on without them"},
};

static const tg_option sibling_options[] = {
    {"edge-features", "ARRAY", TG_OPTION_TEXT, offsetof(tg_import_settings, edge_features),
     .help = "a .npy or .pt file with a row for each row of the input"},
    {"node-features", "FILE", TG_OPTION_TEXT, offsetof(tg_import_settings, node_features[TG_OF_NODES]),
     .help = "a table with a node's id in each row, or a .npy or .pt file whose rows the ids number"},
    {"node-columns", "LIST", TG_OPTION_TEXT, offsetof(tg_import_settings, node_columns[TG_OF_NODES]),
     .help = "that table's columns, as for --columns: id, feature, category or skip"},
    {"src-features", "FILE", TG_OPTION_TEXT, offsetof(tg_import_settings, node_features[TG_OF_SOURCES]),
     .help = "node features of a bipartite stream's sources"},
    {"src-columns", "LIST", TG_OPTION_TEXT, offsetof(tg_import_settings, node_columns[TG_OF_SOURCES]),
     .help = "their table's columns"},
    {"dst-features", "FILE", TG_OPTION_TEXT, offsetof(tg_import_settings, node_features[TG_OF_DESTINATIONS]),
     .help = "node features of its destinations"},
    {"dst-columns", "LIST", TG_OPTION_TEXT, offsetof(tg_import_settings, node_columns[TG_OF_DESTINATIONS]),
     .help = "their table's columns"},
    {"labels", "FILE", TG_OPTION_TEXT, offsetof(tg_import_settings, labels),
     .help = "a table with the columns node, time and label, for that source's events at that time"},
    {"no-siblings", NULL, TG_OPTION_SWITCH, offsetof(tg_import_settings, no_siblings),
     .help = "leave out the features and labels that TGL's and DyGLib's layouts keep beside the events"},
};

const tg_option_group tg_preparing_options = {NULL, preparing_options, TG_COUNT(preparing_options)};
const tg_option_group tg_text_options = {"Text", text_options, TG_COUNT(text_options)};
const tg_option_group tg_sibling_options = {"Further files", sibling_options, TG_COUNT(sibling_options)};
