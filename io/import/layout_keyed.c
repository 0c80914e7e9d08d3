/* Where a table about nodes begins, and what its columns are. */
#include "io/import/layout.h"

static bool is_node(const tg_dictionary ids[2], const char *id)
{
    return tg_dictionary_find(&ids[0], id) >= 0 || tg_dictionary_find(&ids[1], id) >= 0;
}

static bool is_number(const char *text)
{
    double truth = 0;
    return tg_is_number(text) || tg_parse_truth(text, &truth);
}

static int find_id_name(const tg_text_row *row)
{
    for (int i = 0; i < row->count; i++)
        if (tg_columns_is_id(row->cells[i])) return i;
    return -1;
}

/* A row whose id is no node loses nothing as a header; it is one if it has a word, or no id. */
static bool is_header(const tg_text_row *row, int id, const tg_dictionary ids[2])
{
    if (id >= row->count) return false;
    const bool node = is_node(ids, row->cells[id]);
    if (find_id_name(row) >= 0) return !node;
    if (node || row->comment) return false;
    for (int i = 0; i < row->count; i++)
        if (i == id ? !*row->cells[i] : !is_number(row->cells[i]) && !tg_is_missing(row->cells[i]))
            return true;
    return false;
}

/* Titles are the rows above the first that is a node's, a header, or full. */
static void find_start(tg_table_layout *layout, const char *flag, const tg_dictionary ids[2])
{
    const tg_sample *sample = &layout->sample;
    const char *columns = layout->settings.columns;
    const bool picks = tg_columns_are_picks(columns);
    int id = 0, count = 0;
    if (columns && !picks && !tg_columns_of_nodes(columns, flag, NULL, layout->kinds, &count))
        id = tg_columns_find(layout->kinds, count, TG_COLUMN_ID);
    for (; layout->first < sample->count; layout->first++) {
        const tg_text_row *row = &sample->rows[layout->first];
        const bool full = row->count == sample->width && row->filled >= 2;
        if (full && (is_header(row, id, ids) || (picks && !row->comment))) {
            if (find_id_name(row) < 0 && layout->first + 1 < sample->count &&
                tg_columns_is_id(row[1].cells[0]) && !is_node(ids, row[1].cells[0]))
                continue; /* the upper of two rows of names */
            layout->header = row;
            layout->first++;
            break;
        }
        if (!row->comment && (full || (id < row->count && is_node(ids, row->cells[id])))) break;
    }
    while (layout->first < sample->count && sample->rows[layout->first].comment) layout->first++;
}

/* A majority decides, so that one bad cell is reported at its own line later. */
static bool holds_numbers(const tg_table_layout *layout, int column)
{
    int lead = 0;
    for (int i = layout->first; i < layout->sample.count; i++) {
        const tg_text_row *row = &layout->sample.rows[i];
        if (row->comment || column >= row->count || tg_is_missing(row->cells[column])) continue;
        lead += is_number(row->cells[column]) ? 1 : -1;
    }
    return lead >= 0;
}

/* Columns of numbers are features, but for pandas' index, and a label, which a model must not be shown. */
static void guess_kinds(const tg_table_layout *layout)
{
    const tg_text_row *header = layout->header;
    const int id = header ? (int)tg_max(0, find_id_name(header)) : 0;
    for (int i = 0; i < layout->width; i++) {
        const char *name = header && i < header->count ? header->cells[i] : "?";
        const bool unwanted = (!i && !*name) || tg_columns_usual_kind(name) == TG_COLUMN_LABEL;
        layout->kinds[i] = !unwanted && holds_numbers(layout, i) ? TG_COLUMN_FEATURE : TG_COLUMN_SKIP;
    }
    layout->kinds[id] = TG_COLUMN_ID;
}

static tg_status read_columns(tg_table_layout *layout, const char *flag)
{
    int count = layout->width;
    memset(layout->kinds, 0, (size_t)count * sizeof *layout->kinds);
    tg_status status =
        tg_columns_of_nodes(layout->settings.columns, flag, layout->header, layout->kinds, &count);
    if (!status && (count < layout->width || count > tg_max(layout->width, layout->sample.width)))
        status = tg_fail(TG_BAD_INPUT, "%s lists %d columns, but there are %d", flag, count, layout->width);
    layout->width = count;
    if (!status) return TG_OK;
    return tg_sample_refuse(&layout->sample, "A table about nodes has a column of ids, and others beside it");
}

tg_status tg_layout_find_keyed(tg_table_layout *layout, tg_rows *rows, const tg_import_settings *given,
                               const tg_precedent *like, const char *flag, const tg_dictionary ids[2])
{
    tg_status status = tg_layout_start(layout, rows, given, like, 2);
    if (status) return status;
    find_start(layout, flag, ids);
    if (layout->first == layout->sample.count || layout->sample.width < 2) {
        while (layout->sample.broken && !status) status = tg_rows_next(rows);
        if (status) return status;
        tg_message_set("there are no rows of an id and its values");
        return tg_sample_refuse(&layout->sample, "An array must be named .npy or .pt");
    }
    layout->width = tg_layout_find_width(layout);
    if (layout->follows)
        status = tg_layout_follow(layout);
    else if (layout->settings.columns)
        status = read_columns(layout, flag);
    else
        guess_kinds(layout);
    return status ? status : tg_layout_finish(layout);
}
