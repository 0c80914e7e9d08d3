/* The staged events and nodes, into the data set. */
#include "io/text/state.h"

#include <math.h>

#include "base/progress.h"
#include "base/system.h"

/* Bytes stay bytes, unless they are scaled or filled with a mean. */
static bool stays_bytes(const tg_fields *fields)
{
    return !fields->count || (fields->bytes && !fields->fitted);
}

static tg_status find_shape(const tg_import_state *import, tg_dataset_shape *shape)
{
    const tg_staging *staging = &import->staging;
    const tg_dataset_shape *base = &import->base.shape;
    *shape = *base;
    if (!base->events) {
        const tg_event train_end = staging->split[TG_TRAIN_ROWS].count;
        *shape = (tg_dataset_shape){
            .edge_element = TG_UINT8,
            .node_element = TG_UINT8,
            .has_labels = staging->has_labels,
            .has_outcomes = staging->has_outcomes,
            .has_type_names = staging->has_types,
            .has_names = true,
            .train_end = import->has_splits ? train_end : -1,
            .val_end = import->has_splits ? train_end + staging->split[TG_VAL_ROWS].count : -1,
            .clock = tg_clock_starting_at(staging->events[0].stamp, !staging->real_times)};
    }
    for (int64_t i = 0; staging->has_labels && i < staging->count; i++)
        shape->has_wide_labels |= fabs(staging->labels[i] - (float)staging->labels[i]) > 0;
    shape->events += staging->count;
    shape->nodes = import->nodes.count;
    shape->types = staging->type_names.names.count;
    shape->edge_dim = import->edges.fields.width;
    shape->node_dim = 0;
    if (shape->edge_element != TG_UINT8 || !stays_bytes(&import->edges.fields))
        shape->edge_element = TG_FLOAT32;
    for (int i = 0; i < TG_NODE_FILES; i++) {
        const tg_fields *fields = &import->node_schemas[i].fields;
        shape->node_dim += fields->width;
        if (shape->node_element != TG_UINT8 || !stays_bytes(fields)) shape->node_element = TG_FLOAT32;
    }
    if (tg_max(shape->edge_dim, shape->node_dim) <= TG_MAX_FEATURES) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "there are more than %s features", tg_count_text(TG_MAX_FEATURES).text);
}

static void fill_chunk(const tg_import_state *import, int64_t first, int64_t count, const float *values,
                       const tg_event_columns *chunk)
{
    const tg_staging *staging = &import->staging;
    const tg_fields *fields = &import->edges.fields;
    const tg_base *base = &import->base;
    const uint64_t earliest = base->shape.events ? tg_stamp_ordinal(base->last, !staging->real_times) : 0;
    for (int64_t i = 0; i < count; i++) {
        const tg_staged_event *event = &staging->events[first + i];
        chunk->sources[i] = event->ends[0];
        chunk->destinations[i] = event->ends[1];
        chunk->stamps[i] = tg_staging_ordinal(staging, first + i) < earliest ? base->last : event->stamp;
        if (staging->has_labels) chunk->labels[i] = staging->labels[event->arrival];
        if (staging->has_types) chunk->types[i] = staging->types[event->arrival];
        if (staging->has_outcomes) chunk->outcomes[i] = staging->outcomes[event->arrival];
        if (fields->count)
            tg_fields_expand(fields, values + i * fields->count, chunk->features + i * fields->width);
    }
}

static tg_status write_events(const tg_import_state *import, const tg_dataset_shape *shape,
                              tg_dataset_writer *writer)
{
    const tg_staging *staging = &import->staging;
    const tg_fields *fields = &import->edges.fields;
    tg_arena arena = {0};
    const tg_event_columns chunk = tg_event_columns_take(&arena, shape, 0);
    float *values = tg_arena_take(&arena, chunk.capacity * fields->count, sizeof *values);
    tg_status status = tg_arena_status(&arena, "writing events");
    const tg_progress progress = tg_progress_begin("writing", staging->count, "events");
    for (int64_t first = 0; !status && first < staging->count; first += chunk.capacity) {
        const int64_t count = tg_min(chunk.capacity, staging->count - first);
        status = tg_spool_gather(&fields->spool, staging->order, first, count, values);
        if (!status) fill_chunk(import, first, count, values, &chunk);
        if (!status)
            status = tg_dataset_write_events(writer, import->base.shape.events + first, count, &chunk);
        tg_progress_show(&progress, (double)(first + count));
    }
    tg_progress_end();
    tg_arena_release(&arena);
    return status;
}

/* The files' features lie side by side. Those about the other side of a bipartite stream are zero. */
static tg_status fill_nodes(const tg_import_state *import, tg_node first, int64_t count, int node_dim,
                            float *values, float *rows)
{
    memset(rows, 0, (size_t)(count * node_dim) * sizeof *rows);
    for (tg_node_file kind = TG_OF_NODES; kind < TG_NODE_FILES; kind++) {
        const tg_fields *fields = &import->node_schemas[kind].fields;
        if (!fields->count) continue;
        const tg_status status = tg_spool_gather(&fields->spool, import->node_rows[kind],
                                                 first - import->base.shape.nodes, count, values);
        if (status) return status;
        for (int64_t i = 0; i < count; i++)
            if (tg_import_describes(import, kind, first + i))
                tg_fields_expand(fields, values + i * fields->count, rows + i * node_dim);
        rows += fields->width;
    }
    return TG_OK;
}

static int64_t widest_node_row(const tg_import_state *import, int node_dim)
{
    int64_t widest = node_dim;
    for (int i = 0; i < TG_NODE_FILES; i++) widest = tg_max(widest, import->node_schemas[i].fields.count);
    return widest;
}

static tg_status write_node_features(const tg_import_state *import, int node_dim, tg_dataset_writer *writer)
{
    const tg_node begin = import->base.shape.nodes, end = import->nodes.count;
    const int64_t widest = widest_node_row(import, node_dim);
    const int64_t chunk = tg_min(end - begin, tg_chunk_rows((size_t)widest * sizeof(float)));
    tg_arena arena = {0};
    float *values = tg_arena_take(&arena, chunk * widest, sizeof *values);
    float *rows = tg_arena_take(&arena, chunk * node_dim, sizeof *rows);
    tg_status status = tg_arena_status(&arena, "writing node features");
    for (tg_node first = begin; !status && first < end; first += chunk) {
        const int64_t count = tg_min(chunk, end - first);
        status = fill_nodes(import, first, count, node_dim, values, rows);
        if (!status) status = tg_dataset_write_node_features(writer, first, count, rows);
    }
    tg_arena_release(&arena);
    return status;
}

static tg_status write_texts(tg_import_state *import, const tg_dictionary *from, const char *name,
                             tg_dataset_writer *writer)
{
    const char **texts = tg_dictionary_list(from, &import->arena);
    if (!texts) return tg_arena_status(&import->arena, name);
    return tg_dataset_put_texts(writer, name, from->count, texts);
}

const char *const tg_type_attributes[] = {"source_type", "destination_type", "time_type", "type_type"};

static void write_formats(const tg_import_state *import, tg_dataset_writer *writer)
{
    const tg_text_source *source = import->settings.source;
    const tg_precedent *table = &import->edges.table;
    static const tg_column_kind kinds[] = {TG_COLUMN_SOURCE, TG_COLUMN_DESTINATION, TG_COLUMN_TIME,
                                           TG_COLUMN_TYPE};
    for (int role = 0; source && role < TG_COUNT(kinds); role++) {
        const int column = tg_precedent_column(table, kinds[role]);
        if (column >= 0)
            tg_dataset_set_text(writer, TG_IMPORT_GROUP, tg_type_attributes[role],
                                source->type_of(source->context, column));
    }
}

/* What an append needs. It keeps all this, and the splits, as they are. */
static tg_status write_record(tg_import_state *import, const tg_dataset_shape *shape,
                              tg_dataset_writer *writer)
{
    const tg_import_settings *settings = &import->settings;
    tg_dataset_set_text(writer, TG_IMPORT_GROUP, "input", settings->input);
    if (settings->run_input) tg_dataset_set_text(writer, TG_IMPORT_GROUP, "run_input", settings->run_input);
    tg_dataset_set_text(writer, TG_IMPORT_GROUP, "quotes", tg_quotes_names[settings->quotes]);
    tg_dataset_set_text(writer, TG_IMPORT_GROUP, "missing", tg_missing_names[settings->missing]);
    tg_dataset_set_integer(writer, TG_IMPORT_GROUP, "bipartite", import->staging.bipartite);
    tg_dataset_set_integer(writer, TG_IMPORT_GROUP, "no_comments", settings->no_comments);
    if (shape->has_labels) tg_dataset_set_integer(writer, TG_IMPORT_GROUP, "exact_labels", true);
    write_formats(import, writer);
    if (import->has_splits) tg_dataset_set_integer(writer, "/", "train_end", shape->train_end);
    if (import->has_splits) tg_dataset_set_integer(writer, "/", "val_end", shape->val_end);
    tg_status status = tg_schema_store(&import->edges, writer, TG_IMPORT_GROUP);
    for (int i = 0; !status && i < TG_NODE_FILES; i++)
        status = tg_schema_store(&import->node_schemas[i], writer, tg_node_files[i].group);
    return status;
}

tg_status tg_import_write(tg_import_state *import, tg_dataset_shape *shape)
{
    const tg_numbering *nodes = &import->nodes;
    const bool extending = import->base.shape.events > 0;
    tg_dataset_writer *writer = NULL;
    tg_status status = find_shape(import, shape);
    if (!status)
        status = extending ? tg_dataset_extend(&writer, import->output, &import->base.shape, shape)
                           : tg_dataset_create(&writer, import->output, shape);
    if (!status) status = write_events(import, shape, writer);
    if (!status && shape->node_dim) status = write_node_features(import, shape->node_dim, writer);
    if (!status && nodes->names)
        status = tg_dataset_put_texts(writer, "/nodes/name", nodes->count, nodes->names);
    if (!status && import->staging.bipartite)
        status = tg_dataset_put_bytes(writer, "/nodes/side", nodes->count, nodes->sides);
    if (!status) status = tg_type_names_store(&import->staging.type_names, writer);
    if (!status) status = write_texts(import, &import->inputs, TG_IMPORT_GROUP "/inputs", writer);
    if (!status && import->classes.count && shape->has_labels)
        status = write_texts(import, &import->classes, TG_CLASSES_ARRAY, writer);
    if (!status && !extending) status = write_record(import, shape, writer);
    return tg_dataset_finish(writer, status);
}

/* ---- Into memory ---- */

tg_status tg_new_rows_reserve(tg_new_rows *rows, const tg_dataset_shape *shape)
{
    tg_arena *arena = &rows->arena;
    rows->events = tg_event_columns_take(arena, shape, rows->count);
    rows->node_features = tg_arena_take(arena, rows->nodes * shape->node_dim, sizeof(float));
    rows->names = shape->has_names ? tg_arena_take(arena, rows->nodes, sizeof *rows->names) : NULL;
    rows->sides = tg_arena_take(arena, rows->nodes, sizeof *rows->sides);
    return tg_arena_status(arena, "new events");
}

void tg_new_rows_destroy(tg_new_rows *rows)
{
    tg_dictionary_destroy(&rows->types.names);
    tg_dictionary_destroy(&rows->classes);
    tg_arena_release(&rows->arena);
}

tg_status tg_import_collect(const tg_import_state *import, tg_new_rows *rows)
{
    const tg_dataset_shape *shape = &import->base.shape;
    const tg_numbering *nodes = &import->nodes;
    const tg_fields *fields = &import->edges.fields;
    rows->count = import->staging.count;
    rows->nodes = nodes->count - shape->nodes;
    float *values = tg_arena_take(
        &rows->arena,
        tg_max(rows->count * fields->count, rows->nodes * widest_node_row(import, shape->node_dim)),
        sizeof *values);
    tg_status status = tg_new_rows_reserve(rows, shape);
    if (!status) status = tg_type_names_copy(&rows->types, &import->staging.type_names);
    if (!status && shape->has_labels) status = tg_dictionary_extend(&rows->classes, &import->classes);
    if (!status) status = tg_spool_gather(&fields->spool, import->staging.order, 0, rows->count, values);
    if (status) return status;
    fill_chunk(import, 0, rows->count, values, &rows->events);
    for (tg_node i = 0; rows->names && i < rows->nodes; i++) {
        rows->names[i] = tg_arena_copy_text(&rows->arena, nodes->names[i]);
        rows->sides[i] = nodes->sides[i];
    }
    status = fill_nodes(import, shape->nodes, rows->nodes, shape->node_dim, values, rows->node_features);
    return status ? status : tg_arena_status(&rows->arena, "new events");
}
