#include "store/feed.h"

#include <math.h>

/* The modest cache: this share of the rows, within this much memory. */
static const double usual_ratio = 0.2;
static const int64_t usual_bytes = 128 << 20;

static const tg_table *table_of(const tg_feed *feed)
{
    return &feed->shard->features[feed->kind];
}

void tg_feed_create(tg_feed *feed, tg_feature_kind kind, const tg_shard *shard, tg_lane *lane,
                    tg_row capacity, tg_arena *arena)
{
    *feed = (tg_feed){.kind = kind, .shard = shard, .lane = lane, .capacity = capacity};
    feed->missed = tg_arena_take(arena, capacity, sizeof *feed->missed);
    feed->owners = tg_arena_take(arena, capacity, sizeof *feed->owners);
    feed->far_keys = tg_arena_take(arena, capacity, sizeof *feed->far_keys);
    feed->far_found = tg_arena_take(arena, capacity, sizeof *feed->far_found);
    feed->far_fill = tg_arena_take(arena, capacity, sizeof *feed->far_fill);
    feed->fills = tg_arena_take(arena, capacity, sizeof *feed->fills);
}

tg_status tg_feed_add_cache(tg_feed *feed, tg_cache_policy policy, double ratio, int64_t rows,
                            tg_workspace *workspace)
{
    tg_backend *backend = workspace->backend;
    const tg_shard *shard = feed->shard;
    const tg_place place = shard->placement.place[tg_holding_of(feed->kind)];
    const int width = table_of(feed)->width;
    feed->caches_own = shard->files[feed->kind] || (backend->separate && place == TG_PLACE_PINNED);
    if (policy == TG_CACHE_NONE || !width || (shard->partition.parts == 1 && !feed->caches_own)) return TG_OK;

    const int64_t row_bytes = width * (int64_t)sizeof(float);
    int64_t slots = tg_min((int64_t)ceil((ratio < 0 ? usual_ratio : ratio) * (double)rows), INT32_MAX / 2);
    if (ratio < 0) slots = tg_min(slots, usual_bytes / (row_bytes + TG_CACHE_SLOT_BYTES));
    /* At least one slot: all ranks must look equally far ahead, or their plans wait on each other. */
    if (ratio < 0 && backend->separate)
        slots = tg_min(slots, tg_max(1, (int64_t)backend->free_bytes(backend) / 2 / row_bytes));
    if (!slots) return TG_OK;

    tg_arena *device = &workspace->device;
    feed->cached = (tg_table){tg_arena_take(device, slots, (size_t)row_bytes), (tg_row)slots, width};
    tg_cache_create(&feed->cache, policy, (tg_row)slots, feed->capacity, &workspace->host);
    return tg_workspace_status(workspace, feed->kind == TG_EDGE_FEATURES
                                              ? "a step and its caches (lower --edge-cache-ratio)"
                                              : "a step and its caches (lower --node-cache-ratio)");
}

static int owner_of(const tg_feed *feed, tg_key key)
{
    return tg_partition_owner(&feed->shard->partition, (tg_node)key.with);
}

static bool is_far(const tg_feed *feed, tg_key key)
{
    return feed->cache.slots && (feed->caches_own || owner_of(feed, key) != feed->lane->channel.comm->rank);
}

/* Lists the keys that concern the cache, and counts them. */
static tg_row list_far(const tg_feed *feed, const tg_order *order)
{
    tg_row count = 0;
    for (tg_row i = 0; feed->cache.slots && i < order->count; i++)
        if (is_far(feed, order->keys[i])) feed->far_keys[count++] = order->keys[i].id;
    return count;
}

void tg_feed_count(tg_feed *feed, const tg_order *order, tg_cache *census)
{
    tg_cache_serve(census, feed->far_keys, list_far(feed, order), feed->far_found, feed->far_fill);
}

void tg_feed_announce(tg_feed *feed, const tg_order *order)
{
    if (feed->cache.policy == TG_CACHE_LOOKAHEAD)
        tg_cache_announce(&feed->cache, feed->far_keys, list_far(feed, order));
}

/* Sorts the keys into hits and misses, and returns the number of misses. A position is for now a miss's
 * number, or -1 minus a hit's. */
static tg_row consult_cache(tg_feed *feed, tg_order *order)
{
    const tg_row far_count = list_far(feed, order);
    if (feed->cache.slots)
        tg_cache_serve(&feed->cache, feed->far_keys, far_count, feed->far_found, feed->far_fill);
    tg_row *hit_slots = order->hit_slots.host, misses = 0;
    order->hits = 0;
    for (tg_row i = 0, far = 0; i < order->count; i++) {
        const tg_key key = order->keys[i];
        const bool asked = far < far_count && feed->far_keys[far] == key.id;
        if (asked && feed->far_found[far] != TG_NO_ROW) {
            hit_slots[order->hits++] = feed->far_found[far];
            order->position[i] = -order->hits;
        } else {
            feed->missed[misses] = key;
            feed->owners[misses] = feed->shard->files[feed->kind] ? 0 : owner_of(feed, key);
            feed->fills[misses] = asked ? feed->far_fill[far] : TG_NO_ROW;
            order->position[i] = misses++;
        }
        far += asked;
    }
    feed->asked += far_count;
    feed->found += order->hits;
    return misses;
}

void tg_feed_begin(tg_feed *feed, tg_order *order)
{
    const tg_row misses = consult_cache(feed, order);
    tg_route *route = &order->lookup.route;
    tg_route_begin(route, feed->missed, feed->owners, misses);
    for (tg_row i = 0; i < order->count; i++) {
        const tg_row number = order->position[i];
        order->position[i] = number < 0 ? misses - 1 - number : route->position[number];
    }
    tg_row *fill_slots = order->fill_slots.host;
    for (tg_row i = 0; i < misses; i++) fill_slots[route->position[i]] = feed->fills[i];
}

bool tg_feed_poll(const tg_feed *feed, tg_order *order)
{
    tg_route *route = &order->lookup.route;
    if (!tg_route_poll(route)) return false;
    const tg_shard *shard = feed->shard;
    const tg_key *asked = route->asked;
    tg_row *rows = order->lookup.rows.host;
    for (tg_row i = 0; !shard->files[feed->kind] && i < route->theirs.total; i++)
        rows[i] = feed->kind == TG_EDGE_FEATURES ? tg_shard_event_row(shard, asked[i].id)
                                                 : tg_partition_row(&shard->partition, asked[i].id);
    return true;
}

void tg_feed_fetch(const tg_feed *feed, const tg_order *order, tg_transfer *transfer)
{
    tg_feature_file *file = feed->shard->files[feed->kind];
    if (file)
        tg_transfer_read(transfer, file, &order->lookup);
    else
        tg_transfer_fetch(transfer, table_of(feed), &order->lookup);
}

void tg_feed_complete(const tg_feed *feed, const tg_order *order, const tg_transfer *transfer)
{
    if (!feed->cache.slots) return;
    const tg_row misses = order->lookup.route.mine.total;
    const tg_tensor brought = tg_tensor_of(transfer->mine.device, misses, transfer->width);
    const tg_tensor cached = tg_table_tensor(&feed->cached);
    tg_op ops[] = {tg_op_of(TG_OP_GATHER), tg_op_of(TG_OP_SCATTER)};
    ops[0].rows = (tg_rows_args){tg_tensor_of(tg_at(brought, misses), order->hits, transfer->width), cached,
                                 tg_tensor_of(order->hit_slots.device, order->hits, 1)};
    ops[1].rows = (tg_rows_args){cached, brought, tg_tensor_of(order->fill_slots.device, misses, 1)};
    feed->lane->backend->run(feed->lane->backend, ops, TG_COUNT(ops));
}
