/* Builds plans, one at a time and steps ahead of their use. Begin, then poll. */
#pragma once

#include "graph/survey.h"
#include "store/shard.h"
#include "train/plan.h"
#include "train/stream.h"

/* What plans are made from. All borrowed, and only needed once planning begins, but for the settings. */
typedef struct {
    const tg_model_settings *model;
    tg_sampling sampling;
    double window;
    const tg_shard *shard;
    const tg_stream *stream;
} tg_plan_sources;

typedef struct {
    tg_plan_sources from;
    tg_capacity capacity;
    tg_backend *backend;
    bool inverted[2][TG_MAPS]; /* for scoring, and for training */
    tg_survey survey;
    tg_distinct pairs, featured, nodes;
    tg_key *keys;
    int *owners;
    tg_row *ends; /* for each write, or each key asked for one: whose it is */

    tg_plan *plan; /* the one in hand */
    enum {
        TG_PLAN_DONE,
        TG_PLAN_SAMPLING,
        TG_PLAN_WRITES,
        TG_PLAN_FEATURED,
        TG_PLAN_NODES,
        TG_PLAN_UPLOAD
    } state;
    int hop;
    tg_fence uploaded;
} tg_planner;

/* The caller checks the workspace's status. */
void tg_planner_create(tg_planner *planner, const tg_plan_sources *from, const tg_capacity *capacity,
                       const tg_program *program, tg_channel *channel, tg_workspace *workspace);

/* Collective. Begins the plan of the events [first, end), whose step's numbers the caller has set but for the
 * count of events. */
void tg_planner_begin(tg_planner *planner, tg_plan *plan, tg_event first, tg_event end);

/* Whether the plan is complete, and on the device. */
bool tg_planner_poll(tg_planner *planner);
