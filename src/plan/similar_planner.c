#include "plan/similar_planner.h"

#include "plan/phases/writes.h"

typedef struct {
    int64_t row;
    tg_time now;
} list_query;

void tg_similar_planner_create(tg_similar_planner *planner, const tg_store *store, const tg_time *reached,
                               const tg_capacity *capacity, tg_channel *channel, tg_arena *arena)
{
    const tg_remote_query_shape shape = {capacity->rows[TG_DIM_NODES], sizeof(list_query),
                                         .answer_size = sizeof(tg_similar_list)};
    *planner = (tg_similar_planner){.store = store, .reached = reached};
    tg_remote_query_create(&planner->lists, channel, shape, arena);
    planner->versions = tg_arena_take(arena, capacity->rows[TG_DIM_NODES], sizeof *planner->versions);
    planner->owners = tg_arena_take(arena, capacity->rows[TG_DIM_SIMILAR], sizeof *planner->owners);
    tg_distinct_create(&planner->distinct, capacity->rows[TG_DIM_SIMILAR], arena);
}

void tg_similar_planner_see(tg_time *reached, const tg_plan *earlier)
{
    if (earlier->memory.sliced || earlier->queries.only_write) return;
    const tg_row *rows = earlier->writes.rows.host, each = tg_places_per_node(earlier->capacity->model);
    for (tg_row i = 0; i < earlier->writes.route.theirs.total; i++)
        if (rows[i] != TG_NO_ROW && rows[i] % each == 0) reached[rows[i] / each] = earlier->time;
}

void tg_similar_planner_begin(tg_similar_planner *planner, tg_plan *plan, const tg_distinct *nodes)
{
    const tg_partition *partition = &planner->store->partition;
    tg_time *now = tg_plan_port(&plan->contents, TG_PORT_NOW);
    for (tg_row i = 0; i < nodes->count; i++) {
        const tg_row row = plan->nodes.route.position[i];
        const tg_node node = tg_node_in(nodes->keys[i].id);
        planner->versions[row] = tg_version_in(nodes->keys[i].id);
        now[row] = plan->queries.now[planner->versions[row]];
        planner->lists.owners[row] = tg_partition_owner(partition, node);
        ((list_query *)planner->lists.queries)[row] =
            (list_query){tg_partition_row(partition, node), now[row]};
    }
    tg_remote_query_begin(&planner->lists, nodes->count);
    planner->plan = plan;
    planner->state = TG_SIMILAR_PLANNER_LISTING;
}

static bool list_similar(void *context, const void *queries, void *answers, tg_row count)
{
    const tg_similar_planner *planner = context;
    const list_query *asked = queries;
    tg_similar_list *lists = answers;
    for (tg_row i = 0; i < count; i++) {
        const bool maybe_idle =
            tg_is_idle(&planner->plan->step, asked[i].now, planner->reached[asked[i].row]);
        for (int k = 0; k < TG_SIMILAR_NODES; k++)
            lists[i][k] = maybe_idle ? planner->store->similarity.nodes[asked[i].row][k] : TG_NO_NODE;
    }
    return true;
}

static void route_similar(tg_similar_planner *planner)
{
    tg_plan *plan = planner->plan;
    tg_distinct *distinct = &planner->distinct;
    const tg_row nodes = plan->contents.count.rows[TG_DIM_NODES];
    const tg_row places = plan->contents.count.rows[TG_DIM_SIMILAR_SLOTS] = nodes * TG_SIMILAR_NODES;
    tg_row *index = tg_plan_index(&plan->contents, TG_MAP_SIMILAR);
    tg_distinct_reset(distinct, (tg_row)tg_min(places, plan->similar.route.capacity));
    for (tg_row node = 0; node < nodes; node++) {
        const tg_node *list = tg_remote_query_answer(&planner->lists, node);
        for (int k = 0; k < TG_SIMILAR_NODES; k++)
            *index++ = list[k] == TG_NO_NODE
                           ? TG_NO_ROW
                           : tg_distinct_add(distinct,
                                             (tg_key){.id = tg_memory_id(list[k], planner->versions[node])});
    }
    tg_lookup_memory(&plan->similar, &plan->memory, distinct, planner->owners);
    tg_plan_renumber(plan, TG_DIM_SIMILAR, plan->similar.route.position);
    plan->contents.count.rows[TG_DIM_SIMILAR] = distinct->count;
}

bool tg_similar_planner_poll(tg_similar_planner *planner)
{
    if (planner->state == TG_SIMILAR_PLANNER_LISTING &&
        tg_remote_query_poll(&planner->lists, list_similar, planner)) {
        route_similar(planner);
        planner->state = TG_SIMILAR_PLANNER_ROUTING;
    }
    if (planner->state == TG_SIMILAR_PLANNER_ROUTING &&
        tg_lookup_poll(&planner->plan->similar, &planner->plan->memory))
        planner->state = TG_SIMILAR_PLANNER_DONE;
    return planner->state == TG_SIMILAR_PLANNER_DONE;
}
