#include "partition/method.h"

#include "partition/partition.h"
#include "partition/placers.h"

const char *const tg_partition_method_names[] = {"hash",         "roundrobin",   "edgecount",
                                                 "timestampsum", "timestampavg", "fennel",
                                                 "fennel-edge",  "metis",        NULL};

static tg_status place_by_hash(tg_placing *placing)
{
    const tg_partition hash = {.nodes = placing->nodes, .parts = placing->parts};
    for (tg_node node = 0; node < hash.nodes; node++)
        tg_place(placing, node, tg_partition_owner(&hash, node));
    return TG_OK;
}

static tg_status (*const placers[])(tg_placing *) = {
    [TG_PARTITION_HASH] = place_by_hash,
    [TG_PARTITION_ROUND_ROBIN] = tg_place_least_loaded,
    [TG_PARTITION_EDGE_COUNT] = tg_place_least_loaded,
    [TG_PARTITION_TIMESTAMP_SUM] = tg_place_least_loaded,
    [TG_PARTITION_TIMESTAMP_AVERAGE] = tg_place_least_loaded,
    [TG_PARTITION_FENNEL] = tg_place_fennel,
    [TG_PARTITION_FENNEL_EDGE] = tg_place_fennel,
    [TG_PARTITION_METIS] = tg_place_metis,
};

/* Each node without events goes to the first of the parts that have the fewest nodes. */
static void place_isolated(tg_placing *placing)
{
    for (tg_node node = 0; node < placing->nodes; node++) {
        if (placing->owners[node] != TG_UNPLACED) continue;
        int smallest = 0;
        for (int part = 1; part < placing->parts; part++)
            if (placing->sizes[part] < placing->sizes[smallest]) smallest = part;
        tg_place(placing, node, smallest);
    }
}

tg_status tg_partition_compute(int32_t *owners, tg_partition_method method, int parts, tg_dataset *dataset)
{
    const tg_node nodes = tg_dataset_shape_of(dataset)->nodes;
    for (tg_node node = 0; node < nodes; node++) owners[node] = TG_UNPLACED;
    tg_placing placing = {
        .dataset = dataset, .method = method, .nodes = nodes, .parts = parts, .owners = owners};
    placing.sizes = tg_arena_take(&placing.scratch, parts, sizeof *placing.sizes);
    tg_status status = tg_arena_status(&placing.scratch, "partitioning");
    if (!status) status = placers[method](&placing);
    if (!status) place_isolated(&placing);
    tg_arena_release(&placing.scratch);
    return status;
}
