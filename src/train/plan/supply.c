#include "train/plan/supply.h"

#include <assert.h>

void tg_supply_create(tg_supply *supply, const tg_shard *shard, const tg_capacity *capacity,
                      const tg_program *program, tg_lane *lane, tg_workspace *workspace)
{
    *supply = (tg_supply){.backend = workspace->backend};
    for (tg_feature_kind kind = 0; kind < TG_FEATURE_KINDS; kind++)
        tg_feed_create(&supply->feeds[kind], kind, shard, lane, capacity->features[kind], &workspace->host);
    for (int map = 0; map < TG_MAPS; map++) {
        const int port = tg_map_port(map) + TG_MAP_STARTS;
        supply->inverted[false][map] = tg_program_uses_port(program, port, TG_PHASE_SCORE);
        supply->inverted[true][map] = tg_program_uses_port(program, port, TG_PHASE_BACKWARD);

        /* Where features are read in place, such a map holds rows of the table, and has no inverse. */
        assert(!supply->inverted[true][map] || tg_map_dims_of(map, capacity->model).to != TG_DIM_FEATURED);
    }
}

bool tg_supply_looks_ahead(const tg_supply *supply)
{
    return supply->feeds[TG_EDGE_FEATURES].cache.policy == TG_CACHE_LOOKAHEAD ||
           supply->feeds[TG_NODE_FEATURES].cache.policy == TG_CACHE_LOOKAHEAD;
}

void tg_supply_announce(tg_supply *supply, const tg_plan *plan)
{
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++)
        tg_feed_announce(&supply->feeds[kind], &plan->orders[kind]);
}

static void begin_order(tg_supply *supply)
{
    tg_plan *plan = supply->plan;
    tg_order *order = &plan->orders[supply->kind];
    if (!plan->capacity->features[supply->kind]) return;
    tg_feed_begin(&supply->feeds[supply->kind], order);
    if (supply->kind == TG_NODE_FEATURES) {
        const tg_node first_spare = supply->feeds[TG_NODE_FEATURES].shard->first_spare;
        tg_row *index = plan->maps[TG_MAP_NODE_FEATURES].index;
        for (tg_row i = 0; i < order->count; i++)
            index[i] = order->keys[i].id < first_spare ? order->position[i] : TG_NO_ROW;
        return;
    }
    if (order->count) tg_plan_renumber(plan, TG_DIM_FEATURED, order->position);
}

static void upload(tg_supply *supply)
{
    tg_plan *plan = supply->plan;
    tg_backend *backend = supply->backend;
    tg_plan_finish(plan, supply->inverted[plan->step->training], backend);
    supply->uploaded = backend->mark(backend, TG_QUEUE_PLAN);
}

void tg_supply_begin(tg_supply *supply, tg_plan *plan)
{
    supply->plan = plan;
    supply->kind = 0;
    begin_order(supply);
}

bool tg_supply_poll(tg_supply *supply)
{
    while (supply->kind < TG_FEATURE_KINDS) {
        if (!tg_feed_poll(&supply->feeds[supply->kind], &supply->plan->orders[supply->kind])) return false;
        if (++supply->kind < TG_FEATURE_KINDS)
            begin_order(supply);
        else
            upload(supply);
    }
    return supply->backend->reached(supply->backend, supply->uploaded);
}
