#include "partition/quality.h"

#include "io/hdf5/provenance.h"
#include "partition/window.h"

static tg_status measure_events(tg_partition_quality *quality, const int32_t *owners, int64_t *loads,
                                tg_dataset *dataset)
{
    const uint64_t origin = tg_dataset_shape_of(dataset)->clock.origin;
    tg_window window = tg_window_open(dataset, true);
    while (tg_window_advance(&window))
        for (tg_row i = 0; i < window.count; i++) {
            const tg_node source = window.ends[TG_SOURCES][i], destination = window.ends[TG_DESTINATIONS][i];
            loads[owners[source]]++;
            loads[owners[destination]] += source != destination;
            quality->cut += owners[source] != owners[destination];
            quality->fingerprint +=
                tg_event_fingerprint(window.first + i, source, destination, window.times[i] + origin);
        }
    return tg_window_close(&window);
}

static double largest_share(const int64_t *amounts, int parts)
{
    int64_t total = 0, largest = 0;
    for (int part = 0; part < parts; part++) {
        total += amounts[part];
        largest = tg_max(largest, amounts[part]);
    }
    return (double)largest / (double)total;
}

tg_status tg_partition_measure(tg_partition_quality *quality, const int32_t *owners, int parts,
                               tg_dataset *dataset)
{
    const tg_node nodes = tg_dataset_shape_of(dataset)->nodes;
    *quality = (tg_partition_quality){0};
    tg_arena arena = {0};
    int64_t *loads = tg_arena_take(&arena, parts, sizeof *loads);
    int64_t *sizes = tg_arena_take(&arena, parts, sizeof *sizes);
    tg_status status = tg_arena_status(&arena, "measuring the partition");
    if (!status) status = measure_events(quality, owners, loads, dataset);
    if (!status) {
        for (tg_node node = 0; node < nodes; node++) sizes[owners[node]]++;
        quality->edge_share = largest_share(loads, parts);
        quality->node_share = largest_share(sizes, parts);
    }
    tg_arena_release(&arena);
    return status;
}
