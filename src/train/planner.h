/* Drafts plans, one at a time and steps ahead of their use: all but where features come from, which
 * train/supply.h adds. Begin, then poll. */
#pragma once

#include "graph/survey.h"
#include "train/peers.h"
#include "train/recency.h"
#include "train/stream.h"

/* What plans are made from. All borrowed; the shard needn't be loaded until planning begins. */
typedef struct {
    const tg_model_settings *model;
    const tg_capacity *capacity;
    tg_sampling sampling;
    double window;
    const tg_partition *partition;
    const tg_shard *shard;
    const tg_stream *stream;
} tg_plan_sources;

typedef struct {
    tg_plan_sources from;
    tg_survey survey;
    tg_peers peers;
    tg_recency recency; /* of training steps */
    tg_distinct pairs, featured, nodes;
    tg_key *keys;
    int *owners;
    tg_row *ends; /* for each write, or each key asked for one: whose it is */

    tg_plan *plan; /* the one in hand */
    enum { TG_DRAFT_DONE, TG_DRAFT_SAMPLING, TG_DRAFT_WRITES, TG_DRAFT_NODES, TG_DRAFT_PEERS } state;
    int hop;
} tg_planner;

/* The caller checks the workspace's status. */
void tg_planner_create(tg_planner *planner, const tg_plan_sources *from, tg_channel *channel,
                       tg_workspace *workspace);

/* Collective. Begins the plan of the events [first, end), whose step's numbers the caller has set but for the
 * count of events. */
void tg_planner_begin(tg_planner *planner, tg_plan *plan, tg_event first, tg_event end);
bool tg_planner_poll(tg_planner *planner);
