#include "train/plan/peers.h"

#include "train/plan/writes.h"

void tg_peers_create(tg_peers *peers, const tg_shard *shard, int64_t rows, const tg_capacity *capacity,
                     int ranks, tg_arena *arena)
{
    const int64_t nodes = capacity->rows[TG_DIM_NODES];
    *peers = (tg_peers){.shard = shard, .reached = tg_arena_take(arena, rows, sizeof(tg_time))};
    peers->served = tg_arena_take(arena, nodes * ranks, sizeof(tg_peer_list));
    peers->arrived = tg_arena_take(arena, nodes, sizeof(tg_peer_list));
    peers->owners = tg_arena_take(arena, capacity->rows[TG_DIM_PEERS], sizeof *peers->owners);
    tg_distinct_create(&peers->distinct, capacity->rows[TG_DIM_PEERS], arena);
}

void tg_peers_forget(tg_peers *peers)
{
    if (peers->reached)
        memset(peers->reached, 0, (size_t)peers->shard->memory.count * sizeof *peers->reached);
}

void tg_peers_see(tg_peers *peers, const tg_plan *earlier)
{
    const tg_row *rows = earlier->writes.rows.host, each = tg_places_per_node(earlier->capacity->model);
    for (tg_row i = 0; peers->reached && i < earlier->writes.route.theirs.total; i++)
        if (rows[i] != TG_NO_ROW && rows[i] % each == 0)
            peers->reached[rows[i] / each] = earlier->step->first_time;
}

void tg_peers_begin(tg_peers *peers, tg_plan *plan)
{
    const tg_route *route = &plan->nodes.route;
    const tg_row *rows = plan->nodes.rows.host;
    for (tg_row i = 0; i < route->theirs.total; i++) {
        const bool maybe_idle = tg_is_idle(plan->step, peers->reached[rows[i]]);
        for (int k = 0; k < TG_SIMILAR_NODES; k++)
            peers->served[i][k] = maybe_idle ? peers->shard->similarity.nodes[rows[i]][k] : TG_NO_NODE;
    }
    tg_route_reply(route, &peers->shipment, peers->served, peers->arrived, sizeof(tg_peer_list));
    peers->plan = plan;
    peers->state = TG_PEERS_LISTING;
}

static void route_peers(tg_peers *peers)
{
    tg_plan *plan = peers->plan;
    tg_distinct *distinct = &peers->distinct;
    const tg_row nodes = plan->rows[TG_DIM_NODES];
    const tg_row places = plan->rows[TG_DIM_PEER_PLACES] = nodes * TG_SIMILAR_NODES;
    tg_row *index = plan->maps[TG_MAP_PEER].index;
    tg_distinct_reset(distinct, (tg_row)tg_min(places, plan->peers.route.capacity));
    for (tg_row node = 0; node < nodes; node++) {
        const tg_node *list =
            tg_route_answer(&plan->nodes.route, node, peers->served, peers->arrived, sizeof(tg_peer_list));
        for (int k = 0; k < TG_SIMILAR_NODES; k++)
            *index++ = list[k] == TG_NO_NODE ? TG_NO_ROW : tg_distinct_add(distinct, (tg_key){.id = list[k]});
    }
    tg_lookup_nodes(&plan->peers, &peers->shard->partition, distinct, peers->owners);
    tg_plan_renumber(plan, TG_DIM_PEERS, plan->peers.route.position);
    plan->rows[TG_DIM_PEERS] = distinct->count;
}

bool tg_peers_poll(tg_peers *peers)
{
    if (peers->state == TG_PEERS_LISTING && tg_shipment_poll(&peers->shipment)) {
        route_peers(peers);
        peers->state = TG_PEERS_ROUTING;
    }
    if (peers->state == TG_PEERS_ROUTING && tg_lookup_poll(&peers->plan->peers, &peers->shard->partition))
        peers->state = TG_PEERS_DONE;
    return peers->state == TG_PEERS_DONE;
}
