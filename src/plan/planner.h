/* Builds one plan: all but where features come from, which plan/feature_planner.h adds. Begin, then poll. */
#pragma once

#include "plan/baseline.h"
#include "plan/history_planner.h"
#include "plan/roots.h"
#include "plan/similar_planner.h"

#include "plan/writes.h"

/* The phases of building a plan, in their order. Each is an exchange, and a model needs only some. */
typedef enum {
    TG_PLANNER_DONE,
    TG_PLANNER_BASELINE,
    TG_PLANNER_HISTORY,
    TG_PLANNER_BLOCKS,
    TG_PLANNER_RECIPIENTS,
    TG_PLANNER_WRITES,
    TG_PLANNER_NODES,
    TG_PLANNER_SIMILAR
} tg_planner_phase;

typedef struct {
    tg_plan_builder builder;
    tg_roots roots;
    tg_baseline baseline;
    tg_history_planner history_planner;
    tg_writes writes;
    tg_similar_planner similar;
    int *owners;            /* of the nodes */
    tg_distinct bare_nodes; /* without their versions, for their features */

    tg_planner_phase phase; /* the current one */
    int block;
} tg_planner;

/* `reached` is as plan/similar_planner.h says. The caller checks the workspace's status. */
void tg_planner_create(tg_planner *planner, const tg_plan_sources *from, const tg_time *reached,
                       tg_channel *channel, tg_workspace *workspace);

/* Collective. Begins a plan that has its batch, its memory, its replica, its queries, and its step's numbers
 * but for their count. */
void tg_planner_begin(tg_planner *planner, tg_plan *plan);
bool tg_planner_poll(tg_planner *planner);
