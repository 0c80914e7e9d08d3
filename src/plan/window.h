/* Builds the plans of a *window* of consecutive steps. No plan depends on weights or on another plan, so they
 * go through their phases side by side, and each phase crosses the ranks once for them all. Begin, add each
 * plan, then poll. */
#pragma once

#include "plan/planner.h"
#include "plan/stale_reads.h"
#include "plan/versions.h"

enum { TG_WINDOW_STEPS = 8 };

/* The steps of a whole window. A lone rank has nothing to gain by more than one. */
static inline int tg_window_steps(const tg_comm *comm)
{
    return comm->size > 1 ? TG_WINDOW_STEPS : 1;
}

typedef struct {
    tg_planner planners[TG_WINDOW_STEPS];
    int count; /* of the current window */
    tg_channel *channel;

    /* What takes the complete plans in order. */
    tg_stale_reads stale_reads; /* of training steps */
    tg_versions versions;
    tg_time *reached; /* under mitigation: see plan/similar_planner.h */
} tg_window_planner;

/* The caller checks the workspace's status. Destroy it whatever that is; a zeroed one too. */
void tg_window_planner_create(tg_window_planner *window, const tg_plan_sources *from, tg_channel *channel,
                              tg_workspace *workspace);
void tg_window_planner_destroy(tg_window_planner *window);

/* Collective. A window has `steps` plans, each as tg_planner_begin takes it. */
void tg_window_planner_begin(tg_window_planner *window, int steps);
void tg_window_planner_add(tg_window_planner *window, tg_plan *plan);
bool tg_window_planner_poll(tg_window_planner *window);

/* For when the memory has gone back to an earlier state. */
void tg_window_planner_forget(tg_window_planner *window);
