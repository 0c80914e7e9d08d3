/* Sorting staged events, numbering their nodes and categories, and writing them out. */
#include "io/import/staging.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    tg_staging *staging;
    int edge_dim;
    tg_event_columns chunk;
    float *values; /* a chunk of the spool, in time order */

    /* A number is stored plus one, so that zero stands for none yet. */
    uint32_t *node_numbers[2]; /* by dictionary, then code */
    uint32_t nodes;            /* numbered so far */
    const char **node_names;
    uint8_t *node_sides;
    int *category_numbers; /* by a field's first feature plus code */
    int *categories;       /* by field: numbered so far */
    tg_arena arena;
} output;

enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };

static uint64_t ordinal(const tg_staging *staging, int64_t index)
{
    return tg_stamp_ordinal(staging->events[index].stamp, !staging->real_times);
}

/* Copies the events to `sorted`, stably ordered by the digit of their times that begins at bit `shift`. */
static void sort_by_digit(const tg_staging *staging, int shift, tg_staged_event *sorted)
{
    int64_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < staging->count; i++) starts[1 + (ordinal(staging, i) >> shift) % DIGITS]++;
    for (int digit = 0; digit < DIGITS; digit++) starts[digit + 1] += starts[digit];
    for (int64_t i = 0; i < staging->count; i++)
        sorted[starts[(ordinal(staging, i) >> shift) % DIGITS]++] = staging->events[i];
}

/* A radix sort over the bits in which the times differ. qsort took as long as all of the parsing. */
static tg_status sort_events(tg_staging *staging)
{
    tg_staged_event *spare = calloc((size_t)staging->count, sizeof *spare);
    if (!spare)
        return tg_fail(TG_FAILED, "not enough memory to sort %s events", tg_count_text(staging->count).text);
    uint64_t differing = 0;
    for (int64_t i = 1; i < staging->count; i++) differing |= ordinal(staging, i) ^ ordinal(staging, 0);
    for (int shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((differing >> shift) % DIGITS == 0) continue;
        sort_by_digit(staging, shift, spare);
        tg_staged_event *sorted = spare;
        spare = staging->events;
        staging->events = sorted;
    }
    staging->capacity = staging->count;
    free(spare);
    return TG_OK;
}

static tg_node number_node(output *out, int side, int32_t code)
{
    uint32_t *number = &out->node_numbers[side][code];
    if (!*number) {
        out->node_names[out->nodes] = tg_dictionary_text(&out->staging->ids[side], code);
        out->node_sides[out->nodes] = (uint8_t)side;
        *number = ++out->nodes;
    }
    return *number - 1;
}

static tg_status read_spool(FILE *spool, char *data, size_t size, off_t offset)
{
    for (size_t done = 0; done < size;) {
        const ssize_t count = pread(fileno(spool), data + done, size - done, offset + (off_t)done);
        if (count <= 0)
            return tg_fail(TG_FAILED, "cannot read a temporary file back: %s",
                           count ? strerror(errno) : "it is cut short");
        done += (size_t)count;
    }
    return TG_OK;
}

/* Fetches the values of `events`, with one read for each run that arrived together. */
static tg_status gather_values(const output *out, const tg_staged_event *events, int64_t count)
{
    const size_t row_bytes = (size_t)tg_staging_value_count(out->staging) * sizeof(float);
    tg_status status = TG_OK;
    for (int64_t first = 0, end = 1; !status && row_bytes && first < count; first = end++) {
        while (end < count && events[end].arrival == events[end - 1].arrival + 1) end++;
        status = read_spool(out->staging->spool, (char *)out->values + (size_t)first * row_bytes,
                            (size_t)(end - first) * row_bytes, events[first].arrival * (off_t)row_bytes);
    }
    return status;
}

static void expand_fields(const output *out, const float *values, float *features)
{
    for (int i = 0, at = 0; i < out->staging->field_count; i++) {
        const tg_staged_field *field = &out->staging->fields[i];
        if (!field->category) {
            features[at++] = values[i];
            continue;
        }
        int *number = &out->category_numbers[at + (int)values[i]];
        if (!*number) *number = ++out->categories[i];
        memset(features + at, 0, (size_t)field->texts.count * sizeof *features);
        features[at + *number - 1] = 1;
        at += field->texts.count;
    }
}

static tg_status write_chunk(output *out, tg_event first, int64_t count, tg_dataset_writer *writer)
{
    const tg_staging *staging = out->staging;
    const tg_staged_event *events = staging->events + first;
    const tg_status status = gather_values(out, events, count);
    if (status) return status;
    for (int64_t i = 0; i < count; i++) {
        const float *values = out->values + i * tg_staging_value_count(staging);
        out->chunk.sources[i] = number_node(out, 0, events[i].ends[0]);
        out->chunk.destinations[i] = number_node(out, staging->bipartite, events[i].ends[1]);
        out->chunk.stamps[i] = events[i].stamp;
        if (staging->has_labels) out->chunk.labels[i] = values[staging->field_count];
        expand_fields(out, values, out->chunk.features + i * out->edge_dim);
    }
    return tg_dataset_write_events(writer, first, count, &out->chunk);
}

/* A category's features are called NAME=TEXT. */
static const char *category_name(tg_arena *arena, const tg_staged_field *field, int32_t code)
{
    const char *text = tg_dictionary_text(&field->texts, code);
    const size_t size = strlen(field->name) + strlen(text) + sizeof "=";
    char *name = tg_arena_take(arena, (int64_t)size, 1);
    if (name) snprintf(name, size, "%s=%s", field->name, text);
    return name;
}

static tg_status write_feature_names(output *out, tg_dataset_writer *writer)
{
    const char **names = tg_arena_take(&out->arena, out->edge_dim, sizeof *names);
    for (int i = 0, at = 0; names && i < out->staging->field_count; i++) {
        const tg_staged_field *field = &out->staging->fields[i];
        if (!field->category) names[at++] = field->name;
        for (int32_t code = 0; code < field->texts.count; code++)
            names[at + out->category_numbers[at + code] - 1] = category_name(&out->arena, field, code);
        at += field->texts.count;
    }
    const tg_status status = tg_arena_status(&out->arena, "naming features");
    return status ? status : tg_dataset_put_texts(writer, "/import/features", out->edge_dim, names);
}

static tg_status take_memory(output *out, const tg_dataset_shape *shape)
{
    const tg_staging *staging = out->staging;
    tg_arena *arena = &out->arena;
    out->chunk = tg_event_columns_take(arena, shape);
    out->values = tg_arena_take(arena, out->chunk.capacity * tg_staging_value_count(staging), sizeof(float));
    for (int side = 0; side < TG_COUNT(staging->ids); side++)
        out->node_numbers[side] = tg_arena_take(arena, staging->ids[side].count, sizeof(uint32_t));
    out->node_names = tg_arena_take(arena, shape->nodes, sizeof *out->node_names);
    out->node_sides = tg_arena_take(arena, shape->nodes, sizeof *out->node_sides);
    out->category_numbers = tg_arena_take(arena, shape->edge_dim, sizeof(int));
    out->categories = tg_arena_take(arena, staging->field_count, sizeof(int));
    return tg_arena_status(arena, "numbering nodes");
}

tg_status tg_staging_write(tg_staging *staging, const tg_dataset_shape *shape, tg_dataset_writer *writer)
{
    if (staging->spool && fflush(staging->spool))
        return tg_fail(TG_FAILED, "cannot write a temporary file beside the output: %s", strerror(errno));
    output out = {.staging = staging, .edge_dim = shape->edge_dim};
    tg_status status = staging->unsorted ? sort_events(staging) : TG_OK;
    if (!status) status = take_memory(&out, shape);
    for (tg_event first = 0; !status && first < shape->events; first += out.chunk.capacity)
        status = write_chunk(&out, first, tg_min(out.chunk.capacity, shape->events - first), writer);
    if (!status) status = tg_dataset_put_texts(writer, "/nodes/name", shape->nodes, out.node_names);
    if (!status && staging->bipartite)
        status = tg_dataset_put_bytes(writer, "/nodes/side", shape->nodes, out.node_sides);
    if (!status && shape->edge_dim) status = write_feature_names(&out, writer);
    tg_arena_release(&out.arena);
    return status;
}
