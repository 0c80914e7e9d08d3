#include "io/dataset_writer.h"

#include <stdlib.h>

#include "base/system.h"
#include "io/h5.h"

struct tg_dataset_writer {
    tg_h5_file file;
    tg_h5_array sources, destinations, time, labels, edge_features, node_features;
    tg_dataset_shape shape;
};

static hid_t stamp_type(const tg_dataset_shape *shape)
{
    return shape->clock.integer ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE;
}

static void create_arrays(tg_dataset_writer *writer)
{
    tg_h5_file *file = &writer->file;
    const tg_dataset_shape *shape = &writer->shape;
    const hid_t node_type = shape->nodes <= INT32_MAX ? H5T_NATIVE_INT32 : H5T_NATIVE_INT64;
    writer->sources = tg_h5_array_create(file, "/events/src", node_type, shape->events, 0);
    writer->destinations = tg_h5_array_create(file, "/events/dst", node_type, shape->events, 0);
    writer->time = tg_h5_array_create(file, "/events/time", stamp_type(shape), shape->events, 0);
    if (shape->has_labels)
        writer->labels = tg_h5_array_create(file, "/events/label", H5T_NATIVE_FLOAT, shape->events, 0);
    if (shape->edge_dim)
        writer->edge_features =
            tg_h5_array_create(file, "/events/features", H5T_NATIVE_FLOAT, shape->events, shape->edge_dim);
    if (shape->node_dim)
        writer->node_features =
            tg_h5_array_create(file, "/nodes/features", H5T_NATIVE_FLOAT, shape->nodes, shape->node_dim);
    tg_h5_set_integer(file, "/", "num_nodes", shape->nodes);
}

tg_status tg_dataset_create(tg_dataset_writer **created, const char *path, const tg_dataset_shape *shape)
{
    *created = NULL;
    tg_dataset_writer *writer = calloc(1, sizeof *writer);
    if (!writer) return tg_fail(TG_FAILED, "out of memory");
    writer->shape = *shape;
    if (!tg_h5_create(&writer->file, path, TG_DATASET_FORMAT, NULL)) create_arrays(writer);
    if (writer->file.status) return tg_dataset_finish(writer, writer->file.status);
    *created = writer;
    return TG_OK;
}

tg_status tg_dataset_finish(tg_dataset_writer *writer, tg_status status)
{
    if (!writer) return status;
    status = tg_h5_close(&writer->file, status);
    free(writer);
    return status;
}

tg_event_columns tg_event_columns_take(tg_arena *arena, const tg_dataset_shape *shape)
{
    const size_t feature_bytes = (size_t)shape->edge_dim * sizeof(float);
    const size_t row_bytes = 2 * sizeof(tg_node) + sizeof(tg_stamp) + sizeof(float) + feature_bytes;
    tg_event_columns columns = {.capacity = tg_min(shape->events, tg_chunk_rows(row_bytes))};
    columns.sources = tg_arena_take(arena, columns.capacity, sizeof(tg_node));
    columns.destinations = tg_arena_take(arena, columns.capacity, sizeof(tg_node));
    columns.stamps = tg_arena_take(arena, columns.capacity, sizeof(tg_stamp));
    columns.labels = tg_arena_take(arena, columns.capacity, sizeof(float));
    columns.features = tg_arena_take(arena, columns.capacity, feature_bytes);
    return columns;
}

tg_status tg_dataset_write_events(tg_dataset_writer *writer, tg_event first, int64_t count,
                                  const tg_event_columns *events)
{
    tg_h5_write(&writer->sources, first, count, H5T_NATIVE_INT64, events->sources);
    tg_h5_write(&writer->destinations, first, count, H5T_NATIVE_INT64, events->destinations);
    tg_h5_write(&writer->time, first, count, stamp_type(&writer->shape), events->stamps);
    if (writer->shape.has_labels)
        tg_h5_write(&writer->labels, first, count, H5T_NATIVE_FLOAT, events->labels);
    if (writer->shape.edge_dim)
        tg_h5_write(&writer->edge_features, first, count, H5T_NATIVE_FLOAT, events->features);
    return writer->file.status;
}

tg_status tg_dataset_write_node_features(tg_dataset_writer *writer, tg_node first, int64_t count,
                                         const float *rows)
{
    return tg_h5_write(&writer->node_features, first, count, H5T_NATIVE_FLOAT, rows);
}

static void write_texts(const tg_h5_array *array, hid_t type, const char *const *texts)
{
    const size_t width = H5Tget_size(type);
    const int64_t chunk = tg_min(array->rows, tg_chunk_rows(width));
    tg_h5_file *file = array->file;
    tg_arena arena = {0};
    char *padded = tg_arena_take(&arena, chunk, width);
    if (!file->status) file->status = tg_arena_status(&arena, "writing names");
    for (int64_t first = 0; !file->status && first < array->rows; first += chunk) {
        const int64_t count = tg_min(chunk, array->rows - first);
        for (int64_t i = 0; i < count; i++) strncpy(padded + (size_t)i * width, texts[first + i], width);
        tg_h5_write(array, first, count, type, padded);
    }
    tg_arena_release(&arena);
}

tg_status tg_dataset_put_texts(tg_dataset_writer *writer, const char *name, int64_t count,
                               const char *const *texts)
{
    int64_t width = 1;
    for (int64_t i = 0; i < count; i++) width = tg_max(width, (int64_t)strlen(texts[i]));
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, (size_t)width);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    tg_h5_array array = tg_h5_array_create(&writer->file, name, type, count, 0);
    write_texts(&array, type, texts);
    tg_h5_array_close(&array);
    H5Tclose(type);
    return writer->file.status;
}

tg_status tg_dataset_put_bytes(tg_dataset_writer *writer, const char *name, int64_t count,
                               const uint8_t *bytes)
{
    tg_h5_put(&writer->file, name, H5T_NATIVE_UINT8, count, 0, bytes);
    return writer->file.status;
}

void tg_dataset_set_text(tg_dataset_writer *writer, const char *group, const char *name, const char *text)
{
    tg_h5_set_text(&writer->file, group, name, text);
}

void tg_dataset_set_integer(tg_dataset_writer *writer, const char *group, const char *name, int64_t value)
{
    tg_h5_set_integer(&writer->file, group, name, value);
}
