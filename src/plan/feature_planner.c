#include "plan/feature_planner.h"

void tg_feature_planner_create(tg_feature_planner *planner, const tg_store *store,
                               const tg_capacity *capacity, tg_ordered_channel *ordered,
                               tg_workspace *workspace)
{
    *planner = (tg_feature_planner){0};
    for (tg_feature_kind kind = 0; kind < TG_FEATURE_KINDS; kind++)
        tg_fetcher_create(&planner->fetchers[kind], kind, store, ordered, capacity->features[kind],
                          &workspace->host);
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

void tg_feature_planner_begin(tg_feature_planner *planner, tg_channel *channel, int steps)
{
    int kinds = 0;
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++) kinds += planner->fetchers[kind].capacity > 0;
    if (kinds && steps) tg_channel_combine(channel, kinds * steps);
    planner->count = 0;
}

void tg_feature_planner_add(tg_feature_planner *planner, tg_plan *plan)
{
    tg_fetch_plan *events = &plan->fetches[TG_EDGE_FEATURES], *nodes = &plan->fetches[TG_NODE_FEATURES];
    planner->plans[planner->count++] = plan;
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++)
        if (planner->fetchers[kind].capacity)
            tg_fetcher_begin(&planner->fetchers[kind], &plan->fetches[kind]);
    if (events->count) tg_plan_renumber(plan, TG_DIM_FEATURED, events->position);

    tg_row *index = tg_plan_index(&plan->contents, TG_MAP_NODE_FEATURES);
    for (tg_row i = 0; index && i < plan->contents.count.rows[TG_DIM_NODES]; i++)
        if (index[i] != TG_NO_ROW) index[i] = nodes->position[index[i]];
}

bool tg_feature_planner_poll(const tg_feature_planner *planner)
{
    bool done = true;
    for (int i = 0; i < planner->count; i++)
        for (int kind = 0; kind < TG_FEATURE_KINDS; kind++)
            done &= tg_route_poll(&planner->plans[i]->fetches[kind].lookup.route);
    for (int i = 0; done && i < planner->count; i++)
        for (int kind = 0; kind < TG_FEATURE_KINDS; kind++)
            tg_fetcher_find_rows(&planner->fetchers[kind], &planner->plans[i]->fetches[kind]);
    return done;
}
