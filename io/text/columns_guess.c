/* Columns told from their values. */
#include "io/text/columns.h"

#include <inttypes.h>
#include <math.h>

#include "io/text/values.h"

/* How much a column looks like times, from least to most. */
typedef enum { WORDS, NUMBERS, RISING, UNIX_TIMES, DATES } likeness;

/* From 1973 to 2106, in seconds, milliseconds, microseconds or nanoseconds. */
static bool is_unix_time(double value)
{
    for (int unit = 0; unit < 4; unit++, value /= 1000)
        if (value >= 1e8 && value < 4.3e9) return true;
    return false;
}

/* A majority of the values decides, so that one bad cell is reported at its own line later. */
static likeness judge(const tg_text_row *rows, int count, int column, const char *time_format)
{
    int cells = 0, numbers = 0, unix_times = 0, dates = 0, rises = 0, falls = 0;
    double previous = NAN;
    for (int i = 0; i < count; i++) {
        if (rows[i].comment || column >= rows[i].count || tg_is_missing(rows[i].cells[column])) continue;
        const char *cell = rows[i].cells[column];
        double value = 0;
        cells++;
        if (!tg_parse_real(cell, '.', &value) && !tg_parse_real(cell, ',', &value)) {
            dates += tg_is_date(cell) || (time_format && tg_resembles_date(cell, time_format));
            continue;
        }
        numbers++;
        unix_times += is_unix_time(value);
        rises += value > previous;
        falls += value < previous;
        previous = value;
    }
    if (2 * dates > cells) return DATES;
    if (2 * unix_times > cells) return UNIX_TIMES;
    if (2 * numbers <= cells) return WORDS;
    return rises && !falls ? RISING : NUMBERS;
}

/* They count from 0 or 1; or, as in a filtered table, they rise for longer than sources would. */
bool tg_columns_begin_with_index(const tg_text_row *rows, int count)
{
    enum { LONG_RISE = 20 };
    int cells = 0;
    bool counts = true;
    double previous = -1;
    for (int i = 0; i < count; i++) {
        if (rows[i].comment) continue;
        double value = 0;
        if (!tg_parse_real(rows[i].cells[0], '.', &value) || value != floor(value)) return false;
        if (value <= previous || is_unix_time(value)) return false;
        counts = counts && (cells ? value == previous + 1 : value <= 1);
        previous = value;
        cells++;
    }
    return cells >= (counts ? 2 : LONG_RISE);
}

int tg_columns_count_clocks(const tg_text_row *rows, int count, int time, const char *time_format)
{
    enum { MOST_CLOCKS = 4 }; /* 10:30 PM GMT +0200 */
    int events = 0, reaching[MOST_CLOCKS + 1] = {0}, clocks = 0;
    for (const tg_text_row *row = rows; row < rows + count; row++) {
        if (row->comment || time >= row->count) continue;
        const char *date = row->cells[time];
        events++;
        if (strchr(date, ':') || !(time_format || tg_is_date(date))) continue;
        const int after = (int)tg_min(MOST_CLOCKS, row->count - time - 1);
        for (int n = tg_count_clock_cells(row->cells + time + 1, after); n; n--) reaching[n]++;
    }
    while (clocks < MOST_CLOCKS && 2 * reaching[clocks + 1] > events) clocks++;
    return clocks;
}

tg_status tg_columns_from_values(const tg_text_row *rows, int count, int width, const char *time_format,
                                 tg_column_kind *kinds)
{
    const int first = width > 3 && tg_columns_begin_with_index(rows, count);
    int time = first, rivals = 0;
    likeness best = WORDS;
    kinds[0] = TG_COLUMN_SKIP;
    for (int i = first; i < width; i++) {
        const likeness found = judge(rows, count, i, time_format);
        kinds[i] = found == WORDS || found == DATES ? TG_COLUMN_SKIP : TG_COLUMN_FEATURE;
        if (found < best) continue;
        rivals = found == best ? rivals + 1 : 0;
        if (found > best || i < first + 4) time = i;
        best = found;
    }
    const int clocks = (int)tg_max(0, tg_min(tg_columns_count_clocks(rows, count, time, time_format),
                                             width - tg_max(first + 3, time + 1)));
    kinds[time] = TG_COLUMN_TIME;
    for (int i = 1; i <= clocks; i++) kinds[time + i] = TG_COLUMN_CLOCK;
    kinds[first + (time == first ? 1 + clocks : 0)] = TG_COLUMN_SOURCE;
    kinds[first + 1 + (time <= first + 1 ? 1 + clocks : 0)] = TG_COLUMN_DESTINATION;
    if (first)
        return tg_fail(TG_BAD_INPUT,
                       "there is no header, and from line %" PRId64
                       " column 1 may hold row numbers or sources",
                       rows->line);
    if (width - clocks > 4)
        return tg_fail(TG_BAD_INPUT, "there is no header to say what its %d columns are", width);
    if (time + clocks != width - 1 || best < RISING || rivals)
        return tg_fail(TG_BAD_INPUT,
                       "there is no header, and the last column is not the one that alone looks like a time");
    if (kinds[2] == TG_COLUMN_SKIP)
        return tg_fail(TG_BAD_INPUT, "there is no header, and column 3 is not a weight");
    return TG_OK;
}
