#include "plan/plan.h"

/* A gap this long between the used parts of the block is worth a second copy. */
enum { ALIGNMENT = 64, SKIPPED_BYTES = 256 << 10 };

/* ---- The block ---- */

static size_t bytes_of(tg_port_shape shape, const tg_row *rows)
{
    return shape.item_size ? (size_t)(rows[shape.dim] + shape.extra) * shape.item_size : 0;
}

/* Hands out the next slice of the block, or only counts its size while there is no block yet. */
static void *carve(tg_plan *plan, size_t bytes)
{
    const size_t offset = plan->block_bytes;
    plan->block_bytes += (size_t)tg_round_up((int64_t)bytes, ALIGNMENT);
    return plan->block.host ? (char *)plan->block.host + offset : NULL;
}

static size_t offset_of(const tg_plan *plan, const void *host)
{
    return (size_t)((const char *)host - (const char *)plan->block.host);
}

static void *on_device(const tg_plan *plan, const void *host)
{
    return host && plan->block.device ? (char *)plan->block.device + offset_of(plan, host) : NULL;
}

/* The lists of rows that follow the ports, each with its room and with how much of that is in use. */
enum { LISTS = 3 + 3 * TG_FEATURE_KINDS };
typedef struct {
    tg_mirror *rows;
    int64_t room, used;
} row_list;

static row_list list_of(tg_lookup *lookup)
{
    const tg_route *route = &lookup->route;
    return (row_list){&lookup->rows, (int64_t)route->capacity * route->channel->comm->size,
                      route->theirs.total};
}

static void find_lists(tg_plan *plan, row_list lists[LISTS])
{
    *lists++ = list_of(&plan->nodes);
    *lists++ = list_of(&plan->similar);
    *lists++ = list_of(&plan->writes);
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        tg_fetch_plan *fetch = &plan->fetches[kind];
        *lists++ = list_of(&fetch->lookup);
        *lists++ = (row_list){&fetch->hit_slots, plan->capacity->features[kind], fetch->count};
        *lists++ = (row_list){&fetch->fill_slots, plan->capacity->features[kind], fetch->count};
    }
}

static void lay_out(tg_plan *plan)
{
    plan->block_bytes = 0;
    for (int port = 0; port < TG_PORTS; port++) {
        const tg_port_shape shape = tg_port_shape_of(port, plan->capacity->model);
        if (shape.item_size) plan->ports[port] = carve(plan, bytes_of(shape, plan->capacity->rows));
    }
    row_list lists[LISTS];
    find_lists(plan, lists);
    for (int i = 0; i < LISTS; i++) lists[i].rows->host = carve(plan, (size_t)lists[i].room * sizeof(tg_row));

    plan->step = plan->ports[TG_PORT_STEP];
    for (int map = 0; map < TG_MAPS; map++) {
        void *const *port = plan->ports + tg_map_port(map);
        plan->maps[map] = (tg_map){port[TG_MAP_INDEX], port[TG_MAP_STARTS], port[TG_MAP_MEMBERS]};
    }
}

void tg_plan_create(tg_plan *plan, const tg_capacity *capacity, tg_channel *for_memory,
                    tg_channel *for_features, tg_workspace *workspace)
{
    *plan = (tg_plan){.capacity = capacity};
    const tg_row *rows = capacity->rows;
    tg_arena *host = &workspace->host;
    plan->queries.items = tg_arena_take(host, rows[TG_DIM_EVENTS], sizeof(tg_query));
    plan->queries.candidates = tg_arena_take(host, rows[TG_DIM_CANDIDATES], sizeof(tg_node));
    plan->queries.marks = tg_arena_take(host, rows[TG_DIM_CANDIDATES], sizeof(uint8_t));
    plan->queries.baseline = tg_arena_take(host, rows[TG_DIM_CANDIDATES], sizeof(float));
    const tg_row remembered = tg_has(capacity->model, TG_HAS_MEMORY) ? rows[TG_DIM_NODES] : 0;
    tg_route_create(&plan->nodes.route, for_memory, remembered, sizeof(tg_key), host);
    tg_route_create(&plan->similar.route, for_memory, rows[TG_DIM_SIMILAR], sizeof(tg_key), host);
    tg_route_create(&plan->writes.route, for_memory, rows[TG_DIM_WRITES], sizeof(tg_key), host);
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        tg_fetch_plan *fetch = &plan->fetches[kind];
        tg_route_create(&fetch->lookup.route, for_features, capacity->features[kind], sizeof(tg_key), host);
        fetch->keys = tg_arena_take(host, capacity->features[kind], sizeof *fetch->keys);
        fetch->position = tg_arena_take(host, capacity->features[kind], sizeof *fetch->position);
    }
    lay_out(plan);
    plan->block.host = tg_arena_take(&workspace->pinned, 1, plan->block_bytes);
    lay_out(plan);
}

void tg_plan_attach(tg_plan *plan, void *device_block)
{
    row_list lists[LISTS];
    find_lists(plan, lists);
    plan->block.device = device_block;
    for (int i = 0; i < LISTS; i++) lists[i].rows->device = on_device(plan, lists[i].rows->host);
}

void tg_plan_ports(const tg_plan *plan, void *ports[TG_PORTS])
{
    for (int port = 0; port < TG_PORTS; port++)
        if (plan->ports[port]) ports[port] = on_device(plan, plan->ports[port]);
}

/* ---- Finishing ---- */

void tg_plan_renumber(tg_plan *plan, int dim, const tg_row *position)
{
    for (int map = 0; map < TG_MAPS; map++) {
        tg_row *index = plan->maps[map].index;
        if (!index || map == TG_MAP_NODE_FEATURES) continue;
        const tg_map_dims dims = tg_map_dims_of(map, plan->capacity->model);
        for (tg_row i = 0; dims.to == dim && i < plan->rows[dims.from]; i++)
            if (index[i] != TG_NO_ROW) index[i] = position[index[i]];
    }
}

static void choose_padding(tg_plan *plan, const tg_backend *backend)
{
    const tg_row *most = plan->capacity->rows;
    const int slots = plan->capacity->model->slots;
    tg_row *padded = plan->padded;
    for (int dim = 0; dim < TG_DIMS; dim++)
        padded[dim] = most[dim] ? (tg_row)tg_min(backend->bucket(plan->rows[dim]), most[dim]) : 0;
    padded[TG_DIM_CANDIDATES] = plan->queries.width * padded[TG_DIM_EVENTS];
    padded[TG_DIM_SIMILAR_SLOTS] = most[TG_DIM_SIMILAR_SLOTS] ? TG_SIMILAR_NODES * padded[TG_DIM_NODES] : 0;
    padded[TG_DIM_SLOTS] = slots * padded[TG_DIM_ROOTS];
    padded[TG_DIM_MEMORY_PARTS] = slots ? (1 + slots) * padded[TG_DIM_NODES] : 0;
    if (!backend->separate) return;
    /* These cost next to nothing to pad, and each count that stays the same is fewer graphs to capture. */
    padded[TG_DIM_FEATURED] = most[TG_DIM_FEATURED];
    padded[TG_DIM_RECALLED] = most[TG_DIM_RECALLED];
    padded[TG_DIM_SIMILAR] = most[TG_DIM_SIMILAR];
    if (!slots) padded[TG_DIM_WRITES] = most[TG_DIM_WRITES];
}

/* A padded row keeps whatever time or age an earlier step left there, which is finite, and points nowhere.
 * Padded pairs need a node, though, and take turns so that no node has many. */
static void pad_map(tg_plan *plan, int map, int from)
{
    const bool to_nodes = map >= TG_MAP_NODE && map < TG_MAP_TARGET;
    for (tg_row row = plan->rows[from]; row < plan->padded[from]; row++)
        plan->maps[map].index[row] = to_nodes ? row % plan->rows[TG_DIM_NODES] : TG_NO_ROW;
}

/* Padded roots get theirs too. */
static void list_slots(tg_plan *plan)
{
    const int slots = plan->capacity->model->slots;
    pad_map(plan, TG_MAP_NODE, TG_DIM_ROOTS);
    plan->rows[TG_DIM_SLOTS] = plan->padded[TG_DIM_SLOTS];
    for (tg_row i = 0; i < plan->rows[TG_DIM_SLOTS]; i++) {
        plan->maps[TG_MAP_SLOT_ROOT].index[i] = i / slots;
        plan->maps[TG_MAP_SLOT].index[i] =
            (1 + slots) * plan->maps[TG_MAP_NODE].index[i / slots] + 1 + i % slots;
    }
}

/* Edges stand in the order of their targets already. */
static void invert_sorted(const tg_map *map, tg_row from, tg_row to)
{
    memset(map->starts, 0, ((size_t)to + 1) * sizeof *map->starts);
    for (tg_row row = 0; row < from; row++) {
        map->starts[map->index[row] + 1] = row + 1;
        map->members[row] = row;
    }
    for (tg_row row = 0; row < to; row++)
        map->starts[row + 1] = (tg_row)tg_max(map->starts[row + 1], map->starts[row]);
}

/* A counting sort of the rows by what they point at. */
static void invert(const tg_map *map, tg_row from, tg_row to)
{
    memset(map->starts, 0, ((size_t)to + 1) * sizeof *map->starts);
    for (tg_row row = 0; row < from; row++)
        if (map->index[row] != TG_NO_ROW) map->starts[map->index[row]]++;
    for (tg_row row = 0; row < to; row++) map->starts[row + 1] += map->starts[row];
    for (tg_row row = from; row--;)
        if (map->index[row] != TG_NO_ROW) map->members[--map->starts[map->index[row]]] = row;
}

static void finish_map(tg_plan *plan, int map, bool inverted)
{
    const tg_map_dims dims = tg_map_dims_of(map, plan->capacity->model);
    pad_map(plan, map, dims.from);
    if (!inverted) return;
    if (map == TG_MAP_SLOT_ROOT || (map >= TG_MAP_TARGET && map < TG_MAP_NEIGHBOUR))
        invert_sorted(&plan->maps[map], plan->rows[dims.from], plan->padded[dims.to]);
    else
        invert(&plan->maps[map], plan->padded[dims.from], plan->padded[dims.to]);
}

/* The bytes of the block that the next copy will take. */
typedef struct {
    size_t first, end;
} range;

static void upload_with(const tg_plan *plan, tg_backend *backend, range *copy, size_t first, size_t bytes)
{
    if (!bytes) return;
    if (first > copy->end + SKIPPED_BYTES) {
        tg_mirror_upload(backend, TG_QUEUE_PLAN, plan->block, copy->first, copy->end - copy->first);
        copy->first = first;
    }
    copy->end = first + bytes;
}

static void upload(tg_plan *plan, const bool inverted[TG_MAPS], tg_backend *backend)
{
    range copy = {0};
    for (int port = 0; port < TG_PORTS; port++) {
        const int of_maps = port - TG_PORT_MAPS;
        const bool unused = of_maps > 0 && of_maps % TG_MAP_PORTS && !inverted[of_maps / TG_MAP_PORTS];
        if (plan->ports[port] && !unused)
            upload_with(plan, backend, &copy, offset_of(plan, plan->ports[port]),
                        bytes_of(tg_port_shape_of(port, plan->capacity->model), plan->padded));
    }
    row_list lists[LISTS];
    find_lists(plan, lists);
    for (const row_list *list = lists; list < lists + LISTS; list++)
        upload_with(plan, backend, &copy, offset_of(plan, list->rows->host),
                    (size_t)list->used * sizeof(tg_row));
    tg_mirror_upload(backend, TG_QUEUE_PLAN, plan->block, copy.first, copy.end - copy.first);
}

void tg_plan_finish(tg_plan *plan, const bool inverted[TG_MAPS], tg_backend *backend)
{
    choose_padding(plan, backend);
    if (plan->capacity->model->slots) list_slots(plan);
    int maps[TG_MAPS], count = 0;
    for (int map = TG_MAPS; map--;) /* the longest come last among the maps, and so first here */
        if (plan->maps[map].index) maps[count++] = map;
#pragma omp parallel for schedule(dynamic) num_threads(backend->host_threads)
    for (int i = 0; i < count; i++) finish_map(plan, maps[i], inverted[maps[i]]);
    if (backend->separate) upload(plan, inverted, backend);
}
