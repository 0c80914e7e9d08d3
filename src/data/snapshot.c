#include "data/snapshot.h"

#include "base/system.h"
#include "io/hdf5/dataset_writer.h"
#include "io/text/state.h"

static tg_status copy_events(tg_dataset *dataset, const tg_dataset_shape *shape, tg_dataset_writer *writer,
                             tg_arena *arena)
{
    const tg_event_columns chunk = tg_event_columns_take(arena, shape, 0);
    tg_time *times = tg_arena_take(arena, chunk.capacity, sizeof *times);
    float *packed = tg_arena_take(arena, chunk.capacity * shape->edge_dim, sizeof *packed);
    tg_status status = tg_arena_status(arena, "writing events");
    for (tg_event first = 0; !status && first < shape->events; first += chunk.capacity) {
        const int64_t count = tg_min(chunk.capacity, shape->events - first);
        status = tg_dataset_read_nodes(dataset, TG_SOURCES, first, count, chunk.sources);
        if (!status)
            status = tg_dataset_read_nodes(dataset, TG_DESTINATIONS, first, count, chunk.destinations);
        if (!status) status = tg_dataset_read_times(dataset, first, count, times);
        for (int64_t i = 0; !status && i < count; i++)
            chunk.stamps[i] = tg_clock_stamp(shape->clock, times[i]);
        if (!status && shape->has_labels)
            status = tg_dataset_read_labels(dataset, first, count, chunk.labels);
        if (!status && shape->types) status = tg_dataset_read_types(dataset, first, count, chunk.types);
        if (!status && shape->has_outcomes)
            status = tg_dataset_read_outcomes(dataset, first, count, chunk.outcomes);
        if (!status)
            status =
                tg_dataset_read_unpacked(dataset, TG_EDGE_FEATURES, first, count, packed, chunk.features);
        if (!status) status = tg_dataset_write_events(writer, first, count, &chunk);
    }
    return status;
}

static tg_status copy_node_features(tg_dataset *dataset, const tg_dataset_shape *shape,
                                    tg_dataset_writer *writer, tg_arena *arena)
{
    const int64_t chunk = tg_min(shape->nodes, tg_chunk_rows((size_t)shape->node_dim * sizeof(float)));
    float *packed = tg_arena_take(arena, chunk * shape->node_dim, sizeof *packed),
          *rows = tg_arena_take(arena, chunk * shape->node_dim, sizeof *rows);
    tg_status status = tg_arena_status(arena, "writing node features");
    for (tg_node first = 0; !status && first < shape->nodes; first += chunk) {
        const int64_t count = tg_min(chunk, shape->nodes - first);
        status = tg_dataset_read_unpacked(dataset, TG_NODE_FEATURES, first, count, packed, rows);
        if (!status) status = tg_dataset_write_node_features(writer, first, count, rows);
    }
    return status;
}

static tg_status copy_late_values(tg_dataset *dataset, tg_dataset_writer *writer, tg_arena *arena)
{
    const int64_t count = tg_dataset_shape_of(dataset)->late_values;
    tg_late_value *changes = tg_arena_take(arena, count, sizeof *changes);
    const tg_status status =
        changes ? tg_dataset_read_late(dataset, 0, count, changes) : tg_arena_status(arena, "late labels");
    return status ? status : tg_dataset_put_late(writer, changes, count);
}

static tg_status write_classes(const tg_dictionary *classes, tg_dataset_writer *writer, tg_arena *arena)
{
    const char **words = tg_dictionary_list(classes, arena);
    return words ? tg_dataset_put_texts(writer, TG_CLASSES_ARRAY, classes->count, words)
                 : tg_arena_status(arena, "the classes");
}

tg_status tg_snapshot_write(const char *path, tg_dataset *dataset, const tg_ids *ids, tg_event train_end,
                            tg_event val_end)
{
    tg_dataset_shape shape = ids->shape;
    tg_dataset_writer *writer = NULL;
    tg_arena arena = {0};
    shape.has_wide_labels = true;
    tg_status status = tg_dataset_create(&writer, path, &shape);
    if (!status) status = copy_events(dataset, &shape, writer, &arena);
    if (!status) status = copy_late_values(dataset, writer, &arena);
    if (!status) status = tg_type_names_store(&ids->type_names, writer);
    if (!status && shape.node_dim) status = copy_node_features(dataset, &shape, writer, &arena);
    if (!status && ids->names) status = tg_dataset_put_texts(writer, "/nodes/name", shape.nodes, ids->names);
    if (!status && ids->sides) status = tg_dataset_put_bytes(writer, "/nodes/side", shape.nodes, ids->sides);
    if (!status) {
        tg_dataset_set_integer(writer, "/", "train_end", train_end);
        tg_dataset_set_integer(writer, "/", "val_end", val_end);
        tg_h5_resume(ids->file);
        tg_dataset_copy_group(writer, ids->file, TG_IMPORT_GROUP, TG_CLASSES_ARRAY);
        tg_h5_suspend(ids->file);
    }
    if (!status && ids->classes.count) status = write_classes(&ids->classes, writer, &arena);
    tg_arena_release(&arena);
    return tg_dataset_finish(writer, status);
}
