#include "io/import/import.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "io/import/table.h"

const char *const tg_delimiter_names[] = {"auto", "tab", "semicolon", "pipe", "comma", "blanks", NULL};
const char *const tg_decimal_names[] = {"auto", "point", "comma", NULL};
const char *const tg_quotes_names[] = {"auto", "csv", "none", NULL};

static tg_status check_request(const tg_import_settings *settings, const char *path)
{
    struct stat input, output;
    const bool found =
        !(strcmp(settings->input, "-") ? stat(settings->input, &input) : fstat(STDIN_FILENO, &input));
    if (found && !stat(path, &output) && input.st_dev == output.st_dev && input.st_ino == output.st_ino)
        return tg_fail(TG_BAD_INPUT, "%s is the input; choose another name for the output", path);
    if (settings->bipartite && settings->no_bipartite)
        return tg_fail(TG_BAD_INPUT, "--bipartite and --no-bipartite contradict each other");
    return TG_OK;
}

/* DyGLib keeps the features of ml_NAME.csv in two arrays beside it. */
static void note_unread_siblings(const char *input)
{
    static const char *const endings[] = {".npy", "_node.npy"};
    const char *slash = strrchr(input, '/'), *name = slash ? slash + 1 : input,
               *ending = strstr(name, ".csv");
    if (!ending || strncmp(name, "ml_", strlen("ml_")) != 0) return;
    for (int i = 0; i < TG_COUNT(endings); i++) {
        tg_path sibling;
        if (!tg_path_format(&sibling, "%.*s%s", (int)(ending - input), input, endings[i]) &&
            !access(sibling.text, F_OK))
            tg_note("note: %s was not read, so its features are not in the data set", sibling.text);
    }
}

/* What it takes to read more rows of the same table in the same way. */
static tg_status record_layout(tg_dataset_writer *writer, const tg_layout *layout,
                               const tg_import_settings *settings)
{
    const tg_notation *notation = &layout->notation;
    tg_dataset_set_text(writer, "/import", "input", settings->input);
    tg_dataset_set_text(writer, "/import", "columns", layout->columns_text);
    tg_dataset_set_text(writer, "/import", "delimiter", tg_delimiter_names[layout->sample.delimiter]);
    tg_dataset_set_text(
        writer, "/import", "decimal",
        tg_decimal_names[notation->decimal_mark == ',' ? TG_DECIMAL_COMMA : TG_DECIMAL_POINT]);
    tg_dataset_set_text(writer, "/import", "time_format", notation->date_format ? notation->date_format : "");
    tg_dataset_set_text(writer, "/import", "quotes", tg_quotes_names[settings->quotes]);
    tg_dataset_set_integer(writer, "/import", "bipartite", layout->bipartite);
    tg_dataset_set_integer(writer, "/import", "no_comments", settings->no_comments);
    return layout->header ? tg_dataset_put_texts(writer, "/import/header", layout->width, layout->names)
                          : TG_OK;
}

tg_status tg_import(const tg_import_settings *settings, const char *path, tg_dataset_shape *shape)
{
    tg_rows rows = {0};
    tg_layout layout = {0};
    tg_staging staging = {0};
    tg_dataset_writer *writer = NULL;
    tg_status status = check_request(settings, path);
    if (!status) status = tg_rows_open(&rows, settings);
    if (!status) status = tg_layout_find(&layout, &rows, settings);
    if (!status) tg_layout_report(&layout);
    if (!status) status = tg_table_read(&rows, &layout, path, &staging);
    if (!status) status = tg_staging_shape(&staging, shape);
    if (!status) status = tg_dataset_create(&writer, path, shape);
    if (!status) status = tg_staging_write(&staging, shape, writer);
    if (!status) status = record_layout(writer, &layout, settings);
    status = tg_dataset_finish(writer, status);
    if (!status) note_unread_siblings(settings->input);
    tg_staging_destroy(&staging);
    tg_layout_destroy(&layout);
    tg_rows_close(&rows);
    return status;
}
