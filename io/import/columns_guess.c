/* Columns told from their values. */
#include "io/import/columns.h"

#include <math.h>

#include "io/import/values.h"

/* How much a column looks like times, from least to most. */
typedef enum { WORDS, NUMBERS, RISING, UNIX_TIMES, DATES } likeness;

/* From 1973 to 2106, in seconds, milliseconds, microseconds or nanoseconds. */
static bool is_unix_time(double value)
{
    for (int unit = 0; unit < 4; unit++, value /= 1000)
        if (value >= 1e8 && value < 4.3e9) return true;
    return false;
}

/* A majority decides, so that one bad cell is reported at its own line later. */
static likeness judge(const tg_text_row *rows, int count, int column)
{
    int cells = 0, numbers = 0, unix_times = 0, dates = 0, rises = 0, falls = 0;
    double previous = NAN;
    for (int i = 0; i < count; i++) {
        if (rows[i].comment || column >= rows[i].count) continue;
        const char *cell = rows[i].cells[column];
        double value = 0;
        cells++;
        if (!tg_parse_real(cell, '.', &value) && !tg_parse_real(cell, ',', &value)) {
            dates += tg_is_date(cell);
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

tg_status tg_columns_from_values(const tg_text_row *rows, int count, int width, tg_column_kind *kinds)
{
    int time = 0, rivals = 0;
    likeness best = WORDS;
    for (int i = 0; i < width; i++) {
        const likeness found = judge(rows, count, i);
        kinds[i] = found == WORDS || found == DATES ? TG_COLUMN_SKIP : TG_COLUMN_FEATURE;
        if (found < best) continue;
        rivals = found == best ? rivals + 1 : 0;
        if (found > best || i < 4) time = i;
        best = found;
    }
    kinds[time] = TG_COLUMN_TIME;
    kinds[time == 0 ? 1 : 0] = TG_COLUMN_SOURCE;
    kinds[time <= 1 ? 2 : 1] = TG_COLUMN_DESTINATION;
    if (width > 4) return tg_fail(TG_BAD_INPUT, "there is no header to say what its %d columns are", width);
    if (time != width - 1 || best < RISING || rivals)
        return tg_fail(TG_BAD_INPUT,
                       "there is no header, and the last column is not the one that alone looks like a time");
    if (kinds[2] == TG_COLUMN_SKIP)
        return tg_fail(TG_BAD_INPUT, "there is no header, and column 3 is not a weight");
    return TG_OK;
}
