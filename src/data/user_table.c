#include "data/user_table.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "base/arena.h"
#include "base/element.h"
#include "base/random.h"

/* ---- Cells ---- */

/* The place for so many more bytes of the line; or NULL, and the failure sticks. */
static char *room_for(tg_user_table *t, int64_t bytes)
{
    if (!t->status)
        t->status = tg_array_reserve((void *)&t->line, &t->capacity, t->length + bytes, 1, "a row");
    return t->status ? NULL : t->line + t->length;
}

static void put(tg_user_table *t, const char *format, ...) TG_PRINTF(2, 3);
static void put(tg_user_table *t, const char *format, ...)
{
    enum { LONGEST = 64 };
    char *to = room_for(t, LONGEST);
    va_list arguments;
    va_start(arguments, format);
    if (to) t->length += vsnprintf(to, LONGEST, format, arguments);
    va_end(arguments);
}

static void put_text(tg_user_table *t, const char *text, int64_t length)
{
    char *to = room_for(t, 2 * length + 2);
    if (!to) return;
    *to++ = '"';
    for (const char *end = text + length; text < end; *to++ = *text++)
        if (*text == '"') *to++ = '"';
    *to++ = '"';
    t->length = to - t->line;
}

/* A whole float keeps all its digits, since it may be an id or a time. */
static void put_real(tg_user_table *t, double value, bool single)
{
    if (!isnan(value)) put(t, "%.*g", single && value != floor(value) ? 9 : 17, value);
}

static void put_date(tg_user_table *t, int64_t ticks, int digits)
{
    const int64_t each = (int64_t)pow(10, digits), fraction = (ticks % each + each) % each;
    const time_t seconds = (time_t)(ticks / each - (ticks % each < 0));
    struct tm utc = {0};
    gmtime_r(&seconds, &utc);
    put(t, "%04d-%02d-%02d %02d:%02d:%02d", utc.tm_year + 1900, utc.tm_mon + 1, utc.tm_mday, utc.tm_hour,
        utc.tm_min, utc.tm_sec);
    if (fraction) put(t, ".%0*" PRId64, digits, fraction);
}

static void put_value(tg_user_table *t, const tgpipe_column *column, int64_t row)
{
    const char *text = column->type == TGPIPE_TEXT ? ((const char *const *)column->values)[row] : NULL;
    if (text) put_text(t, text, (int64_t)strlen(text));
    if (column->type == TGPIPE_INT32) put(t, "%" PRId32, ((const int32_t *)column->values)[row]);
    if (column->type == TGPIPE_INT64) put(t, "%" PRId64, ((const int64_t *)column->values)[row]);
    if (column->type == TGPIPE_FLOAT32) put_real(t, ((const float *)column->values)[row], true);
    if (column->type == TGPIPE_FLOAT64) put_real(t, ((const double *)column->values)[row], false);
}

/* ---- Arrow ---- */

static bool is_readable(const struct ArrowSchema *column)
{
    const char *format = (column->dictionary ? column->dictionary : column)->format;
    const char *scale = strchr(format, ','), *bits = scale ? strchr(scale + 1, ',') : NULL;
    if (*format == 'd') return scale && (!bits || !strcmp(bits, ",128"));
    return (*format && !format[1] && strchr("nbcCsSiIlLefguU", *format)) || !strcmp(format, "vu") ||
           !strncmp(format, "ts", 2) || !strncmp(format, "td", 2);
}

static bool bit_at(const void *bits, int64_t i)
{
    return ((const uint8_t *)bits)[i / 8] >> i % 8 & 1;
}

static bool is_null(const struct ArrowArray *array, int64_t i)
{
    return !array->n_buffers || (array->buffers[0] && !bit_at(array->buffers[0], i));
}

static int64_t integer_at(char type, const void *values, int64_t i)
{
    switch (type) {
    case 'b': return bit_at(values, i);
    case 'c': return ((const int8_t *)values)[i];
    case 'C': return ((const uint8_t *)values)[i];
    case 's': return ((const int16_t *)values)[i];
    case 'S': return ((const uint16_t *)values)[i];
    case 'i': return ((const int32_t *)values)[i];
    case 'I': return ((const uint32_t *)values)[i];
    default: return ((const int64_t *)values)[i];
    }
}

/* A view has a length, and then a short text itself, or else a prefix, a buffer's number and an offset. */
static void put_string(tg_user_table *t, char type, const struct ArrowArray *array, int64_t i)
{
    enum { LONGEST_INLINE = 12 };
    if (type == 'v') {
        const int32_t *view = (const int32_t *)array->buffers[1] + 4 * i;
        put_text(t,
                 view[0] <= LONGEST_INLINE ? (const char *)(view + 1)
                                           : (const char *)array->buffers[2 + view[2]] + view[3],
                 view[0]);
        return;
    }
    const int64_t first = integer_at(type == 'u' ? 'i' : 'l', array->buffers[1], i),
                  length = integer_at(type == 'u' ? 'i' : 'l', array->buffers[1], i + 1) - first;
    if (length) put_text(t, (const char *)array->buffers[2] + first, length);
}

static void put_decimal(tg_user_table *t, const char *format, const int64_t words[2])
{
    const int scale = (int)strtol(strchr(format, ',') + 1, NULL, 10);
    __extension__ const __int128 value = (__int128)((unsigned __int128)words[1] << 64 | (uint64_t)words[0]);
    if (scale) {
        put_real(t, (double)value / pow(10, scale), false);
        return;
    }
    char text[48], *digit = text + sizeof text - 1; /* a whole one may be an id */
    *digit = '\0';
    for (__typeof__(value / 10) rest = value; rest || !*digit; rest /= 10)
        *--digit = (char)('0' + abs((int)(rest % 10)));
    put(t, "%s%s", value < 0 ? "-" : "", digit);
}

static void put_time(tg_user_table *t, const char *format, const void *values, int64_t i)
{
    enum { DAY = 86400 };
    static const char units[] = "smun";
    const char *unit = strchr(units, format[2]);
    if (unit)
        put_date(t, integer_at('l', values, i), 3 * (int)(unit - units));
    else
        put_date(t, DAY * integer_at('i', values, i), 0);
}

static void put_arrow_value(tg_user_table *t, const struct ArrowSchema *column,
                            const struct ArrowArray *array, int64_t row)
{
    int64_t i = array->offset + row;
    if (column->dictionary && !is_null(array, i)) {
        i = array->dictionary->offset + integer_at(*column->format, array->buffers[1], i);
        column = column->dictionary;
        array = array->dictionary;
    }
    const char type = *column->format;
    if (type == 'n' || is_null(array, i)) return;
    const void *values = array->buffers[1];
    switch (type) {
    case 'u':
    case 'U':
    case 'v': put_string(t, type, array, i); break;
    case 'e': {
        enum { EXPONENT = 0x7c00 };
        const uint16_t half = ((const uint16_t *)values)[i];
        put_real(t,
                 (half & EXPONENT) != EXPONENT ? tg_half_value(half)
                 : half & 0x3ff                ? NAN
                                               : INFINITY,
                 true);
        break;
    }
    case 'f': put_real(t, ((const float *)values)[i], true); break;
    case 'g': put_real(t, ((const double *)values)[i], false); break;
    case 'd': put_decimal(t, column->format, (const int64_t *)values + 2 * i); break;
    case 't': put_time(t, column->format, values, i); break;
    case 'L': put(t, "%" PRIu64, ((const uint64_t *)values)[i]); break;
    default: put(t, "%" PRId64, integer_at(type, values, i));
    }
}

static tg_status check_stream(const tg_user_table *t, int error)
{
    if (!error) return TG_OK;
    const char *cause = t->table.stream->get_last_error(t->table.stream);
    return tg_fail(TG_FAILED, "the Arrow stream failed: %s", cause ? cause : strerror(error));
}

static tg_status open_stream(tg_user_table *t)
{
    struct ArrowArrayStream *stream = t->table.stream;
    if (!stream->release) return tg_fail(TG_BAD_INPUT, "its Arrow stream has been released");
    const tg_status status = check_stream(t, stream->get_schema(stream, &t->schema));
    if (status) return status;
    if (strcmp(t->schema.format, "+s") != 0)
        return tg_fail(TG_BAD_INPUT, "its Arrow stream has no record batches");
    t->table.column_count = (int)t->schema.n_children;
    for (int c = 0; c < t->table.column_count; c++) {
        const struct ArrowSchema *column = t->schema.children[c];
        if (!is_readable(column))
            return tg_fail(TG_BAD_INPUT,
                           "column %d (%.60s) has the Arrow format '%.20s'; a column must hold numbers, "
                           "text, truth values, dates or timestamps",
                           c + 1, column->name ? column->name : "", column->format);
    }
    return TG_OK;
}

/* Leaves no rows after the last batch. */
static void next_batch(tg_user_table *t)
{
    do {
        if (t->batch.release) t->batch.release(&t->batch);
        t->batch = (struct ArrowArray){0};
        t->status = check_stream(t, t->table.stream->get_next(t->table.stream, &t->batch));
    } while (!t->status && t->batch.release && !t->batch.length);
    t->row = 0;
    t->rows = !t->status && t->batch.release ? t->batch.length : 0;
}

/* ---- Lines ---- */

static void put_header(tg_user_table *t)
{
    for (int c = 0; c < t->table.column_count; c++) {
        const char *name = t->table.stream ? t->schema.children[c]->name : t->table.columns[c].name;
        if (name) put_text(t, name, (int64_t)strlen(name));
        put(t, "%c", c + 1 < t->table.column_count ? ',' : '\n');
    }
}

/* Leaves the line empty after the last row. */
static void put_next_row(tg_user_table *t)
{
    for (int64_t i = 0; i < t->length; i++) t->digest = tg_mix(t->digest + (unsigned char)t->line[i]);
    t->length = t->taken = 0;
    if (t->row == t->rows && t->batch.release) next_batch(t);
    if (t->row == t->rows) {
        snprintf(t->identity.text, sizeof t->identity.text, "a table with digest %016" PRIx64, t->digest);
        return;
    }
    for (int c = 0; c < t->table.column_count; c++) {
        if (t->table.stream)
            put_arrow_value(t, t->schema.children[c], t->batch.children[c], t->batch.offset + t->row);
        else
            put_value(t, &t->table.columns[c], t->row);
        char *end = room_for(t, 1);
        if (end) *end = c + 1 < t->table.column_count ? ',' : '\n', t->length++;
    }
    t->row++;
}

static tg_status read_text(void *context, char *text, size_t size, size_t *count)
{
    tg_user_table *t = context;
    if (t->taken == t->length) put_next_row(t);
    *count = t->status ? 0 : (size_t)tg_min((int64_t)size, t->length - t->taken);
    memcpy(text, t->line + t->taken, *count);
    t->taken += (int64_t)*count;
    return t->status;
}

tg_status tg_user_table_skip(tg_user_table *t)
{
    while (!t->status && t->length) put_next_row(t);
    return t->status;
}

static const char *type_of(const void *context, int column)
{
    static const char *const formats[] = {[TGPIPE_INT32] = "i",
                                          [TGPIPE_INT64] = "l",
                                          [TGPIPE_FLOAT32] = "f",
                                          [TGPIPE_FLOAT64] = "g",
                                          [TGPIPE_TEXT] = "u"};
    const tg_user_table *t = context;
    if (!t->table.stream) return formats[t->table.columns[column].type];
    const struct ArrowSchema *field = t->schema.children[column];
    return (field->dictionary ? field->dictionary : field)->format;
}

static tg_status check_arrays(const tgpipe_table *table)
{
    if (table->rows < 0) return tg_fail(TG_BAD_INPUT, "it has %" PRId64 " rows", table->rows);
    for (int c = 0; c < table->column_count; c++) {
        const tgpipe_column *column = &table->columns[c];
        if (!column->name || (table->rows && !column->values) || (unsigned)column->type > TGPIPE_TEXT)
            return tg_fail(TG_BAD_INPUT, "column %d needs a name, a tgpipe_type and values", c + 1);
    }
    return TG_OK;
}

tg_status tg_user_table_open(tg_user_table *t, const tgpipe_table *given, const char *name)
{
    *t = (tg_user_table){0};
    if (!given) return TG_OK;
    if (!given->path + !given->stream + !given->columns != 2)
        return tg_fail(TG_BAD_INPUT, "%s needs exactly one of a path, an Arrow stream and columns", name);
    t->name = given->path ? given->path : name;
    if (given->path) return TG_OK;

    t->table = *given;
    t->own_source = (tg_text_source){read_text, type_of, t};
    t->source = &t->own_source;
    t->rows = given->rows;
    t->status = given->stream ? open_stream(t) : check_arrays(given);
    if (!t->status && t->table.column_count < 1) t->status = tg_fail(TG_BAD_INPUT, "it has no columns");
    if (!t->status && given->stream) next_batch(t);
    if (!t->status) put_header(t);
    return t->status ? tg_fail(t->status, "%s: %s", name, tg_message()) : TG_OK;
}

void tg_user_table_close(tg_user_table *t)
{
    if (t->batch.release) t->batch.release(&t->batch);
    if (t->schema.release) t->schema.release(&t->schema);
    free(t->line);
}
