/* The phase of a plan that computes pair history: what each source and its candidates have done before.
 * Begin, then poll. */
#pragma once

#include "comm/remote_query.h"
#include "plan/builder.h"

typedef struct {
    tg_remote_query pairs, nodes, relays; /* of each candidate, of each root, and of each source's relays */
    tg_row *first_relay;                  /* for each source */
    tg_row *asked;                        /* for each candidate: its query, or TG_NO_ROW */
    tg_distinct recalled;
    int threads;
    tg_plan_builder *builder;
    enum {
        TG_HISTORY_PLANNER_DONE,
        TG_HISTORY_PLANNER_PAIRS,
        TG_HISTORY_PLANNER_NODES,
        TG_HISTORY_PLANNER_RELAYS
    } state;
} tg_history_planner;

/* The caller checks the workspace's status. */
void tg_history_planner_create(tg_history_planner *planner, const tg_capacity *capacity, tg_channel *channel,
                               tg_workspace *workspace);

/* Collective. For a builder that has its roots. Does nothing unless the model, or the queries, want it. */
void tg_history_planner_begin(tg_history_planner *planner, tg_plan_builder *builder);
bool tg_history_planner_poll(tg_history_planner *planner);
