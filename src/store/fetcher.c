#include "store/fetcher.h"

#include <math.h>

/* The modest cache: this share of the rows, within this much memory. */
static const double usual_ratio = 0.2;
static const int64_t usual_bytes = 128 << 20;

static const tg_table *table_of(const tg_fetcher *fetcher)
{
    return &fetcher->store->features[fetcher->kind];
}

void tg_fetcher_create(tg_fetcher *fetcher, tg_feature_kind kind, const tg_store *store,
                       tg_ordered_channel *ordered, tg_row capacity, tg_arena *arena)
{
    *fetcher = (tg_fetcher){.kind = kind, .store = store, .ordered = ordered, .capacity = capacity};
    fetcher->missed = tg_arena_take(arena, capacity, sizeof *fetcher->missed);
    fetcher->owners = tg_arena_take(arena, capacity, sizeof *fetcher->owners);
    fetcher->far_keys = tg_arena_take(arena, capacity, sizeof *fetcher->far_keys);
    fetcher->far_found = tg_arena_take(arena, capacity, sizeof *fetcher->far_found);
    fetcher->far_fill = tg_arena_take(arena, capacity, sizeof *fetcher->far_fill);
    fetcher->fills = tg_arena_take(arena, capacity, sizeof *fetcher->fills);
}

tg_status tg_fetcher_add_cache(tg_fetcher *fetcher, tg_cache_policy policy, double ratio, int64_t rows,
                               tg_workspace *workspace)
{
    tg_backend *backend = workspace->backend;
    const tg_store *store = fetcher->store;
    const tg_place place = store->placement.place[tg_holding_of(fetcher->kind)];
    const int width = table_of(fetcher)->width;
    fetcher->caches_own = store->files[fetcher->kind] || (backend->separate && place == TG_PLACE_PINNED);
    if (policy == TG_CACHE_NONE || !width || !fetcher->capacity ||
        (store->partition.parts == 1 && !fetcher->caches_own))
        return TG_OK;

    const int64_t row_bytes = width * (int64_t)sizeof(float);
    int64_t slots = tg_min((int64_t)ceil((ratio < 0 ? usual_ratio : ratio) * (double)rows), INT32_MAX / 2);
    if (ratio < 0) slots = tg_min(slots, usual_bytes / (row_bytes + TG_CACHE_SLOT_BYTES));
    /* At least one slot: all ranks must look equally far ahead, or their plans wait on each other. */
    if (ratio < 0 && backend->separate)
        slots = tg_min(slots, tg_max(1, (int64_t)backend->free_bytes(backend) / 2 / row_bytes));
    if (!slots) return TG_OK;

    tg_arena *device = &workspace->device;
    fetcher->cached =
        (tg_table){tg_arena_take(device, slots, (size_t)row_bytes), (tg_row)slots, .width = width};
    tg_cache_create(&fetcher->cache, policy, (tg_row)slots, fetcher->capacity, &workspace->host);
    return tg_workspace_status(workspace, fetcher->kind == TG_EDGE_FEATURES
                                              ? "a step and its caches (lower {edge-cache-ratio})"
                                              : "a step and its caches (lower {node-cache-ratio})");
}

static int owner_of(const tg_fetcher *fetcher, tg_key key)
{
    return tg_partition_owner(&fetcher->store->partition, (tg_node)key.with);
}

static bool is_far(const tg_fetcher *fetcher, tg_key key)
{
    return fetcher->cache.slots &&
           (fetcher->caches_own || owner_of(fetcher, key) != fetcher->ordered->channel.comm->rank);
}

/* Lists the keys that concern the cache, and counts them. */
static tg_row list_far(const tg_fetcher *fetcher, const tg_fetch_plan *fetch)
{
    tg_row count = 0;
    for (tg_row i = 0; fetcher->cache.slots && i < fetch->count; i++)
        if (is_far(fetcher, fetch->keys[i])) fetcher->far_keys[count++] = fetch->keys[i].id;
    return count;
}

void tg_fetcher_count(tg_fetcher *fetcher, const tg_fetch_plan *fetch, tg_cache *counter)
{
    tg_cache_serve(counter, fetcher->far_keys, list_far(fetcher, fetch), fetcher->far_found,
                   fetcher->far_fill);
}

void tg_fetcher_announce(tg_fetcher *fetcher, const tg_fetch_plan *fetch)
{
    if (fetcher->cache.policy == TG_CACHE_LOOKAHEAD)
        tg_cache_announce(&fetcher->cache, fetcher->far_keys, list_far(fetcher, fetch));
}

/* Sorts the keys into hits and misses, and returns the number of misses. A position is for now a miss's
 * number, or -1 minus a hit's. */
static tg_row look_up_cache(tg_fetcher *fetcher, tg_fetch_plan *fetch)
{
    const tg_row far_count = list_far(fetcher, fetch);
    if (fetcher->cache.slots)
        tg_cache_serve(&fetcher->cache, fetcher->far_keys, far_count, fetcher->far_found, fetcher->far_fill);
    tg_row *hit_slots = fetch->hit_slots.host, misses = 0;
    fetch->hits = 0;
    for (tg_row i = 0, far = 0; i < fetch->count; i++) {
        const tg_key key = fetch->keys[i];
        const bool asked = far < far_count && fetcher->far_keys[far] == key.id;
        if (asked && fetcher->far_found[far] != TG_NO_ROW) {
            hit_slots[fetch->hits++] = fetcher->far_found[far];
            fetch->position[i] = -fetch->hits;
        } else {
            fetcher->missed[misses] = key;
            fetcher->owners[misses] = fetcher->store->files[fetcher->kind] ? 0 : owner_of(fetcher, key);
            fetcher->fills[misses] = asked ? fetcher->far_fill[far] : TG_NO_ROW;
            fetch->position[i] = misses++;
        }
        far += asked;
    }
    fetcher->asked += far_count;
    fetcher->found += fetch->hits;
    return misses;
}

void tg_fetcher_begin(tg_fetcher *fetcher, tg_fetch_plan *fetch)
{
    const tg_row misses = look_up_cache(fetcher, fetch);
    tg_route *route = &fetch->lookup.route;
    tg_route_begin(route, fetcher->missed, fetcher->owners, misses);
    for (tg_row i = 0; i < fetch->count; i++) {
        const tg_row number = fetch->position[i];
        fetch->position[i] = number < 0 ? misses - 1 - number : route->position[number];
    }
    tg_row *fill_slots = fetch->fill_slots.host;
    for (tg_row i = 0; i < misses; i++) fill_slots[route->position[i]] = fetcher->fills[i];
}

void tg_fetcher_find_rows(const tg_fetcher *fetcher, tg_fetch_plan *fetch)
{
    const tg_route *route = &fetch->lookup.route;
    const tg_store *store = fetcher->store;
    const tg_key *asked = route->asked;
    tg_row *rows = fetch->lookup.rows.host;
    for (tg_row i = 0; !store->files[fetcher->kind] && i < route->theirs.total; i++)
        rows[i] = fetcher->kind == TG_EDGE_FEATURES ? tg_store_event_row(store, asked[i].id)
                                                    : tg_partition_row(&store->partition, asked[i].id);
}

void tg_fetcher_fetch(const tg_fetcher *fetcher, const tg_fetch_plan *fetch, tg_transfer *transfer)
{
    tg_feature_file *file = fetcher->store->files[fetcher->kind];
    if (file)
        tg_transfer_read(transfer, file, &fetch->lookup);
    else
        tg_transfer_fetch(transfer, table_of(fetcher), &fetch->lookup);
}

void tg_fetcher_complete(const tg_fetcher *fetcher, const tg_fetch_plan *fetch, const tg_transfer *transfer)
{
    if (!fetcher->cache.slots) return;
    const tg_row misses = fetch->lookup.route.mine.total;
    const tg_tensor brought = tg_tensor_of(transfer->mine.device, misses, transfer->width);
    const tg_tensor cached = tg_table_tensor(&fetcher->cached);
    tg_op ops[] = {tg_op_of(TG_OP_GATHER), tg_op_of(TG_OP_SCATTER)};
    ops[0].rows = (tg_rows_args){tg_tensor_of(tg_at(brought, misses), fetch->hits, transfer->width), cached,
                                 tg_tensor_of(fetch->hit_slots.device, fetch->hits, 1)};
    ops[1].rows = (tg_rows_args){cached, brought, tg_tensor_of(fetch->fill_slots.device, misses, 1)};
    fetcher->ordered->backend->run(fetcher->ordered->backend, ops, TG_COUNT(ops));
}
