#include "io/text/json_lines.h"

#include <jansson.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/text.h"
#include "io/text/rows.h"

enum { KEYED_RECORDS = 5000, BLOCK_BYTES = 1 << 16 };

/* Bytes, of which the first `taken` are used up. */
typedef struct {
    char *bytes;
    int64_t size, capacity, taken;
} buffer;

struct tg_json_lines {
    tg_input *input;
    bool ended;
    buffer in, out;
    json_t *keys; /* as those of an object, in the columns' order */
    tg_status status;
};

static void put(tg_json_lines *j, buffer *to, const char *bytes, size_t size)
{
    if (!j->status)
        j->status =
            tg_array_reserve((void *)&to->bytes, &to->capacity, to->size + (int64_t)size + 1, 1, "a line");
    if (j->status) return;
    memcpy(to->bytes + to->size, bytes, size);
    to->size += (int64_t)size;
    to->bytes[to->size] = '\0';
}

bool tg_json_lines_begin(const char *text)
{
    text += strspn(text, " \t\r\n");
    return *text == '{' && text[1 + strspn(text + 1, " ")] == '"';
}

/* ---- Records ---- */

// NOLINTNEXTLINE(misc-no-recursion): as deep as the record, which Jansson limits
static void flatten(json_t *flat, const char *prefix, json_t *object)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        char name[256];
        snprintf(name, sizeof name, "%s%s%s", prefix, *prefix ? "." : "", key);
        if (json_is_object(value))
            flatten(flat, name, value);
        else
            json_object_set_nocheck(flat, name, value);
    }
}

/* A new object of the line's values by their columns' names. NULL for an empty line, or after a failure. */
static json_t *parse(const char *line, size_t length, tg_status *status)
{
    if (strspn(line, " \t\r") >= length) return NULL;
    json_error_t error;
    json_t *record = json_loadb(line, length, 0, &error),
           *flat = json_is_object(record) ? json_object() : NULL;
    if (flat) flatten(flat, "", record);
    if (!flat)
        *status = tg_fail(TG_BAD_INPUT, "it is not one JSON object, as each line of JSON Lines is%s%s",
                          record ? "" : ": ", record ? "" : error.text);
    json_decref(record);
    return flat;
}

/* The length of the next line, which it reads to its end. */
static size_t find_line(tg_json_lines *j)
{
    buffer *in = &j->in;
    for (char block[BLOCK_BYTES];;) {
        const size_t left = (size_t)(in->size - in->taken);
        const char *end = memchr(in->bytes + in->taken, '\n', left);
        if (end || j->ended || j->status) return end ? (size_t)(end - in->bytes - in->taken) : left;
        memmove(in->bytes, in->bytes + in->taken, left);
        *in = (buffer){in->bytes, (int64_t)left, in->capacity, 0};
        size_t count = 0;
        j->status = left > TG_MAX_ROW_BYTES ? tg_fail(TG_BAD_INPUT, "the row is longer than %s",
                                                      tg_bytes_text(TG_MAX_ROW_BYTES).text)
                                            : tg_input_read(j->input, block, sizeof block, &count);
        put(j, in, block, count);
        j->ended = !count;
    }
}

/* ---- Cells ---- */

static void put_quoted(tg_json_lines *j, const char *text)
{
    for (size_t plain = 0; *text; text += plain + (text[plain] != '\0')) {
        plain = strcspn(text, "\"\r\n");
        put(j, &j->out, text, plain);
        if (text[plain])
            put(j, &j->out, text[plain] == '"' ? "\"\"" : text[plain] == '\n' ? "\\n" : "\\r", 2);
    }
}

static void put_plain(tg_json_lines *j, const json_t *value)
{
    tg_short_text number = {""};
    if (json_is_integer(value)) snprintf(number.text, sizeof number.text, "%lld", json_integer_value(value));
    if (json_is_real(value)) snprintf(number.text, sizeof number.text, "%.17g", json_real_value(value));
    put_quoted(j, json_is_string(value)  ? json_string_value(value)
                  : json_is_true(value)  ? "true"
                  : json_is_false(value) ? "false"
                                         : number.text);
}

/* With NULL for `record`, the header. */
static void put_row(tg_json_lines *j, const json_t *record)
{
    const char *key = NULL;
    const json_t *unused = NULL;
    json_object_foreach (j->keys, key, unused) {
        const json_t *value = json_object_get(record, key);
        if (j->out.size) put(j, &j->out, ",", 1);
        put(j, &j->out, "\"", 1);
        if (!record) put_quoted(j, key);
        put_plain(j, value);
        for (size_t i = 0; i < json_array_size(value); i++) {
            put_quoted(j, i ? "|" : "");
            put_plain(j, json_array_get(value, i));
        }
        put(j, &j->out, "\"", 1);
    }
}

/* A line that is at fault is left for its own error. */
static void find_keys(tg_json_lines *j)
{
    const char *line = j->in.bytes, *const end = line + j->in.size;
    tg_status status = TG_OK;
    for (int i = 0; !status && i < KEYED_RECORDS && line < end; i++) {
        const size_t length = strcspn(line, "\n");
        json_t *record = parse(line, length, &status);
        json_object_update_missing(j->keys, record);
        json_decref(record);
        line += length + 1;
    }
}

tg_status tg_json_lines_open(tg_json_lines **opened, tg_input *input, const char *start, size_t size)
{
    tg_json_lines *j = *opened = calloc(1, sizeof *j);
    if (j) *j = (tg_json_lines){input, .keys = json_object()};
    if (!j || !j->keys) return tg_fail(TG_FAILED, "out of memory");
    put(j, &j->in, start, size);
    if (!j->status) find_keys(j);
    put_row(j, NULL);
    put(j, &j->out, "\n", 1);
    return j->status;
}

void tg_json_lines_close(tg_json_lines *j)
{
    if (!j) return;
    json_decref(j->keys);
    free(j->in.bytes);
    free(j->out.bytes);
    free(j);
}

static void convert_line(tg_json_lines *j)
{
    const size_t length = find_line(j);
    j->out.size = j->out.taken = 0;
    if (j->status || j->in.taken == j->in.size) return;
    json_t *record = parse(j->in.bytes + j->in.taken, length, &j->status);
    j->in.taken = tg_min(j->in.size, j->in.taken + (int64_t)length + 1);
    if (record) put_row(j, record);
    put(j, &j->out, "\n", 1);
    json_decref(record);
}

tg_status tg_json_lines_read(tg_json_lines *j, char *text, size_t size, size_t *count)
{
    buffer *out = &j->out;
    if (out->taken == out->size) convert_line(j);
    *count = j->status ? 0 : (size_t)tg_min((int64_t)size, out->size - out->taken);
    memcpy(text, out->bytes + out->taken, *count);
    out->taken += (int64_t)*count;
    return j->status;
}
