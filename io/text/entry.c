#include "io/text/entry.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

enum { LONGEST_ADVICE = 128 };

typedef struct {
    const tg_table_layout *layout;
    tg_fields *fields;
    tg_table_entry *entry;
    int gaps, strangers;
} reader;

/* Says why `text`, which was to be a number, isn't one. */
static tg_status refuse_number(const reader *r, const char *text, const char *advice)
{
    const bool commas = r->layout->notation.decimal_mark == ',';
    double value = 0;
    if (tg_is_missing(text)) return tg_fail(TG_BAD_INPUT, "the value is missing ('%s')", text);
    if (tg_parse_real(text, commas ? '.' : ',', &value))
        return tg_fail(TG_BAD_INPUT,
                       "'%.60s' has a %s, but numbers are being read with a decimal %s (see {decimal})", text,
                       commas ? "point" : "comma", commas ? "comma" : "point");
    return tg_fail(TG_BAD_INPUT, "'%.60s' is not a number; %s", text, tg_spell_options(advice).text);
}

static tg_status read_time(const reader *r, int column)
{
    tg_time_text room;
    const char *text = tg_layout_time(r->layout, r->entry->row, column, &room);
    const tg_notation notation = r->layout->notation;
    if (tg_parse_moment(text, notation, &r->entry->moment)) return TG_OK;
    double value = 0;
    if (notation.date_format && !tg_is_missing(text))
        return tg_fail(
            TG_BAD_INPUT, "'%.60s' is not a date of the form %s (see {time-format})%s", text,
            notation.date_format,
            strstr(notation.date_format, "%Z")
                ? "; %Z reads only UTC, GMT and Z, so write other zones as offsets such as -05:00, for %z"
                : "");
    if (tg_parse_real(text, notation.decimal_mark, &value))
        return tg_fail(TG_BAD_INPUT, "'%.60s' is too large for a time, which is a 64-bit integer", text);
    return refuse_number(r, text, "if the times are dates, give their form with {time-format}");
}

static bool parse_value(const reader *r, const char *text, double *number)
{
    return tg_parse_real(text, r->layout->notation.decimal_mark, number) || tg_parse_truth(text, number);
}

/* A whole number keeps every digit, since it may name a class. */
static tg_status read_label(const reader *r, const char *text)
{
    double *label = &r->entry->label;
    if (tg_is_missing(text)) return TG_OK;
    if (!parse_value(r, text, label))
        return refuse_number(r, text, "a label is its class's number, or true or false");
    if (fabs(*label) >= (double)TG_EXACT_LIMIT)
        return tg_fail(TG_BAD_INPUT, "'%.60s' is too large for a label", text);
    if (*label != floor(*label)) *label = (float)*label;
    return TG_OK;
}

static tg_status read_value(const reader *r, const char *text, double offset, float *value)
{
    double number = 0;
    if (!parse_value(r, text, &number)) {
        char advice[LONGEST_ADVICE];
        snprintf(advice, sizeof advice, "%s can make a column of words a category, or skip it",
                 r->layout->flag);
        return refuse_number(r, text, advice);
    }
    *value = (float)(number - offset);
    return isfinite(*value) ? TG_OK : tg_fail(TG_BAD_INPUT, "'%.60s' is too large for float32", text);
}

static tg_status read_feature(reader *r, const char *text, int field)
{
    float *value = &r->entry->values[field];
    if (!tg_is_missing(text)) return read_value(r, text, r->fields->field[field].offset, value);
    *value = NAN;
    r->gaps++;
    if (r->fields->missing) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "the value is missing ('%s'); {missing} zero or {missing} mean fills such gaps", text);
}

static tg_status read_split(const char *text, tg_row_split *split)
{
    static const char *const names[TG_SPLITS][7] = {{"0", "0.0", "train", "training"},
                                                    {"1", "1.0", "val", "valid", "validation", "dev"},
                                                    {"2", "2.0", "test", "testing"}};
    for (*split = TG_TRAIN_ROWS; *split < TG_SPLITS; ++*split)
        if (tg_is_one_of(text, names[*split])) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "'%.60s' is not a split: 0, 1 or 2, or train, val or test", text);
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

static tg_status read_category(reader *r, const char *text, int field)
{
    tg_dictionary *texts = &r->fields->field[field].texts;
    int32_t code = tg_dictionary_find(texts, text);
    tg_status status = check_length(text);
    if (!status && code < 0 && !r->fields->fixed) status = tg_dictionary_add(texts, text, &code);
    r->entry->values[field] = code < 0 ? NAN : (float)code;
    r->strangers += code < 0;
    if (status || code < TG_MAX_CATEGORIES) return status;
    r->entry->overflowed = true;
    return tg_fail(TG_BAD_INPUT, "a category may have %s values, and '%.60s' is one more",
                   tg_count_text(TG_MAX_CATEGORIES).text, text);
}

static tg_status read_cell(reader *r, int column, const char *text)
{
    tg_table_entry *entry = r->entry;
    switch (r->layout->kinds[column]) {
    case TG_COLUMN_ID:
    case TG_COLUMN_SOURCE: return read_id(text, &entry->ends[0]);
    case TG_COLUMN_DESTINATION: return read_id(text, &entry->ends[1]);
    case TG_COLUMN_TIME: return read_time(r, column);
    case TG_COLUMN_LABEL: return read_label(r, text);
    case TG_COLUMN_FEATURE: return read_feature(r, text, r->layout->fields[column]);
    case TG_COLUMN_CATEGORY: return read_category(r, text, r->layout->fields[column]);
    case TG_COLUMN_SPLIT: return read_split(text, &entry->split);
    default: return TG_OK;
    }
}

tg_status tg_table_entry_refuse(const tg_table_layout *layout, const tg_text_row *row, int column,
                                tg_status status)
{
    const tg_text_row *header = layout->header;
    const char *name = "";
    if (column < layout->width) name = tg_column_kind_names[layout->kinds[column]];
    if (header && column < header->count && *header->cells[column]) name = header->cells[column];
    return tg_fail(status, "%s, line %" PRId64 ", column %d%s%.60s%s: %s", layout->sample.name, row->line,
                   column + 1, *name ? " (" : "", name, *name ? ")" : "", tg_message());
}

tg_status tg_table_entry_read(tg_table_entry *entry, const tg_table_layout *layout, tg_fields *fields)
{
    const tg_text_row *row = entry->row;
    int extent = row->count; /* without empty cells beyond the table */
    while (extent > layout->width && !*row->cells[extent - 1]) extent--;
    if (extent != layout->width)
        return tg_table_entry_refuse(
            layout, row, (int)tg_min(extent, layout->width),
            tg_fail(TG_BAD_INPUT, "the table has %d columns, but this row has %d", layout->width, extent));
    reader r = {.layout = layout, .fields = fields, .entry = entry};
    entry->label = NAN;
    for (int column = 0; column < layout->width; column++) {
        const tg_status status = read_cell(&r, column, row->cells[column]);
        if (status) return tg_table_entry_refuse(layout, row, column, status);
    }
    fields->gaps += r.gaps;
    fields->strangers += r.strangers;
    return TG_OK;
}
