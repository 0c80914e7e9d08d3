#include "train/plan.h"

enum { ALIGNMENT = 64 };

tg_status tg_capacity_find(tg_capacity *capacity, const tg_model_settings *model,
                           const tg_dataset_shape *data, int64_t events, int ranks)
{
    const int64_t limit = INT32_MAX / 4 / ranks, roots = (1 + TG_CANDIDATES) * events;
    int64_t rows[TG_DIMS] = {[TG_DIM_EVENTS] = events,
                             [TG_DIM_CANDIDATES] = TG_CANDIDATES * events,
                             [TG_DIM_WRITES] = tg_min(2 * events, data->nodes),
                             [TG_DIM_PAIRS] = roots};
    int64_t edges = 0;
    for (int hop = 0; hop < model->hops && rows[TG_DIM_PAIRS + hop] <= limit; hop++) {
        const int64_t targets = rows[TG_DIM_PAIRS + hop];
        edges += rows[TG_DIM_EDGES + hop] = targets * model->fanout[hop];
        /* Every pair but a root is one end of an event. */
        rows[TG_DIM_PAIRS + hop + 1] = tg_min(targets + rows[TG_DIM_EDGES + hop], roots + 2 * data->events);
    }
    rows[TG_DIM_NODES] = tg_min(rows[TG_DIM_PAIRS + model->hops], data->nodes);
    rows[TG_DIM_FEATURED] = model->edge_dim ? tg_min(edges + events, data->events) : 0;

    rows[TG_DIM_PEER_PLACES] = model->mitigate ? rows[TG_DIM_NODES] * TG_SIMILAR_NODES : 0;
    rows[TG_DIM_PEERS] = tg_min(rows[TG_DIM_PEER_PLACES], data->nodes);

    capacity->hops = model->hops;
    for (int dim = 0; dim < TG_DIMS; dim++) {
        if (rows[dim] > limit)
            return tg_fail(TG_BAD_INPUT,
                           "a step could have %s rows on each rank, and may have %s; lower "
                           "--batch-size or --fanout",
                           tg_count_text(rows[dim]).text, tg_count_text(limit).text);
        capacity->rows[dim] = (tg_row)rows[dim];
    }
    capacity->features[TG_EDGE_FEATURES] = capacity->rows[TG_DIM_FEATURED];
    capacity->features[TG_NODE_FEATURES] = model->node_dim ? capacity->rows[TG_DIM_NODES] : 0;
    return TG_OK;
}

/* Hands out the next slice of the block, or only counts its size while there is no block yet. */
static void *carve(tg_plan *plan, int64_t count, size_t item_size)
{
    const size_t offset = plan->block_bytes;
    plan->block_bytes += (size_t)tg_round_up(count * (int64_t)item_size, ALIGNMENT);
    return plan->block.host ? (char *)plan->block.host + offset : NULL;
}

static void *on_device(const tg_plan *plan, const void *host)
{
    return host && plan->block.device
               ? (char *)plan->block.device + ((const char *)host - (const char *)plan->block.host)
               : NULL;
}

static tg_mirror carve_rows(tg_plan *plan, int64_t count)
{
    void *host = carve(plan, count, sizeof(tg_row));
    return (tg_mirror){host, on_device(plan, host)};
}

static void carve_lookup(tg_plan *plan, tg_lookup *lookup)
{
    lookup->rows = carve_rows(plan, (int64_t)lookup->route.capacity * lookup->route.channel->comm->size);
}

static void lay_out(tg_plan *plan)
{
    const tg_capacity *capacity = plan->capacity;
    const tg_row *rows = capacity->rows;
    plan->block_bytes = 0;
    plan->step = carve(plan, 1, sizeof *plan->step);
    plan->time = carve(plan, rows[TG_DIM_PAIRS + capacity->hops], sizeof *plan->time);
    plan->subject = carve(plan, rows[TG_DIM_PAIRS + tg_max(0, capacity->hops - 1)], sizeof *plan->subject);
    for (int hop = 0; hop < capacity->hops; hop++)
        plan->age[hop] = carve(plan, rows[TG_DIM_EDGES + hop], sizeof(double));
    for (int map = 0; map < TG_MAPS; map++) {
        const tg_map_dims dims = tg_map_dims_of(map, capacity->hops);
        plan->maps[map].index = carve(plan, rows[dims.from], sizeof(tg_row));
        plan->maps[map].starts = carve(plan, rows[dims.from] ? rows[dims.to] + 1 : 0, sizeof(tg_row));
        plan->maps[map].members = carve(plan, rows[dims.from], sizeof(tg_row));
    }
    carve_lookup(plan, &plan->nodes);
    carve_lookup(plan, &plan->peers);
    carve_lookup(plan, &plan->writes);
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        carve_lookup(plan, &plan->orders[kind].lookup);
        plan->orders[kind].hit_slots = carve_rows(plan, capacity->features[kind]);
        plan->orders[kind].fill_slots = carve_rows(plan, capacity->features[kind]);
    }
}

void tg_plan_create(tg_plan *plan, const tg_capacity *capacity, tg_channel *for_memory,
                    tg_channel *for_features, tg_workspace *workspace)
{
    *plan = (tg_plan){.capacity = capacity};
    tg_arena *host = &workspace->host;
    tg_route_create(&plan->nodes.route, for_memory, capacity->rows[TG_DIM_NODES], sizeof(tg_key), host);
    tg_route_create(&plan->peers.route, for_memory, capacity->rows[TG_DIM_PEERS], sizeof(tg_key), host);
    tg_route_create(&plan->writes.route, for_memory, capacity->rows[TG_DIM_WRITES], sizeof(tg_key), host);
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        tg_order *order = &plan->orders[kind];
        tg_route_create(&order->lookup.route, for_features, capacity->features[kind], sizeof(tg_key), host);
        order->keys = tg_arena_take(host, capacity->features[kind], sizeof *order->keys);
        order->position = tg_arena_take(host, capacity->features[kind], sizeof *order->position);
    }
    lay_out(plan);
    plan->block.host = tg_arena_take(&workspace->pinned, 1, plan->block_bytes);
    lay_out(plan);
}

void tg_plan_attach(tg_plan *plan, void *device_block)
{
    plan->block.device = device_block;
    lay_out(plan);
}

void tg_plan_renumber(tg_plan *plan, int map, const tg_row *position)
{
    tg_row *index = plan->maps[map].index;
    const tg_row count = plan->rows[tg_map_dims_of(map, plan->capacity->hops).from];
    for (tg_row i = 0; i < count; i++)
        if (index[i] != TG_NO_ROW) index[i] = position[index[i]];
}

static void choose_padding(tg_plan *plan, const tg_backend *backend)
{
    const tg_row *most = plan->capacity->rows;
    tg_row *padded = plan->padded;
    for (int dim = 0; dim < TG_DIMS; dim++)
        padded[dim] = (tg_row)tg_min(backend->bucket(plan->rows[dim]), most[dim]);
    padded[TG_DIM_CANDIDATES] = TG_CANDIDATES * padded[TG_DIM_EVENTS];
    padded[TG_DIM_PEER_PLACES] = most[TG_DIM_PEER_PLACES] ? TG_SIMILAR_NODES * padded[TG_DIM_NODES] : 0;
    if (!backend->separate) return;
    /* These cost next to nothing to pad, and each count that stays the same is fewer graphs to capture. */
    padded[TG_DIM_FEATURED] = most[TG_DIM_FEATURED];
    padded[TG_DIM_WRITES] = most[TG_DIM_WRITES];
    padded[TG_DIM_PEERS] = most[TG_DIM_PEERS];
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

/* A padded row keeps whatever time or age an earlier step left there, which is finite, and points nowhere.
 * Padded pairs need a node, though, and take turns so that no node has many. */
void tg_plan_finish(tg_plan *plan, const bool inverted[TG_MAPS], const tg_backend *backend)
{
    choose_padding(plan, backend);
    for (int m = 0; m < TG_MAPS; m++) {
        const tg_map_dims dims = tg_map_dims_of(m, plan->capacity->hops);
        const tg_map *map = &plan->maps[m];
        for (tg_row row = plan->rows[dims.from]; row < plan->padded[dims.from]; row++)
            map->index[row] = m == TG_MAP_NODE ? row % plan->rows[TG_DIM_NODES] : TG_NO_ROW;
        if (inverted[m]) invert(map, plan->padded[dims.from], plan->padded[dims.to]);
    }
}

void tg_plan_ports(const tg_plan *plan, void *ports[TG_PORTS])
{
    ports[TG_PORT_STEP] = on_device(plan, plan->step);
    ports[TG_PORT_TIME] = on_device(plan, plan->time);
    ports[TG_PORT_SUBJECT] = on_device(plan, plan->subject);
    for (int hop = 0; hop < TG_MAX_HOPS; hop++) ports[TG_PORT_AGE + hop] = on_device(plan, plan->age[hop]);
    for (int map = 0; map < TG_MAPS; map++) {
        void **port = ports + tg_map_port(map);
        port[TG_MAP_INDEX] = on_device(plan, plan->maps[map].index);
        port[TG_MAP_STARTS] = on_device(plan, plan->maps[map].starts);
        port[TG_MAP_MEMBERS] = on_device(plan, plan->maps[map].members);
    }
}
