#include "io/hdf5/dataset_writer.h"

#include <stdlib.h>

#include "base/system.h"
#include "io/hdf5/checksum.h"
#include "io/hdf5/dataset_history.h"
#include "io/hdf5/h5_copy.h"
#include "io/hdf5/h5_texts.h"

struct tg_dataset_writer {
    tg_h5_file file, old;
    bool extending; /* `old` is open */
    json_t *record; /* of what an extension replaces */
    tg_h5_array sources, destinations, time, types, labels, outcomes, edge_features, node_features;
    tg_dataset_shape shape;
};

static hid_t stamp_type(const tg_dataset_shape *shape)
{
    return shape->clock.integer ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE;
}

/* Creates an array that begins with the rows of the old file's, if there is one. */
static tg_h5_array create_array(tg_dataset_writer *writer, const char *name, hid_t type, int64_t rows,
                                int columns)
{
    if (!writer->extending || !tg_h5_has(&writer->old, name))
        return tg_h5_array_create(&writer->file, name, type, rows, columns);
    tg_h5_array old = tg_h5_array_open(&writer->old, name);
    if (!writer->file.status) writer->file.status = writer->old.status;
    if (H5Tequal(type, H5T_NATIVE_FLOAT) > 0 && tg_h5_is_wide(&old)) type = H5T_NATIVE_DOUBLE;
    const tg_h5_array array = tg_h5_array_create(&writer->file, name, type, rows, columns);
    tg_h5_copy_rows(&old, &array, old.rows);
    tg_h5_array_close(&old);
    return array;
}

static hid_t feature_type(tg_element element)
{
    return element == TG_UINT8 ? H5T_NATIVE_UINT8 : H5T_NATIVE_FLOAT;
}

/* Every new event's list begins and ends where the last old one ends. */
static void extend_candidates(tg_dataset_writer *writer)
{
    static const char name[] = "/events/candidates/offset";
    if (!tg_h5_has(&writer->old, name)) return;
    tg_h5_file *file = &writer->file;
    const tg_h5_array old = tg_h5_array_open(&writer->old, name);
    if (!file->status &&
        (old.rank != 1 || old.rows != tg_h5_array_open(&writer->old, "/events/src").rows + 1))
        file->status = tg_fail(TG_BAD_INPUT, "%s: %s must have one row more than there are events",
                               file->path.text, name);
    if (file->status) return;
    const tg_h5_array offsets = create_array(writer, name, H5T_NATIVE_INT64, writer->shape.events + 1, 0);
    int64_t ends[1 << 10] = {0};
    tg_h5_read(&offsets, old.rows - 1, 1, H5T_NATIVE_INT64, ends);
    for (int i = 1; i < TG_COUNT(ends); i++) ends[i] = ends[0];
    for (int64_t first = old.rows; first < offsets.rows; first += TG_COUNT(ends))
        tg_h5_write(&offsets, first, tg_min(TG_COUNT(ends), offsets.rows - first), H5T_NATIVE_INT64, ends);
}

static void create_arrays(tg_dataset_writer *writer)
{
    const tg_dataset_shape *shape = &writer->shape;
    const hid_t node_type = shape->nodes <= INT32_MAX ? H5T_NATIVE_INT32 : H5T_NATIVE_INT64;
    writer->sources = create_array(writer, "/events/src", node_type, shape->events, 0);
    writer->destinations = create_array(writer, "/events/dst", node_type, shape->events, 0);
    writer->time = create_array(writer, "/events/time", stamp_type(shape), shape->events, 0);
    if (shape->types)
        writer->types = create_array(writer, "/events/type", H5T_NATIVE_UINT16, shape->events, 0);
    if (shape->has_outcomes)
        writer->outcomes = create_array(writer, "/events/outcome", H5T_NATIVE_DOUBLE, shape->events, 0);
    if (shape->has_labels)
        writer->labels =
            create_array(writer, "/events/label",
                         shape->has_wide_labels ? H5T_NATIVE_DOUBLE : H5T_NATIVE_FLOAT, shape->events, 0);
    if (shape->edge_dim)
        writer->edge_features = create_array(writer, "/events/features", feature_type(shape->edge_element),
                                             shape->events, shape->edge_dim);
    if (shape->node_dim)
        writer->node_features = create_array(writer, "/nodes/features", feature_type(shape->node_element),
                                             shape->nodes, shape->node_dim);
    if (writer->extending) extend_candidates(writer);
    tg_h5_set_integer(&writer->file, "/", "num_nodes", shape->nodes);
}

static tg_status start(tg_dataset_writer **created, const char *path, const tg_dataset_shape *before,
                       const tg_dataset_shape *shape)
{
    *created = NULL;
    if (before && !shape->has_names && !shape->node_dim && tg_dataset_check_node_count(shape))
        return tg_fail(TG_BAD_INPUT, "%s would have %s", path, tg_message());
    tg_dataset_writer *writer = calloc(1, sizeof *writer);
    if (!writer) return tg_fail(TG_FAILED, "out of memory");
    tg_h5_file *file = &writer->file;
    writer->shape = *shape;
    writer->extending = before;
    if (!before)
        tg_h5_create_guarded(file, path, TG_DATASET_FORMAT, NULL);
    else if (!tg_h5_revision_begin(file, &writer->old, path, TG_DATASET_FORMAT))
        writer->record = tg_history_begin(before);
    if (!file->status) create_arrays(writer);
    if (file->status) return tg_dataset_finish(writer, file->status);
    *created = writer;
    return TG_OK;
}

tg_status tg_dataset_create(tg_dataset_writer **created, const char *path, const tg_dataset_shape *shape)
{
    return start(created, path, NULL, shape);
}

tg_status tg_dataset_extend(tg_dataset_writer **created, const char *path, const tg_dataset_shape *before,
                            const tg_dataset_shape *shape)
{
    return start(created, path, before, shape);
}

tg_status tg_dataset_finish(tg_dataset_writer *writer, tg_status status)
{
    if (!writer) return status;
    tg_h5_file *file = &writer->file;
    if (writer->extending && !status) {
        tg_history_write(writer->record, &writer->old, file);
        tg_h5_copy_rest(&writer->old, file, tg_checked_groups);
    }
    if (!status) tg_checksums_write(file, TG_DATASET_FORMAT, true);
    status = writer->extending ? tg_h5_revision_end(file, &writer->old, status) : tg_h5_close(file, status);
    json_decref(writer->record);
    free(writer);
    return status;
}

tg_event_columns tg_event_columns_take(tg_arena *arena, const tg_dataset_shape *shape, int64_t count)
{
    const size_t feature_bytes = (size_t)shape->edge_dim * sizeof(float);
    const size_t row_bytes =
        2 * sizeof(tg_node) + sizeof(tg_stamp) + sizeof(tg_type) + 2 * sizeof(double) + feature_bytes;
    tg_event_columns columns = {.capacity = count ? count : tg_min(shape->events, tg_chunk_rows(row_bytes))};
    columns.sources = tg_arena_take(arena, columns.capacity, sizeof(tg_node));
    columns.destinations = tg_arena_take(arena, columns.capacity, sizeof(tg_node));
    columns.stamps = tg_arena_take(arena, columns.capacity, sizeof(tg_stamp));
    columns.labels = tg_arena_take(arena, columns.capacity, sizeof(double));
    columns.types = tg_arena_take(arena, shape->types ? columns.capacity : 0, sizeof(tg_type));
    columns.outcomes = tg_arena_take(arena, shape->has_outcomes ? columns.capacity : 0, sizeof(double));
    columns.features = tg_arena_take(arena, columns.capacity, feature_bytes);
    return columns;
}

tg_status tg_dataset_write_events(tg_dataset_writer *writer, tg_event first, int64_t count,
                                  const tg_event_columns *events)
{
    tg_h5_write(&writer->sources, first, count, H5T_NATIVE_INT64, events->sources);
    tg_h5_write(&writer->destinations, first, count, H5T_NATIVE_INT64, events->destinations);
    tg_h5_write(&writer->time, first, count, stamp_type(&writer->shape), events->stamps);
    if (writer->shape.types) tg_h5_write(&writer->types, first, count, H5T_NATIVE_UINT16, events->types);
    if (writer->shape.has_outcomes)
        tg_h5_write(&writer->outcomes, first, count, H5T_NATIVE_DOUBLE, events->outcomes);
    if (writer->shape.has_labels)
        tg_h5_write(&writer->labels, first, count, H5T_NATIVE_DOUBLE, events->labels);
    if (writer->shape.edge_dim)
        tg_h5_write(&writer->edge_features, first, count, H5T_NATIVE_FLOAT, events->features);
    return writer->file.status;
}

tg_status tg_dataset_write_node_features(tg_dataset_writer *writer, tg_node first, int64_t count,
                                         const float *rows)
{
    return tg_h5_write(&writer->node_features, first, count, H5T_NATIVE_FLOAT, rows);
}

tg_status tg_dataset_put_late(tg_dataset_writer *writer, const tg_late_value *changes, int64_t count)
{
    tg_h5_file *file = &writer->file;
    const int64_t earlier = writer->extending ? writer->shape.late_values : 0;
    if (file->status || !count) return file->status;
    const tg_h5_array list =
        create_array(writer, TG_LATE_VALUES, H5T_NATIVE_DOUBLE, earlier + count, TG_LATE_VALUE_WIDTH);
    tg_h5_write(&list, earlier, count, H5T_NATIVE_DOUBLE, changes);
    if (!writer->extending) return file->status;
    tg_history_note_late(writer->record, earlier);
    tg_late_values_write(changes, count, false, file);
    return file->status;
}

tg_status tg_dataset_put_texts(tg_dataset_writer *writer, const char *name, int64_t count,
                               const char *const *texts)
{
    tg_h5_file *file = &writer->file;
    if (!file->status && writer->extending && strcmp(name, "/nodes/name") != 0)
        file->status = tg_history_note_texts(writer->record, &writer->old, name, count, texts);
    return file->status ? file->status : tg_h5_put_texts(file, name, count, texts);
}

tg_status tg_dataset_put_bytes(tg_dataset_writer *writer, const char *name, int64_t count,
                               const uint8_t *bytes)
{
    tg_h5_put(&writer->file, name, H5T_NATIVE_UINT8, count, 0, bytes);
    return writer->file.status;
}

tg_status tg_dataset_put_reals(tg_dataset_writer *writer, const char *name, int64_t count,
                               const double *reals)
{
    tg_h5_put(&writer->file, name, H5T_NATIVE_DOUBLE, count, 0, reals);
    return writer->file.status;
}

void tg_dataset_set_text(tg_dataset_writer *writer, const char *group, const char *name, const char *text)
{
    if (writer->extending) tg_history_note_attribute(writer->record, &writer->old, group, name);
    tg_h5_set_text(&writer->file, group, name, text);
}

void tg_dataset_set_integer(tg_dataset_writer *writer, const char *group, const char *name, int64_t value)
{
    if (writer->extending) tg_history_note_attribute(writer->record, &writer->old, group, name);
    tg_h5_set_integer(&writer->file, group, name, value);
}

void tg_dataset_copy_group(tg_dataset_writer *writer, tg_h5_file *from, const char *group,
                           const char *omitted)
{
    tg_h5_file *file = &writer->file;
    if (file->status || !tg_h5_has(from, group)) return;
    tg_h5_check(file, H5Ocopy(from->id, group, file->id, group, H5P_DEFAULT, H5P_DEFAULT), group);
    if (tg_h5_has(file, omitted)) tg_h5_check(file, H5Ldelete(file->id, omitted, H5P_DEFAULT), omitted);
}
