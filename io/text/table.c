#include "io/text/table.h"

#include <inttypes.h>
#include <strings.h>

enum { LONGEST_TIME = 128, BAD_ROWS_SHOWN = 5 };

typedef struct {
    const tg_table_layout *layout;
    tg_fields *fields;
    tg_table_entry_sink sink;
    void *context;
    tg_table_entry entry;
    int64_t skipped;
} reader;

static tg_status read_row(reader *r)
{
    tg_table_entry *entry = &r->entry;
    tg_status status = tg_table_entry_read(entry, r->layout, r->fields);
    if (status == TG_BAD_INPUT && r->layout->settings.skip_bad_rows && !entry->overflowed) {
        if (++r->skipped <= BAD_ROWS_SHOWN) tg_note("  skipped: %s", tg_message());
        status = TG_OK;
    } else if (!status) {
        status = r->sink(r->context, entry);
        if (status)
            tg_message_set("%s, line %" PRId64 ": %s", r->layout->sample.name, entry->row->line,
                           tg_message());
    }
    entry->number++;
    return status;
}

/* Whether the line at `text` has the table's width and a valid time. `quotes` may enclose delimiters. */
static bool looks_like_row(const tg_table_layout *layout, const tg_rows *rows, const char *text, bool quotes)
{
    const int time = tg_columns_find(layout->kinds, layout->width, TG_COLUMN_TIME);
    const char *end = text + strcspn(text, "\r\n");
    char cell[LONGEST_TIME] = "";
    int count = 0;
    for (; text <= end; text += 1 + (*text == ':'), count++) {
        text += strspn(text, rows->delimiter == '\t' ? " " : " \t");
        if (text == end && rows->delimiter == ' ') break;
        const char *start = text;
        for (bool inside = false; text < end && (inside || !tg_rows_ends_cell(rows, text)); text++)
            if (quotes && *start == '"' && *text == '"') inside = !inside;
        if (count != time) continue;
        start += start < text && *start == '"';
        int length = (int)(text - start);
        while (length && strchr(" \t\"", start[length - 1])) length--;
        snprintf(cell, sizeof cell, "%.*s", length, start);
    }
    tg_moment moment;
    return count >= layout->width && count <= tg_max(layout->width, layout->sample.width) &&
           (tg_parse_moment(cell, layout->notation, &moment) || (layout->has_clock && tg_is_date(cell)));
}

/* A hashtag or Excel's #N/A may begin a row. A comment's mark is followed by a blank, or by no row. */
static tg_status check_comment(const tg_table_layout *layout, const tg_rows *rows)
{
    const tg_text_row *row = &rows->row;
    const char *mark = row->raw + strspn(row->raw, " \t"), *rest = mark + strspn(mark, "#%");
    const bool excel = !strncasecmp(mark, "#N/A", strlen("#N/A")) && row->count >= layout->width;
    if (!excel && (*rest == ' ' || *rest == '\t' ||
                   !looks_like_row(layout, rows, mark, rows->quotes != TG_QUOTES_NONE)))
        return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "%s, line %" PRId64 ": it begins with %c like a comment, but looks like a row; add "
                   "{no-comments} to read it, or put a blank after the %c to skip it",
                   layout->sample.name, row->line, *mark, *mark);
}

/* For a row of several lines. If its first line and another are rows by themselves, a stray quote joined
 * them. Above the events, the other alone shows that. */
static tg_status check_quotes(const tg_table_layout *layout, const tg_rows *rows, bool event)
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
                           ", which looks like a row, into a cell; add {quotes} none if quotes are ordinary "
                           "text here, or {quotes} csv if the cell is meant",
                           layout->sample.name, row->line, line);
    }
    return TG_OK;
}

static tg_status read_rows(reader *r, tg_rows *rows)
{
    const tg_table_layout *layout = r->layout;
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
            status = read_row(r);
        }
        if (!status) status = tg_rows_next(rows);
    }
    if (!status && comments)
        tg_note("  comment lines skipped: %s, the last on line %" PRId64
                " ({no-comments} reads them as rows)",
                tg_count_text(comments).text, last_comment);
    if (!status && long_rows)
        tg_note("  rows with a quoted cell that spans lines: %s, the last from line %" PRId64,
                tg_count_text(long_rows).text, last_long_row);
    return status;
}

tg_status tg_table_read(tg_rows *rows, const tg_table_layout *layout, tg_fields *fields,
                        tg_table_entry_sink sink, void *context, int64_t *count)
{
    tg_arena arena = {0};
    reader r = {
        .layout = layout, .fields = fields, .sink = sink, .context = context, .entry.row = &rows->row};
    r.entry.values = tg_arena_take(&arena, fields->count, sizeof(float));
    tg_status status = tg_arena_status(&arena, "a row");
    if (!status) status = read_rows(&r, rows);
    *count = r.entry.number;
    if (!status && r.skipped && r.skipped == *count)
        status = tg_fail(TG_BAD_INPUT, "every row is bad, the last in this way: %s", tg_message());
    if (!status && r.skipped)
        tg_note("  bad rows skipped: %s of %s", tg_count_text(r.skipped).text, tg_count_text(*count).text);
    tg_arena_release(&arena);
    return status;
}
