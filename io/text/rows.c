#include "io/text/rows.h"

#include <assert.h>
#include <inttypes.h>

/* Until the input ends, the window holds more than the longest row beyond `next`. So a row is split with no
 * test for the window's end but the NUL there. */
enum { WINDOW_BYTES = 3 * TG_MAX_ROW_BYTES, MARGIN = TG_MAX_ROW_BYTES + 2 };

static tg_status refuse(const tg_rows *rows, int64_t line, tg_status status)
{
    return tg_fail(status, "%s, line %" PRId64 ": %s", tg_input_name(rows->input), line, tg_message());
}

static int64_t count_lines(const char *text, const char *end)
{
    int64_t lines = 0;
    for (; text < end; text++) lines += *text == '\n' || (*text == '\r' && text[1] != '\n');
    return lines;
}

static tg_status refill(tg_rows *rows)
{
    size_t used = (size_t)(rows->end - rows->next);
    rows->next = memmove(rows->window, rows->next, used);
    tg_status status = TG_OK;
    while (!status && !rows->ended && WINDOW_BYTES - used >= TG_LONGEST_CHARACTER) {
        size_t count = 0;
        status = rows->json ? tg_json_lines_read(rows->json, rows->window + used, WINDOW_BYTES - used, &count)
                            : tg_input_read(rows->input, rows->window + used, WINDOW_BYTES - used, &count);
        used += count;
        rows->ended = !count;
    }
    rows->end = rows->window + used;
    *rows->end = '\0';
    return status ? refuse(rows, rows->next_line + count_lines(rows->next, rows->end), status) : TG_OK;
}

/* The header that it gains is line 0. */
static tg_status convert_json(tg_rows *rows)
{
    const tg_status status =
        tg_json_lines_open(&rows->json, rows->input, rows->window, (size_t)(rows->end - rows->window));
    rows->next = rows->end = rows->window;
    rows->ended = false;
    rows->next_line = 0;
    return status ? status : refill(rows);
}

tg_status tg_rows_open(tg_rows *rows, const tg_import_settings *settings)
{
    *rows =
        (tg_rows){.comments = !settings->no_comments, .quotes = (tg_quotes)settings->quotes, .next_line = 1};

    rows->next = rows->end = rows->window = tg_arena_take(&rows->arena, WINDOW_BYTES + 1, 1);
    rows->cell_text = tg_arena_take(&rows->arena, WINDOW_BYTES + 1, 1);
    rows->row.cells = tg_arena_take(&rows->arena, TG_MAX_COLUMNS, sizeof *rows->row.cells);
    tg_status status = tg_arena_status(&rows->arena, "reading text");
    if (!status)
        status = settings->source ? tg_input_open_source(&rows->input, settings->source, settings->input)
                                  : tg_input_open(&rows->input, settings->input, settings->encoding);
    if (!status) status = refill(rows);
    if (!status && !settings->source && tg_json_lines_begin(rows->window)) status = convert_json(rows);
    rows->is_converted = settings->source || rows->json;
    if (rows->is_converted) rows->comments = false, rows->quotes = TG_QUOTES_CSV;
    return status;
}

void tg_rows_close(tg_rows *rows)
{
    tg_json_lines_close(rows->json);
    tg_input_close(rows->input);
    tg_arena_release(&rows->arena);
}

void tg_rows_restart(tg_rows *rows, tg_delimiter delimiter)
{
    static const char characters[] = {[TG_TAB] = '\t',  [TG_SEMICOLON] = ';', [TG_PIPE] = '|',
                                      [TG_COMMA] = ',', [TG_BLANKS] = ' ',    [TG_COLONS] = ':'};
    assert(delimiter != TG_DELIMITER_AUTO);
    rows->delimiter = characters[delimiter];
    memset(rows->stops, 0, sizeof rows->stops);
    rows->stops['\t'] = delimiter == TG_BLANKS;
    rows->stops['\0'] = rows->stops['\n'] = rows->stops['\r'] = rows->stops[(unsigned char)rows->delimiter] =
        true;
    rows->next = rows->window;
    rows->next_line = !rows->json;
}

bool tg_rows_can_look_ahead(const tg_rows *rows)
{
    return rows->ended || rows->end - rows->next >= MARGIN;
}

static bool ends_line(char c)
{
    return c == '\n' || c == '\r' || !c;
}

static const char *skip_blanks(const tg_rows *rows, const char *text)
{
    while (*text == ' ' || (*text == '\t' && rows->delimiter != '\t')) text++;
    return text;
}

/* Copies up to the closing quote, and returns its place. An `escape` is dropped before a quote or another. */
static const char *copy_quoted(const char *text, char escape, char **to)
{
    for (; *text; *(*to)++ = *text++) {
        if (*text == escape && (text[1] == '"' || text[1] == escape))
            text++;
        else if (*text == '"')
            break;
    }
    return text;
}

/* Copies the quoted text at `*from` to `*to`, and moves both on. A cell that would close at \" and yet goes
 * on is Spark's. */
static tg_status unquote(tg_rows *rows, const char **from, char **to)
{
    char *cell = *to;
    const char *start = skip_blanks(rows, *from + 1);
    const char *text = copy_quoted(start, rows->quotes == TG_QUOTES_BACKSLASH ? '\\' : '"', to);
    if (rows->quotes == TG_QUOTES_AUTO && *text && text[-1] == '\\' &&
        !tg_rows_ends_cell(rows, skip_blanks(rows, text + 1)) && !tg_rows_ends_cell(rows, text + 1)) {
        *to = cell;
        text = copy_quoted(start, '\\', to);
    }
    const int64_t lines = count_lines(*from, text);
    /* Text right after a quote that closes lines later shows that the opening one was a stray. */
    if (!*text || (lines && !tg_rows_ends_cell(rows, skip_blanks(rows, text + 1)) && text[1] != ' '))
        return tg_fail(TG_BAD_INPUT,
                       "the quote that opens column %d is never closed; if quotes are ordinary text here, "
                       "add {quotes} none, and if they are escaped as \\\", {quotes} backslash",
                       rows->row.count + 1);
    rows->next_line += lines;
    *from = text + 1;
    return TG_OK;
}

/* Zeek's logs and W3C's have this word before their header. */
static const char *skip_fields_mark(const char *text)
{
    static const char *const marks[] = {"fields\t", "Fields: "};
    for (int i = 0; i < TG_COUNT(marks); i++)
        if (!strncmp(text, marks[i], strlen(marks[i]))) return text + strlen(marks[i]);
    return text;
}

/* Splits the row at `*cursor`, and leaves that at its line end. */
static tg_status split(tg_rows *rows, const char **cursor)
{
    tg_text_row *row = &rows->row;
    const char *text = skip_blanks(rows, *cursor);
    row->comment = rows->comments && (*text == '#' || *text == '%');
    if (row->comment) text = skip_fields_mark(text + strspn(text, "#%"));
    for (char *to = rows->cell_text;;) {
        if (row->count == TG_MAX_COLUMNS)
            return tg_fail(TG_BAD_INPUT, "there are more than %s columns",
                           tg_count_text(TG_MAX_COLUMNS).text);
        const char *cell = to;
        text = skip_blanks(rows, text);
        const tg_status status = *text == '"' && rows->quotes != TG_QUOTES_NONE && !row->comment
                                     ? unquote(rows, &text, &to)
                                     : TG_OK;
        if (status) return status;
        while (!tg_rows_ends_cell(rows, text)) *to++ = *text++;
        while (to > cell && (to[-1] == ' ' || to[-1] == '\t')) to--;
        row->filled += to > cell;
        row->cells[row->count++] = cell;
        *to++ = '\0';
        if (rows->delimiter == ' ') text = skip_blanks(rows, text);
        if (ends_line(*text)) break;
        text += (rows->delimiter != ' ') + (rows->delimiter == ':');
    }
    *cursor = text;
    return TG_OK;
}

tg_status tg_rows_next(tg_rows *rows)
{
    tg_status status = tg_rows_can_look_ahead(rows) ? TG_OK : refill(rows);
    tg_text_row *row = &rows->row;
    *row = (tg_text_row){.line = rows->next_line, .raw = rows->next, .cells = row->cells};
    if (status || rows->next == rows->end) return status;
    const char *end = rows->next;
    status = split(rows, &end);
    if (!status && end - row->raw > TG_MAX_ROW_BYTES)
        status = tg_fail(TG_BAD_INPUT, "the row is longer than %s", tg_bytes_text(TG_MAX_ROW_BYTES).text);
    if (!status && !*end && end < rows->end)
        status = tg_fail(TG_BAD_INPUT, "column %d holds a NUL byte, which text never does", row->count);
    if (status) return refuse(rows, row->line, status);
    row->raw_length = (int)(end - row->raw);
    rows->next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
    rows->next_line++;
    return TG_OK;
}
