#include "io/text/sample.h"

#include <inttypes.h>
#include <stdio.h>

#include "io/text/columns.h"
#include "io/text/values.h"

enum { SAMPLE_ROWS = 5000, SAMPLE_BYTES = 2 << 20, TRIAL_ROWS = 100, SHOWN_ROWS = 5, SHOWN_BYTES = 100 };

static void keep_row(tg_sample *sample, const tg_text_row *row)
{
    const char *first = row->cells[0], *last = row->cells[row->count - 1];
    const size_t size = (size_t)(last - first) + strlen(last) + 1;
    char *text = tg_arena_take(&sample->arena, (int64_t)size, 1);
    const char **cells = tg_arena_take(&sample->arena, row->count, sizeof *cells);
    if (!text || !cells) return;
    memcpy(text, first, size);
    for (int i = 0; i < row->count; i++) cells[i] = text + (row->cells[i] - first);
    sample->rows[sample->count] = *row;
    sample->rows[sample->count++].cells = cells;
}

/* Among the first rows. Of two widths that are as common the later wins, since titles come first. */
static int commonest_width(const tg_sample *sample)
{
    int widths[TRIAL_ROWS], count = 0, commonest = 0, most = 0;
    for (int i = 0; i < sample->count && count < TRIAL_ROWS; i++) {
        if (sample->rows[i].comment) continue;
        widths[count++] = sample->rows[i].count;
        int times = 0;
        for (int j = 0; j < count; j++) times += widths[j] == sample->rows[i].count;
        if (times >= most) commonest = sample->rows[i].count;
        most = (int)tg_max(most, times);
    }
    return commonest;
}

/* Copies the first `wanted` rows, and the comments among them. */
static tg_status copy_rows(tg_sample *sample, tg_rows *rows, tg_delimiter delimiter, int wanted)
{
    tg_arena_release(&sample->arena);
    *sample = (tg_sample){.name = tg_input_name(rows->input),
                          .settings = sample->settings,
                          .delimiter = delimiter,
                          .least_width = sample->least_width};
    sample->rows = tg_arena_take(&sample->arena, SAMPLE_ROWS, sizeof *sample->rows);
    if (!sample->rows) return tg_arena_status(&sample->arena, "the first rows");
    tg_rows_restart(rows, delimiter);
    const tg_text_row *row = &rows->row;
    for (int found = 0; found < wanted && sample->count < SAMPLE_ROWS;) {
        if (!tg_rows_can_look_ahead(rows) || (found > 2 && rows->next - rows->window > SAMPLE_BYTES)) break;
        sample->broken = tg_rows_next(rows) != TG_OK;
        if (sample->broken || !row->count) break;
        if (row->filled) keep_row(sample, row);
        found += row->filled && !row->comment;
    }
    tg_rows_restart(rows, delimiter);
    sample->width = commonest_width(sample);
    return tg_arena_status(&sample->arena, "the first rows");
}

bool tg_sample_is_value(const tg_sample *sample, const char *text)
{
    const char *format = sample->settings->time_format;
    return tg_is_number(text) || tg_is_date(text) || (format && tg_resembles_date(text, format));
}

bool tg_sample_is_event(const tg_sample *sample, const tg_text_row *row)
{
    if (row->comment || row->count != sample->width || row->filled < sample->least_width) return false;
    for (int i = 0; i < row->count; i++)
        if (tg_sample_is_value(sample, row->cells[i])) return true;
    return false;
}

bool tg_sample_is_header(const tg_sample *sample, const tg_text_row *row, tg_column_kind *kinds)
{
    const char *columns = sample->settings->columns;
    return !tg_columns_are_numbers(columns) && !tg_columns_from_names(columns, row, kinds);
}

static bool is_known_header(tg_sample *sample, const tg_text_row *row)
{
    tg_column_kind *kinds = tg_arena_take(&sample->arena, row->count, sizeof *kinds);
    return kinds && tg_sample_is_header(sample, row, kinds);
}

/* How much the rows look like a table of events. A header of the usual or the picked names counts as much as
 * all else. */
static int score(tg_sample *sample)
{
    int points = 0;
    bool headed = false;
    for (int i = 0; sample->width >= sample->least_width && i < sample->count; i++) {
        const tg_text_row *row = &sample->rows[i];
        if (row->comment) continue;
        const bool fits = row->count == sample->width || row->count == sample->width - 1; /* as R's header */
        headed = headed || (fits && is_known_header(sample, row));
        if (row->count == sample->width) points += 1 + tg_sample_is_event(sample, row);
    }
    return headed ? 2 * points : points;
}

/* Whether the first row has the table's width, or under titles the row before the first event. */
static bool starts_in_full(const tg_sample *sample)
{
    const tg_text_row *previous = NULL;
    for (const tg_text_row *row = sample->rows; row < sample->rows + sample->count; row++) {
        if (row->comment) continue;
        if (!previous && row->count == sample->width) return true;
        if (previous && tg_sample_is_event(sample, row)) return previous->count == sample->width;
        previous = row;
    }
    return false;
}

/* Takes the first delimiter that does nearly as well as the best: in their order, each is likelier than the
 * ones before it to occur inside cells. One that splits the first row like the rest goes before one that
 * doesn't. Where none makes a table, a comma shows best what is wrong. */
static tg_status choose_delimiter(tg_sample *sample, tg_rows *rows, tg_delimiter *delimiter)
{
    int scores[TG_DELIMITERS] = {0}, best = 0;
    bool full[TG_DELIMITERS] = {0};
    for (tg_delimiter trial = TG_TAB; trial < TG_DELIMITERS; trial++) {
        const tg_status status = copy_rows(sample, rows, trial, TRIAL_ROWS);
        if (status) return status;
        scores[trial] = score(sample);
        full[trial] = starts_in_full(sample);
        best = (int)tg_max(best, scores[trial]);
    }
    *delimiter = best ? TG_TAB : TG_COMMA;
    while (4 * scores[*delimiter] < 3 * best) ++*delimiter;
    for (tg_delimiter trial = *delimiter; best && !full[*delimiter] && trial < TG_DELIMITERS; trial++)
        if (full[trial] && 4 * scores[trial] >= 3 * best) *delimiter = trial;
    return TG_OK;
}

tg_status tg_sample_take(tg_sample *sample, tg_rows *rows, const tg_import_settings *settings,
                         int least_width)
{
    *sample = (tg_sample){.settings = settings, .least_width = least_width};
    tg_delimiter delimiter = (tg_delimiter)settings->delimiter;
    const tg_status status = delimiter ? TG_OK : choose_delimiter(sample, rows, &delimiter);
    return status ? status : copy_rows(sample, rows, delimiter, SAMPLE_ROWS);
}

tg_status tg_sample_refuse(const tg_sample *sample, const char *advice)
{
    tg_message_set("%s: %s. It begins:", sample->name, tg_message());
    for (int i = 0, shown = 0; i < sample->count && shown < SHOWN_ROWS; i++) {
        const tg_text_row *row = &sample->rows[i];
        if (row->comment && sample->width) continue;
        char text[SHOWN_BYTES + 1];
        int length = (int)tg_min(row->raw_length, SHOWN_BYTES);
        while (length && (row->raw[length] & 0xc0) == 0x80) length--; /* not inside a character */
        snprintf(text, sizeof text, "%.*s", length, row->raw);
        for (char *tab = strchr(text, '\t'); tab; tab = strchr(tab, '\t')) *tab = ' ';
        tg_message_set("%s\n%6" PRId64 " | %s%s", tg_message(), row->line, text,
                       length < row->raw_length ? "..." : "");
        shown++;
    }
    return tg_fail(TG_BAD_INPUT, "%s\n%s", tg_message(), advice);
}
