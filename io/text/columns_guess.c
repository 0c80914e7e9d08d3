/* Columns told from their values. */
#include "io/text/columns.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

#include "io/text/dictionary.h"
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

/* ---- Without a header ---- */

static tg_status list_values(const tg_text_row *rows, int count, int column, tg_dictionary *values)
{
    tg_status status = TG_OK;
    int32_t code = 0;
    for (int i = 0; !status && i < count; i++)
        if (!rows[i].comment && column < rows[i].count)
            status = tg_dictionary_add(values, rows[i].cells[column], &code);
    return status;
}

/* A knowledge graph has subject, relation, object and time: few relations, and objects that are subjects too.
 */
static tg_status check_weights(const tg_text_row *rows, int count)
{
    tg_dictionary values[3] = {{0}};
    tg_status status = TG_OK;
    int shared = 0;
    for (int i = 0; !status && i < TG_COUNT(values); i++) status = list_values(rows, count, i, &values[i]);
    for (int32_t code = 0; code < values[2].count; code++)
        shared += tg_dictionary_find(&values[0], tg_dictionary_text(&values[2], code)) >= 0;
    if (!status && values[2].count > values[1].count && 4 * shared >= values[2].count)
        status = tg_fail(TG_BAD_INPUT, "there is no header, and column 3 may hold weights, or the "
                                       "destinations of the relations in column 2");
    for (int i = 0; i < TG_COUNT(values); i++) tg_dictionary_destroy(&values[i]);
    return status;
}

tg_status tg_columns_from_values(const tg_text_row *rows, int count, int width, const char *time_format,
                                 tg_column_kind *kinds)
{
    if (width > 3 && tg_columns_begin_with_index(rows, count))
        return tg_fail(TG_BAD_INPUT,
                       "there is no header, and from line %" PRId64
                       " column 1 may hold row numbers or sources",
                       rows->line);
    int time = 2;
    while (time < 3 && time + tg_columns_count_clocks(rows, count, time, time_format) < width - 1) time++;
    if (time + tg_columns_count_clocks(rows, count, time, time_format) != width - 1)
        return tg_fail(TG_BAD_INPUT, "there is no header to say what its %d columns are", width);
    const likeness found = judge(rows, count, time, time_format);
    for (int i = 0; i < time; i++)
        if (found < RISING || judge(rows, count, i, time_format) >= found)
            return tg_fail(
                TG_BAD_INPUT,
                "there is no header, and the last column is not the one that alone looks like a time");
    for (int i = 0; i < width; i++)
        kinds[i] = i > time    ? TG_COLUMN_CLOCK
                   : i == time ? TG_COLUMN_TIME
                   : i == 2    ? TG_COLUMN_FEATURE
                   : i         ? TG_COLUMN_DESTINATION
                               : TG_COLUMN_SOURCE;
    if (time == 2) return TG_OK;
    const likeness third = judge(rows, count, 2, time_format);
    return third == WORDS || third == DATES
               ? tg_fail(TG_BAD_INPUT, "there is no header, and column 3 is not a weight")
               : check_weights(rows, count);
}

/* ---- Under a header ---- */

/* The share of a column's cells that pass, of those that have a value. */
static double share_of(const tg_text_row *rows, int count, int column, bool (*passes)(const char *cell))
{
    int cells = 0, passed = 0;
    for (const tg_text_row *row = rows; row < rows + count; row++) {
        if (row->comment || column >= row->count || tg_is_missing(row->cells[column])) continue;
        cells++;
        passed += passes(row->cells[column]);
    }
    return cells ? (double)passed / cells : 0;
}

static bool is_binary(const char *cell)
{
    double value = 0;
    return tg_parse_truth(cell, &value) ||
           (tg_parse_real(cell, '.', &value) && (fabs(value) == 1 || value == 0));
}

static bool is_fraction(const char *cell)
{
    double value = 0;
    return tg_parse_real(cell, '.', &value) && value != floor(value);
}

static bool is_clock(const char *cell)
{
    return tg_count_clock_cells(&cell, 1);
}

static bool is_split(const char *cell)
{
    return tg_parse_split(cell) >= 0;
}

/* Why a column of that name isn't an event's end, or NULL. A short table may have few nodes. */
static const char *fault_of_end(const char *name, const tg_text_row *rows, int count, int column)
{
    enum { FEW_ROWS = 8 };
    if (share_of(rows, count, column, tg_is_date) > 0.5) return "dates";
    if (count < FEW_ROWS) return NULL;
    if (!strcasecmp(name, "target") && share_of(rows, count, column, is_binary) == 1)
        return "only two values, as a label does";
    return strlen(name) == 1 && share_of(rows, count, column, is_fraction) > 0.5 ? "fractions" : NULL;
}

tg_status tg_columns_check_values(const tg_text_row *header, const tg_text_row *rows, int count,
                                  tg_column_kind *kinds)
{
    for (int i = 0; i < header->count; i++) {
        const char *name = header->cells[i];
        const bool is_end = kinds[i] == TG_COLUMN_SOURCE || kinds[i] == TG_COLUMN_DESTINATION;
        const char *fault = is_end ? fault_of_end(name, rows, count, i) : NULL;
        if (fault)
            return tg_fail(TG_BAD_INPUT, "'%.60s' is named like %s, but holds %s", name,
                           tg_column_kind_names[kinds[i]], fault);
        if (kinds[i] == TG_COLUMN_CLOCK && share_of(rows, count, i, is_clock) <= 0.5)
            return tg_fail(TG_BAD_INPUT,
                           "the header has a date and a time, and '%.60s' is not the date's time of day",
                           name);
        if (!strcasecmp(name, "split") && share_of(rows, count, i, is_split) <= 0.5)
            kinds[i] = TG_COLUMN_SKIP;
    }
    return TG_OK;
}
