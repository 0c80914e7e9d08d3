/* Where a table about nodes begins, and what its columns are. */
#include "io/text/layout.h"

#include <stdio.h>

enum { LONGEST_ADVICE = 128 };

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

/* How many of a column's cells from `first` on are nodes, or none if one of those comes twice. */
static int count_nodes(const tg_sample *sample, int first, int column, const tg_dictionary ids[2])
{
    tg_dictionary met = {0};
    int count = 0;
    for (int i = first; i < sample->count && count == met.count; i++) {
        const tg_text_row *row = &sample->rows[i];
        if (row->comment || column >= row->count || !is_node(ids, row->cells[column])) continue;
        int32_t code = 0;
        tg_dictionary_add(&met, row->cells[column], &code);
        count++;
    }
    if (count != met.count) count = 0;
    tg_dictionary_destroy(&met);
    return count;
}

/* Whether the row at `first` is a header that lacks only a name for R's names of rows. If it names the ids,
 * they must be where that puts them. Otherwise it must not be a title. */
static bool heads_row_names(const tg_table_layout *layout, const tg_dictionary ids[2])
{
    const tg_sample *sample = &layout->sample;
    const tg_text_row *row = &sample->rows[layout->first], *next = row + 1;
    const int below = layout->first + 1, id = find_id_name(row);
    if (below == sample->count || row->comment || row->count != sample->width - 1 ||
        row->filled < row->count || is_node(ids, row->cells[0]) || tg_columns_end_in_list(row) ||
        tg_layout_column_is_empty(layout, row->count))
        return false;
    for (int i = 0; i < row->count; i++)
        if (tg_is_number(row->cells[i])) return false;
    if (id >= 0) return 2 * count_nodes(sample, below, id + 1, ids) > count_nodes(sample, below, 0, ids);
    const bool split = row->count > 1 && sample->delimiter != TG_BLANKS;
    return tg_columns_begin_with_index(next, sample->count - below) ||
           ((split || (*row->raw == '"' && *next->raw == '"')) && !is_header(next, 0, ids));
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
        if (full ? is_header(row, id, ids) || (picks && !row->comment) : heads_row_names(layout, ids)) {
            if (full && find_id_name(row) < 0 && layout->first + 1 < sample->count &&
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

/* A majority decides, so that one bad cell is reported at its own line later. F beside M, or NO beside SE, is
 * a word: truths count as numbers beside words only if some are true and some false. */
static bool holds_numbers(const tg_table_layout *layout, int column)
{
    int numbers = 0, words = 0, truths[2] = {0};
    for (int i = layout->first; i < layout->sample.count; i++) {
        const tg_text_row *row = &layout->sample.rows[i];
        if (row->comment || column >= row->count || tg_is_missing(row->cells[column])) continue;
        double truth = 0;
        if (tg_parse_truth(row->cells[column], &truth))
            truths[truth > 0]++;
        else if (tg_is_number(row->cells[column]))
            numbers++;
        else
            words++;
    }
    const int all = truths[0] + truths[1];
    return !words || (truths[0] && truths[1] ? numbers + all >= words : numbers >= words + all);
}

/* As R and pandas write it, and as they name it once it has been read back. */
static bool is_index(const tg_table_layout *layout, int column)
{
    if (!layout->header || column >= layout->header->count) return false;
    const char *name = layout->header->cells[column];
    static const char *const firsts[] = {"", "index", "...1", NULL};
    return (!column && tg_is_one_of(name, firsts)) || !strncmp(name, "Unnamed: 0", strlen("Unnamed: 0"));
}

static bool repeats_first_column(const tg_table_layout *layout, int column)
{
    for (int i = layout->first; i < layout->sample.count; i++) {
        const tg_text_row *row = &layout->sample.rows[i];
        if (column < row->count && strcmp(row->cells[0], row->cells[column]) != 0) return false;
    }
    return true;
}

/* An index may be the ids or only count the rows, so it is not taken if another column would do as well. */
static tg_status check_index(const tg_table_layout *layout, const char *flag, const tg_dictionary ids[2])
{
    if (layout->kinds[0] != TG_COLUMN_ID || !is_index(layout, 0)) return TG_OK;
    const int in_index = count_nodes(&layout->sample, layout->first, 0, ids);
    for (int i = 1; i < tg_min(layout->width, layout->header->count); i++) {
        const int found = count_nodes(&layout->sample, layout->first, i, ids);
        if (!found || found < in_index || repeats_first_column(layout, i)) continue;
        char advice[LONGEST_ADVICE];
        tg_message_set("the ids may be in column 1, which seems to be an index, or in column %d (%.60s)",
                       i + 1, layout->header->cells[i]);
        snprintf(advice, sizeof advice, "Say what each column is (id, feature, category or skip) with %s",
                 flag);
        return tg_sample_refuse(&layout->sample, advice);
    }
    return TG_OK;
}

/* Columns of numbers are features, but for pandas' index, and a label, which a model must not be shown. */
static tg_status guess_kinds(const tg_table_layout *layout, const char *flag, const tg_dictionary ids[2])
{
    const tg_text_row *header = layout->header;
    const int id = header ? (int)tg_max(0, find_id_name(header)) : 0;
    for (int i = 0; i < layout->width; i++) {
        const char *name = header && i < header->count ? header->cells[i] : "?";
        const bool unwanted = is_index(layout, i) || tg_columns_usual_kind(name) == TG_COLUMN_LABEL;
        layout->kinds[i] = !unwanted && holds_numbers(layout, i) ? TG_COLUMN_FEATURE : TG_COLUMN_SKIP;
    }
    layout->kinds[id] = TG_COLUMN_ID;
    return check_index(layout, flag, ids);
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
        layout->empty = layout->header || !layout->sample.count;
        tg_message_set("there are no rows of an id and its values");
        return tg_sample_refuse(&layout->sample,
                                layout->empty ? "Each row needs both" : "An array must be named .npy or .pt");
    }
    if (layout->header && layout->header->count < layout->sample.width)
        status = tg_layout_add_row_names(layout);
    if (status) return status;
    layout->flag = flag;
    layout->width = tg_layout_find_width(layout);
    if (layout->follows)
        status = tg_layout_follow(layout);
    else if (layout->settings.columns)
        status = read_columns(layout, flag);
    else
        status = guess_kinds(layout, flag, ids);
    return status ? status : tg_layout_finish(layout);
}
