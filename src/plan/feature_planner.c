#include "plan/feature_planner.h"

#include <assert.h>

void tg_feature_planner_create(tg_feature_planner *planner, const tg_store *store,
                               const tg_capacity *capacity, const tg_program *program,
                               tg_ordered_channel *ordered, tg_workspace *workspace)
{
    *planner = (tg_feature_planner){.backend = workspace->backend};
    for (tg_feature_kind kind = 0; kind < TG_FEATURE_KINDS; kind++)
        tg_fetcher_create(&planner->fetchers[kind], kind, store, ordered, capacity->features[kind],
                          &workspace->host);
    for (int map = 0; map < TG_MAPS; map++) {
        const int port = tg_map_port(map) + TG_MAP_STARTS;
        planner->inverted[false][map] = tg_program_uses_port(program, port, TG_PHASE_SCORE);
        planner->inverted[true][map] = tg_program_uses_port(program, port, TG_PHASE_BACKWARD);

        /* Where features are read in place, such a map holds rows of the table, and has no inverse. */
        assert(!planner->inverted[true][map] || tg_map_dims_of(map, capacity->model).to != TG_DIM_FEATURED);
    }
}

bool tg_feature_planner_looks_ahead(const tg_feature_planner *planner)
{
    return planner->fetchers[TG_EDGE_FEATURES].cache.policy == TG_CACHE_LOOKAHEAD ||
           planner->fetchers[TG_NODE_FEATURES].cache.policy == TG_CACHE_LOOKAHEAD;
}

void tg_feature_planner_announce(tg_feature_planner *planner, const tg_plan *plan)
{
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++)
        tg_fetcher_announce(&planner->fetchers[kind], &plan->fetches[kind]);
}

static void begin_order(tg_feature_planner *planner)
{
    tg_plan *plan = planner->plan;
    tg_fetch_plan *fetch = &plan->fetches[planner->kind];
    if (!plan->capacity->features[planner->kind]) return;
    tg_fetcher_begin(&planner->fetchers[planner->kind], fetch);
    if (planner->kind == TG_NODE_FEATURES) {
        const tg_node first_spare = planner->fetchers[TG_NODE_FEATURES].store->first_spare;
        tg_row *index = plan->maps[TG_MAP_NODE_FEATURES].index;
        for (tg_row i = 0; i < fetch->count; i++)
            index[i] = fetch->keys[i].id < first_spare ? fetch->position[i] : TG_NO_ROW;
        return;
    }
    if (fetch->count) tg_plan_renumber(plan, TG_DIM_FEATURED, fetch->position);
}

static void upload(tg_feature_planner *planner)
{
    tg_plan *plan = planner->plan;
    tg_backend *backend = planner->backend;
    tg_plan_finish(plan, planner->inverted[plan->step->training], backend);
    planner->uploaded = backend->mark(backend, TG_QUEUE_PLAN);
}

void tg_feature_planner_begin(tg_feature_planner *planner, tg_plan *plan)
{
    planner->plan = plan;
    planner->kind = 0;
    begin_order(planner);
}

bool tg_feature_planner_poll(tg_feature_planner *planner)
{
    while (planner->kind < TG_FEATURE_KINDS) {
        if (!tg_fetcher_poll(&planner->fetchers[planner->kind], &planner->plan->fetches[planner->kind]))
            return false;
        if (++planner->kind < TG_FEATURE_KINDS)
            begin_order(planner);
        else
            upload(planner);
    }
    return planner->backend->reached(planner->backend, planner->uploaded);
}
