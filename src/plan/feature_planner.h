/* Completes plans, one at a time: finds where their features will come from, and uploads them to the device.
 * It runs some steps behind the planner, so that a cache can see the steps to come. Begin, then poll. */
#pragma once

#include "plan/plan.h"

typedef struct {
    tg_backend *backend;
    tg_fetcher fetchers[TG_FEATURE_KINDS];
    bool inverted[2][TG_MAPS]; /* for scoring, and for training */

    tg_plan *plan; /* the current one */
    int kind;      /* of the features in hand; TG_FEATURE_KINDS once it is uploading */
    tg_fence uploaded;
} tg_feature_planner;

/* The caller checks the workspace's status. */
void tg_feature_planner_create(tg_feature_planner *planner, const tg_store *store,
                               const tg_capacity *capacity, const tg_program *program,
                               tg_ordered_channel *ordered, tg_workspace *workspace);

/* Whether some cache wants to be told of steps before they are begun. */
bool tg_feature_planner_looks_ahead(const tg_feature_planner *planner);
void tg_feature_planner_announce(tg_feature_planner *planner, const tg_plan *plan);

/* Collective. Begins on the next plan, which has its side on the device. */
void tg_feature_planner_begin(tg_feature_planner *planner, tg_plan *plan);
bool tg_feature_planner_poll(tg_feature_planner *planner);
