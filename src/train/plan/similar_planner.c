#include "train/plan/similar_planner.h"

#include "train/plan/writes.h"

void tg_similar_planner_create(tg_similar_planner *planner, const tg_shard *shard, int64_t rows,
                               const tg_capacity *capacity, int ranks, tg_arena *arena)
{
    const int64_t nodes = capacity->rows[TG_DIM_NODES];
    *planner = (tg_similar_planner){.shard = shard, .reached = tg_arena_take(arena, rows, sizeof(tg_time))};
    planner->served = tg_arena_take(arena, nodes * ranks, sizeof(tg_similar_list));
    planner->arrived = tg_arena_take(arena, nodes, sizeof(tg_similar_list));
    planner->owners = tg_arena_take(arena, capacity->rows[TG_DIM_SIMILAR], sizeof *planner->owners);
    tg_distinct_create(&planner->distinct, capacity->rows[TG_DIM_SIMILAR], arena);
}

void tg_similar_planner_forget(tg_similar_planner *planner)
{
    if (planner->reached)
        memset(planner->reached, 0, (size_t)planner->shard->memory.count * sizeof *planner->reached);
}

void tg_similar_planner_see(tg_similar_planner *planner, const tg_plan *earlier)
{
    const tg_row *rows = earlier->writes.rows.host, each = tg_places_per_node(earlier->capacity->model);
    for (tg_row i = 0; planner->reached && i < earlier->writes.route.theirs.total; i++)
        if (rows[i] != TG_NO_ROW && rows[i] % each == 0)
            planner->reached[rows[i] / each] = earlier->step->first_time;
}

void tg_similar_planner_begin(tg_similar_planner *planner, tg_plan *plan)
{
    const tg_route *route = &plan->nodes.route;
    const tg_row *rows = plan->nodes.rows.host;
    for (tg_row i = 0; i < route->theirs.total; i++) {
        const bool maybe_idle = tg_is_idle(plan->step, planner->reached[rows[i]]);
        for (int k = 0; k < TG_SIMILAR_NODES; k++)
            planner->served[i][k] = maybe_idle ? planner->shard->similarity.nodes[rows[i]][k] : TG_NO_NODE;
    }
    tg_route_reply(route, &planner->request, planner->served, planner->arrived, sizeof(tg_similar_list));
    planner->plan = plan;
    planner->state = TG_SIMILAR_PLANNER_LISTING;
}

static void route_similar(tg_similar_planner *planner)
{
    tg_plan *plan = planner->plan;
    tg_distinct *distinct = &planner->distinct;
    const tg_row nodes = plan->rows[TG_DIM_NODES];
    const tg_row places = plan->rows[TG_DIM_SIMILAR_SLOTS] = nodes * TG_SIMILAR_NODES;
    tg_row *index = plan->maps[TG_MAP_SIMILAR].index;
    tg_distinct_reset(distinct, (tg_row)tg_min(places, plan->similar.route.capacity));
    for (tg_row node = 0; node < nodes; node++) {
        const tg_node *list = tg_route_answer(&plan->nodes.route, node, planner->served, planner->arrived,
                                              sizeof(tg_similar_list));
        for (int k = 0; k < TG_SIMILAR_NODES; k++)
            *index++ = list[k] == TG_NO_NODE ? TG_NO_ROW : tg_distinct_add(distinct, (tg_key){.id = list[k]});
    }
    tg_lookup_nodes(&plan->similar, &planner->shard->partition, distinct, planner->owners);
    tg_plan_renumber(plan, TG_DIM_SIMILAR, plan->similar.route.position);
    plan->rows[TG_DIM_SIMILAR] = distinct->count;
}

bool tg_similar_planner_poll(tg_similar_planner *planner)
{
    if (planner->state == TG_SIMILAR_PLANNER_LISTING && tg_comm_request_poll(&planner->request)) {
        route_similar(planner);
        planner->state = TG_SIMILAR_PLANNER_ROUTING;
    }
    if (planner->state == TG_SIMILAR_PLANNER_ROUTING &&
        tg_lookup_poll(&planner->plan->similar, &planner->shard->partition))
        planner->state = TG_SIMILAR_PLANNER_DONE;
    return planner->state == TG_SIMILAR_PLANNER_DONE;
}
