#include "partition/choose.h"

#include <errno.h>
#include <unistd.h>

#include "base/names.h"
#include "io/hdf5/partition_table.h"
#include "partition/method.h"

/* A method's name wins over a file of that name. */
static tg_status find_owners(int32_t *owners, const char *choice, const tg_partition_scope *scope,
                             tg_dataset *dataset)
{
    int method = 0;
    const tg_status unknown = tg_names_find(tg_partition_method_names, choice,
                                            "the partition is neither a file nor a method", &method);
    if (!unknown) return tg_partition_compute(owners, (tg_partition_method)method, scope->parts, dataset);
    if (access(choice, F_OK) && errno == ENOENT) return unknown;
    return tg_partition_table_read(choice, scope, owners);
}

static tg_status make_homes(tg_partition *partition, const int32_t *owners, tg_arena *arena)
{
    partition->homes = tg_arena_take(arena, partition->nodes, sizeof *partition->homes);
    partition->room = partition->nodes;
    partition->sizes = tg_arena_take(arena, partition->parts, sizeof *partition->sizes);
    const tg_status status = tg_arena_status(arena, "the partition table");
    for (tg_node node = 0; !status && node < partition->nodes; node++) {
        const int64_t row = partition->sizes[owners[node]]++;
        if (row == INT32_MAX)
            return tg_fail(TG_BAD_INPUT, "part %d has more than the %s nodes that a rank can hold",
                           owners[node], tg_count_text(INT32_MAX).text);
        partition->homes[node] = (tg_home){owners[node], (tg_row)row};
    }
    return status;
}

tg_status tg_partition_choose(tg_partition *partition, const char *choice, tg_dataset *dataset,
                              uint64_t fingerprint, const tg_comm *comm, tg_arena *arena)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    *partition = (tg_partition){.nodes = shape->nodes, .parts = comm->size};
    if (tg_names_equal(choice, tg_partition_method_names[TG_PARTITION_HASH])) return TG_OK;

    /* A stored table leaves any spare nodes to part 0. */
    const tg_partition_scope scope = {comm->size, shape->events, shape->nodes - shape->spare_nodes,
                                      fingerprint};
    tg_arena scratch = {0};
    int32_t *owners = tg_arena_take(&scratch, shape->nodes, sizeof *owners);
    tg_status status = tg_arena_status(&scratch, "the partition table");
    if (!status && !comm->rank) status = find_owners(owners, choice, &scope, dataset);
    status = tg_comm_agree(comm, status);
    if (!status) tg_comm_broadcast(comm, owners, (size_t)shape->nodes * sizeof *owners, 0);
    if (!status) status = tg_comm_agree(comm, make_homes(partition, owners, arena));
    tg_arena_release(&scratch);
    return status;
}

tg_status tg_partition_grow(tg_partition *partition, tg_node nodes, tg_arena *arena)
{
    if (partition->homes && nodes > partition->room) {
        tg_home *homes = tg_arena_take(arena, 2 * nodes, sizeof *homes);
        if (!homes) return tg_arena_status(arena, "the partition table");
        partition->homes = memcpy(homes, partition->homes, (size_t)partition->nodes * sizeof *homes);
        partition->room = 2 * nodes;
    }
    for (tg_node node = partition->nodes; partition->homes && node < nodes; node++) {
        const int32_t owner = (int32_t)(node % partition->parts);
        partition->homes[node] = (tg_home){owner, (tg_row)partition->sizes[owner]++};
    }
    partition->nodes = nodes;
    return TG_OK;
}
