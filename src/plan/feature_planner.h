/* Completes the host's plans: finds where their features will come from, a window at a time. It runs some
 * steps behind the planner, so that a cache can see the steps to come. */
#pragma once

#include "plan/window.h"

typedef struct {
    tg_fetcher fetchers[TG_FEATURE_KINDS];

    tg_plan *plans[TG_WINDOW_STEPS]; /* of the current window */
    int count;
} tg_feature_planner;

/* The caller checks the workspace's status. */
void tg_feature_planner_create(tg_feature_planner *planner, const tg_store *store,
                               const tg_capacity *capacity, tg_ordered_channel *ordered,
                               tg_workspace *workspace);

/* Whether some cache wants to be told of steps before they are begun. */
bool tg_feature_planner_looks_ahead(const tg_feature_planner *planner);
void tg_feature_planner_announce(tg_feature_planner *planner, const tg_plan *plan);

/* Collective. Begin a window of so many plans, add each, and then poll. Its lookups use `channel`. */
void tg_feature_planner_begin(tg_feature_planner *planner, tg_channel *channel, int steps);
void tg_feature_planner_add(tg_feature_planner *planner, tg_plan *plan);
bool tg_feature_planner_poll(const tg_feature_planner *planner);
