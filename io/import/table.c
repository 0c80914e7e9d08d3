#include "io/import/table.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

enum { LONGEST_TIME = 128 };

typedef struct {
    const tg_layout *layout;
    tg_staging *staging;
    const char *source, *destination; /* these and the rest are of the row in hand */
    tg_moment moment;
    float *values;
} reader;

/* Says why `text`, which was to be a number, isn't one. */
static tg_status refuse_number(const reader *r, const char *text, const char *advice)
{
    const bool commas = r->layout->notation.decimal_mark == ',';
    double value = 0;
    if (tg_is_missing(text)) return tg_fail(TG_BAD_INPUT, "the value is missing ('%s')", text);
    if (tg_parse_real(text, commas ? '.' : ',', &value))
        return tg_fail(TG_BAD_INPUT,
                       "'%.60s' has a %s, but numbers are being read with a decimal %s (see --decimal)", text,
                       commas ? "point" : "comma", commas ? "comma" : "point");
    return tg_fail(TG_BAD_INPUT, "'%.60s' is not a number; %s", text, advice);
}

static tg_status read_time(reader *r, const char *text)
{
    const tg_notation notation = r->layout->notation;
    if (tg_parse_moment(text, notation, &r->moment)) return TG_OK;
    double value = 0;
    if (notation.date_format && !tg_is_missing(text))
        return tg_fail(
            TG_BAD_INPUT, "'%.60s' is not a date of the form %s (see --time-format)%s", text,
            notation.date_format,
            strstr(notation.date_format, "%Z")
                ? "; %Z reads only UTC, GMT and Z, so write other zones as offsets such as -05:00, for %z"
                : "");
    if (tg_parse_real(text, notation.decimal_mark, &value))
        return tg_fail(TG_BAD_INPUT, "'%.60s' is too large for a time, which is a 64-bit integer", text);
    return refuse_number(r, text, "if the times are dates, give their form with --time-format");
}

static tg_status read_value(const reader *r, const char *text, float *value)
{
    static const char *const truths[] = {"true", "yes", "t", NULL}, *const falsehoods[] = {"false", "no", "f",
                                                                                           NULL};
    double number = 0;
    if (!tg_parse_real(text, r->layout->notation.decimal_mark, &number)) {
        if (tg_is_one_of(text, truths))
            number = 1;
        else if (!tg_is_one_of(text, falsehoods))
            return refuse_number(r, text, "--columns can make a column of words a category, or skip it");
    }
    *value = (float)number;
    return isfinite(*value) ? TG_OK : tg_fail(TG_BAD_INPUT, "'%.60s' is too large for float32", text);
}

static tg_status read_label(const reader *r, const char *text)
{
    float *label = &r->values[r->staging->field_count];
    *label = NAN;
    return tg_is_missing(text) ? TG_OK : read_value(r, text, label);
}

static tg_status check_length(const char *text)
{
    if (strlen(text) <= TG_MAX_ID_BYTES) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "'%.30s...' is longer than %s bytes", text,
                   tg_count_text(TG_MAX_ID_BYTES).text);
}

static tg_status read_id(const char *text, const char **id)
{
    *id = text;
    return *text ? check_length(text) : tg_fail(TG_BAD_INPUT, "the id is missing");
}

static tg_status read_category(const reader *r, const char *text, int field)
{
    int32_t code = 0;
    tg_status status = check_length(text);
    if (!status) status = tg_dictionary_add(&r->staging->fields[field].texts, text, &code);
    r->values[field] = (float)code;
    if (status || code < TG_MAX_CATEGORIES) return status;
    return tg_fail(TG_BAD_INPUT, "a category may have %s values, and '%.60s' is one more",
                   tg_count_text(TG_MAX_CATEGORIES).text, text);
}

/* `*field` counts the row's features and categories. */
static tg_status read_cell(reader *r, tg_column_kind kind, const char *text, int *field)
{
    switch (kind) {
    case TG_COLUMN_SOURCE: return read_id(text, &r->source);
    case TG_COLUMN_DESTINATION: return read_id(text, &r->destination);
    case TG_COLUMN_TIME: return read_time(r, text);
    case TG_COLUMN_LABEL: return read_label(r, text);
    case TG_COLUMN_FEATURE: return read_value(r, text, &r->values[(*field)++]);
    case TG_COLUMN_CATEGORY: return read_category(r, text, (*field)++);
    default: return TG_OK;
    }
}

/* Begins the message that was just set with a cell's place. */
static tg_status refuse(const tg_layout *layout, const tg_text_row *row, int column, tg_status status)
{
    const tg_text_row *header = layout->header;
    const char *name = "";
    if (column < layout->width) name = tg_column_kind_names[layout->kinds[column]];
    if (header && column < header->count && *header->cells[column]) name = header->cells[column];
    return tg_fail(status, "%s, line %" PRId64 ", column %d%s%.60s%s: %s", layout->sample.name, row->line,
                   column + 1, *name ? " (" : "", name, *name ? ")" : "", tg_message());
}

static tg_status read_row(reader *r, const tg_text_row *row)
{
    const tg_layout *layout = r->layout;
    int extent = row->count; /* without empty cells beyond the table */
    while (extent > layout->width && !*row->cells[extent - 1]) extent--;
    if (extent != layout->width)
        return refuse(
            layout, row, (int)tg_min(extent, layout->width),
            tg_fail(TG_BAD_INPUT, "the table has %d columns, but this row has %d", layout->width, extent));
    for (int column = 0, field = 0; column < layout->width; column++) {
        const tg_status status = read_cell(r, layout->kinds[column], row->cells[column], &field);
        if (status) return refuse(layout, row, column, status);
    }
    const tg_status status = tg_staging_add(r->staging, r->source, r->destination, r->moment, r->values);
    return status ? tg_fail(status, "%s, line %" PRId64 ": %s", layout->sample.name, row->line, tg_message())
                  : TG_OK;
}

/* Whether the line at `text` has the table's width and a valid time. With `quotes`, they may hold delimiters.
 */
static bool looks_like_row(const tg_layout *layout, const tg_rows *rows, const char *text, bool quotes)
{
    const int time = tg_columns_find(layout->kinds, layout->width, TG_COLUMN_TIME);
    const char *end = text + strcspn(text, "\r\n");
    char cell[LONGEST_TIME] = "";
    int count = 0;
    for (; text <= end; text++, count++) {
        text += strspn(text, rows->delimiter == '\t' ? " " : " \t");
        if (text == end && rows->delimiter == ' ') break;
        const char *start = text;
        for (bool inside = false; text < end && (inside || !rows->stops[(unsigned char)*text]); text++)
            if (quotes && *start == '"' && *text == '"') inside = !inside;
        if (count != time) continue;
        start += start < text && *start == '"';
        int length = (int)(text - start);
        while (length && strchr(" \t\"", start[length - 1])) length--;
        snprintf(cell, sizeof cell, "%.*s", length, start);
    }
    tg_moment moment;
    return count >= layout->width && count <= tg_max(layout->width, layout->sample.width) &&
           tg_parse_moment(cell, layout->notation, &moment);
}

/* A hashtag or Excel's #N/A may begin a row. A comment's mark is followed by a blank, or by no row. */
static tg_status check_comment(const tg_layout *layout, const tg_rows *rows)
{
    const tg_text_row *row = &rows->row;
    const char *mark = row->raw + strspn(row->raw, " \t"), *rest = mark + strspn(mark, "#%");
    const bool excel = !strncasecmp(mark, "#N/A", strlen("#N/A")) && row->count >= layout->width;
    if (!excel && (*rest == ' ' || *rest == '\t' || !looks_like_row(layout, rows, mark, rows->quotes)))
        return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "%s, line %" PRId64 ": it begins with %c like a comment, but looks like a row; add "
                   "--no-comments to read it, or put a blank after the %c to skip it",
                   layout->sample.name, row->line, *mark, *mark);
}

/* For a row of several lines. If its first line and another are rows by themselves, a stray quote joined
 * them. Above the events, the other alone shows that. */
static tg_status check_quotes(const tg_layout *layout, const tg_rows *rows, bool event)
{
    const tg_text_row *row = &rows->row;
    if (layout->sample.settings->quotes != TG_QUOTES_AUTO) return TG_OK;
    if (event && !looks_like_row(layout, rows, row->raw, false)) return TG_OK;
    const char *text = row->raw;
    for (int64_t line = row->line + 1; line < rows->next_line; line++) {
        text += strcspn(text, "\r\n");
        text += 1 + (text[0] == '\r' && text[1] == '\n');
        if (looks_like_row(layout, rows, text, false))
            return tg_fail(TG_BAD_INPUT,
                           "%s, line %" PRId64 ": a quote takes line %" PRId64
                           ", which looks like a row, into a cell; add --quotes none if quotes are ordinary "
                           "text here, or --quotes csv if the cell is meant",
                           layout->sample.name, row->line, line);
    }
    return TG_OK;
}

static tg_status read_rows(reader *r, tg_rows *rows)
{
    const tg_layout *layout = r->layout;
    const tg_text_row *row = &rows->row;
    const int64_t first_line = layout->sample.rows[layout->first].line,
                  header_line = layout->header ? layout->header->line : 0;
    int64_t comments = 0, last_comment = 0, long_rows = 0, last_long_row = 0;
    tg_status status = tg_rows_next(rows);
    while (!status && row->count) {
        if (rows->next_line > row->line + 1) {
            long_rows++;
            last_long_row = row->line;
            status = check_quotes(layout, rows, row->line >= first_line);
            if (status) return status;
        }
        if (row->comment && row->line != header_line) {
            if (row->line > header_line) status = check_comment(layout, rows);
            comments++;
            last_comment = row->line;
        } else if (row->filled && row->line >= first_line) {
            status = read_row(r, row);
        }
        if (!status) status = tg_rows_next(rows);
    }
    if (!status && comments)
        tg_note("  comment lines skipped: %s, the last on line %" PRId64
                " (--no-comments reads them as rows)",
                tg_count_text(comments).text, last_comment);
    if (!status && long_rows)
        tg_note("  rows with a quoted cell that spans lines: %s, the last from line %" PRId64,
                tg_count_text(long_rows).text, last_long_row);
    return status;
}

static bool is_field(tg_column_kind kind)
{
    return kind == TG_COLUMN_FEATURE || kind == TG_COLUMN_CATEGORY;
}

static tg_status start_staging(const tg_layout *layout, const char *output, tg_staging *staging)
{
    *staging =
        (tg_staging){.bipartite = layout->bipartite,
                     .has_labels = tg_columns_find(layout->kinds, layout->width, TG_COLUMN_LABEL) >= 0};
    for (int i = 0; i < layout->width; i++) staging->field_count += is_field(layout->kinds[i]);
    const tg_status status = tg_staging_start(staging, output);
    for (int i = 0, field = 0; !status && i < layout->width; i++)
        if (is_field(layout->kinds[i]))
            staging->fields[field++] =
                (tg_staged_field){layout->names[i], .category = layout->kinds[i] == TG_COLUMN_CATEGORY};
    return status;
}

/* pandas writes 5.0 for 5 throughout a column that has had a gap. */
static bool has_twin(const tg_dictionary *ids, const char *id)
{
    const char *point = strrchr(id, '.');
    if (!point || strcmp(point, ".0") != 0) return false;
    char twin[TG_MAX_ID_BYTES];
    snprintf(twin, sizeof twin, "%.*s", (int)(point - id), id);
    return tg_dictionary_find(ids, twin) >= 0;
}

static void note_doubtful_ids(const tg_dictionary *ids)
{
    const char *twin = NULL, *gap = NULL, *rounded = NULL;
    for (int32_t code = 0; code < ids->count; code++) {
        const char *id = tg_dictionary_text(ids, code);
        if (has_twin(ids, id)) twin = id;
        if (tg_is_missing(id)) gap = id;
        if (strchr(id, '+') && strpbrk(id, "eE") && tg_is_number(id)) rounded = id;
    }
    if (twin)
        tg_note("note: ids are text, so '%.*s' and '%s' are two nodes", (int)strlen(twin) - 2, twin, twin);
    if (gap) tg_note("note: ids are text, so '%s' is a node like any other", gap);
    if (rounded)
        tg_note("note: ids are text, and '%s' looks like a number that was rewritten, which may have joined "
                "or split nodes",
                rounded);
}

static bool spells_day(int64_t number)
{
    const int64_t year = number / 10000, month = number / 100 % 100, day = number % 100;
    return year >= 1900 && year < 2100 && month >= 1 && month <= 12 && day >= 1 && day <= 31;
}

/* As numbers, 20231231 and 20240101 are 8,870 apart. */
static void note_doubtful_times(const tg_layout *layout, const tg_staging *staging)
{
    static const struct {
        const char *format;
        int64_t scale;
    } forms[] = {{"%Y%m%d", 1}, {"%Y%m%d%H%M%S", 1000000}};
    if (layout->notation.date_format || staging->real_times || !staging->count) return;
    for (int i = 0; i < TG_COUNT(forms); i++) {
        int64_t days = 0;
        while (days < staging->count && spells_day(staging->events[days].stamp.integer / forms[i].scale))
            days++;
        if (days == staging->count)
            tg_note("note: times such as %" PRId64
                    " are read as numbers; if they are dates, add --time-format %s",
                    staging->events[0].stamp.integer, forms[i].format);
    }
}

tg_status tg_table_read(tg_rows *rows, const tg_layout *layout, const char *output, tg_staging *staging)
{
    tg_arena arena = {0};
    reader r = {
        .layout = layout, .staging = staging, .values = tg_arena_take(&arena, layout->width, sizeof(float))};
    tg_status status = tg_arena_status(&arena, "a row");
    if (!status) status = start_staging(layout, output, staging);
    if (!status) status = read_rows(&r, rows);
    if (!status && staging->unsorted) tg_note("  the rows are not in time order, and will be sorted");
    for (int i = 0; !status && i < TG_COUNT(staging->ids); i++) note_doubtful_ids(&staging->ids[i]);
    if (!status) note_doubtful_times(layout, staging);
    tg_arena_release(&arena);
    return status;
}
