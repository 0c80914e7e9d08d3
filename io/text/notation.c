/* How a table writes its numbers and dates. */
#include "io/text/layout.h"

#include <inttypes.h>

/* A cell of the sample's events, or NULL. */
static const char *cell_at(const tg_table_layout *layout, int row, int column)
{
    const tg_text_row *found = &layout->sample.rows[row];
    return found->comment || column >= found->count ? NULL : found->cells[column];
}

/* Begins the message that was just set with a cell's place and text. */
static tg_status refuse_cell(const tg_table_layout *layout, int row, int column)
{
    return tg_fail(TG_BAD_INPUT, "%s, line %" PRId64 ", column %d: '%.60s' %s", layout->sample.name,
                   layout->sample.rows[row].line, column + 1, cell_at(layout, row, column), tg_message());
}

/* 1,234 and 1.234 may be a thousand and more; 0,234 and 1,23 and 1234,567 may not. */
static bool could_group_thousands(const char *number)
{
    number += *number == '-' || *number == '+';
    const size_t lead = strcspn(number, ".,");
    return lead >= 1 && lead <= 3 && *number != '0' && strlen(number + lead) == strlen(",000");
}

static bool holds_numbers(const tg_table_layout *layout, int column)
{
    const tg_column_kind kind = layout->kinds[column];
    return kind == TG_COLUMN_FEATURE || kind == TG_COLUMN_LABEL ||
           (kind == TG_COLUMN_TIME && !layout->notation.date_format);
}

/* The first number decides that has the expected mark, which is a point or an earlier table's comma, or that
 * can be read in only one way. */
static tg_status find_decimal_mark(tg_table_layout *layout)
{
    int doubtful_row = -1, doubtful_column = -1;
    for (int row = layout->first; row < layout->sample.count; row++) {
        for (int column = 0; column < layout->width; column++) {
            const char *cell = holds_numbers(layout, column) ? cell_at(layout, row, column) : NULL;
            const char *mark = cell ? strpbrk(cell, ".,") : NULL;
            if (!mark || !tg_is_number(cell)) continue;
            if (*mark == layout->notation.decimal_mark || !could_group_thousands(cell)) {
                layout->notation.decimal_mark = *mark;
                return TG_OK;
            }
            if (doubtful_row >= 0) continue;
            doubtful_row = row;
            doubtful_column = column;
        }
    }
    if (doubtful_row < 0) return TG_OK;
    const char *other = layout->notation.decimal_mark == ',' ? "point" : "comma";
    tg_message_set(
        "may have a decimal %s or a thousands separator; add {decimal} %s, or remove the separators", other,
        other);
    return refuse_cell(layout, doubtful_row, doubtful_column);
}

/* How many of the sample's times `format` reads, and the row of the first. */
static int count_dates(const tg_table_layout *layout, int column, const char *format, int *first)
{
    int count = 0;
    for (int row = layout->sample.count - 1; row >= layout->first; row--) {
        if (!cell_at(layout, row, column)) continue;
        tg_time_text room;
        tg_moment moment;
        const char *time = tg_layout_time(layout, &layout->sample.rows[row], column, &room);
        if (!tg_parse_moment(time, (tg_notation){.date_format = format}, &moment)) continue;
        *first = row;
        count++;
    }
    return count;
}

/* Whether the usual `format` is one of two that differ in the order of day and month, and not in that of
 * `known`. */
static bool swaps_day_and_month(const char *format, const char *known)
{
    const char *day = known ? strstr(known, "%d") : NULL, *month = known ? strstr(known, "%m") : NULL;
    if (!day || !month || !strncmp(known, "%Y", 2)) return false;
    return day < month ? !strncmp(format, "%m", 2)
                       : !strncmp(format, "%d/%m", 5) || !strncmp(format, "%d-%m", 5);
}

/* The format that reads the most times wins, if they aren't numbers to begin with. A likely one wins a tie.
 */
static tg_status find_date_format(tg_table_layout *layout)
{
    const int column = tg_columns_find(layout->kinds, layout->width, TG_COLUMN_TIME);
    const char *top = cell_at(layout, layout->first, column), *rival = NULL;
    const char *likely = layout->settings.likely_format;
    int most = 0, row = 0;
    const int liked = likely ? count_dates(layout, column, likely, &row) : 0;
    const bool numbers = top && tg_is_number(top) && !layout->has_clock;
    for (const char *const *format = tg_date_formats; !numbers && *format; format++) {
        int first = 0;
        const int count = count_dates(layout, column, *format, &first);
        if (!count || count < most || swaps_day_and_month(*format, layout->settings.time_format)) continue;
        rival = count == most ? layout->notation.date_format : NULL;
        layout->notation.date_format = *format;
        most = count;
        row = first;
    }
    if (liked && liked >= most) {
        layout->notation.date_format = likely;
        return TG_OK;
    }
    if (!rival) return TG_OK;
    tg_message_set("may have the day or the month first; add {time-format} '%s' or {time-format} '%s'", rival,
                   layout->notation.date_format);
    return refuse_cell(layout, row, column);
}

/* An earlier table's form of dates stands unless it reads none of these. If that had numbers, so has this
 * one: dates count seconds, and the numbers may not. */
static bool date_format_is_open(const tg_table_layout *layout)
{
    const int column = tg_columns_find(layout->kinds, layout->width, TG_COLUMN_TIME);
    const char *format = layout->settings.time_format;
    int first = 0;
    if (column < 0 || !layout->like) return column >= 0 && !format;
    return format && format == layout->like->notation.date_format &&
           !count_dates(layout, column, format, &first);
}

tg_status tg_layout_find_notation(tg_table_layout *layout)
{
    const tg_import_settings *settings = &layout->settings;
    const bool commas = settings->decimal ? settings->decimal == TG_DECIMAL_COMMA
                                          : layout->like && layout->like->notation.decimal_mark == ',';
    layout->notation = (tg_notation){commas ? ',' : '.', settings->time_format};
    const tg_status status = date_format_is_open(layout) ? find_date_format(layout) : TG_OK;
    return status || settings->decimal ? status : find_decimal_mark(layout);
}
