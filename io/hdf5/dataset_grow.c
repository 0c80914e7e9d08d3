/* Adds nodes, events and late values to an open data set. Its file stays as it is. */
#include "io/hdf5/dataset_state.h"

void tg_dataset_add_spare_nodes(tg_dataset *dataset, tg_node count)
{
    dataset->shape.nodes += count;
    dataset->shape.spare_nodes += count;
}

tg_status tg_dataset_append(tg_dataset *dataset, const tg_event_columns *events, int64_t count,
                            const float *node_features, tg_node nodes)
{
    tg_dataset_shape *shape = &dataset->shape;
    const struct {
        const tg_h5_array *array;
        const void *values;
        int64_t count;
        size_t row_bytes;
    } parts[TG_APPENDED_ARRAYS] = {
        {&dataset->nodes[TG_SOURCES], events->sources, count, sizeof(tg_node)},
        {&dataset->nodes[TG_DESTINATIONS], events->destinations, count, sizeof(tg_node)},
        {&dataset->time, events->stamps, count, sizeof(tg_stamp)},
        {&dataset->types, events->types, shape->types ? count : 0, sizeof(tg_type)},
        {&dataset->labels, events->labels, shape->has_labels ? count : 0, sizeof(double)},
        {&dataset->outcomes, events->outcomes, shape->has_outcomes ? count : 0, sizeof(double)},
        {&dataset->features[TG_EDGE_FEATURES], events->features, count,
         (size_t)tg_packed_words(shape->edge_dim, shape->edge_element) * sizeof(float)},
        {&dataset->features[TG_NODE_FEATURES], node_features, nodes,
         (size_t)tg_packed_words(shape->node_dim, shape->node_element) * sizeof(float)}};
    for (int i = 0; i < TG_APPENDED_ARRAYS; i++) {
        const size_t row_bytes = parts[i].row_bytes;
        void *room = NULL;
        if (!parts[i].count || !row_bytes) continue;
        tg_status status = tg_appended_reserve(&dataset->appended[i],
                                               i == TG_APPENDED_ARRAYS - 1 ? shape->nodes - shape->spare_nodes
                                                                           : shape->events,
                                               parts[i].count, row_bytes, &room);
        if (!status && i >= TG_APPENDED_FEATURES)
            status = tg_appended_pack(parts[i].array, parts[i].values, parts[i].count, room);
        if (status) return status;
        if (i < TG_APPENDED_FEATURES) memcpy(room, parts[i].values, (size_t)count * row_bytes);
    }
    for (int i = 0; i < TG_APPENDED_ARRAYS; i++)
        dataset->appended[i].count += parts[i].row_bytes ? parts[i].count : 0;
    for (int64_t i = 0; i < parts[TG_APPENDED_TYPES].count; i++)
        shape->types = (int)tg_max(shape->types, events->types[i] + 1);
    shape->events += count;
    shape->nodes += nodes;
    return TG_OK;
}

tg_status tg_dataset_spill(tg_dataset *dataset)
{
    tg_status status = TG_OK;
    for (int i = 0; !status && i < TG_APPENDED_ARRAYS; i++) status = tg_appended_spill(&dataset->appended[i]);
    return status;
}

tg_status tg_dataset_reserve_late(tg_dataset *dataset, int64_t count)
{
    return tg_late_values_reserve(&dataset->added_late, count);
}

void tg_dataset_add_late(tg_dataset *dataset, const tg_late_values *changes)
{
    tg_late_values_merge(&dataset->added_late, changes);
    dataset->shape.late_values += changes->count;
}
