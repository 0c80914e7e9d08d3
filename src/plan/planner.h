/* Builds one plan on the host: all but where features come from, which plan/feature_planner.h adds. Between
 * its phases it asks the nodes' owners. Begin, then poll. */
#pragma once

#include "plan/distributed_sampler.h"
#include "plan/similar_planner.h"
#include "plan/sources.h"

typedef struct {
    tg_plan_builder builder;
    tg_plan *plan;
    const tg_partition *partition;
    bool samples_replica;

    tg_remote_query history[TG_ASKS];
    tg_distributed_sampler sampler;
    tg_similar_planner similar;
    int *owners;        /* of the writes, or the nodes */
    tg_distinct places; /* of the writes that this rank is sent, */
    tg_row *winners;    /* and the best to each */

    /* The exchange that is under way; and which of the history's or the samples'. */
    enum {
        TG_PLANNER_DONE,
        TG_PLANNER_HISTORY,
        TG_PLANNER_SAMPLE,
        TG_PLANNER_WRITES,
        TG_PLANNER_NODES,
        TG_PLANNER_SIMILAR
    } state;
    int number;
} tg_planner;

/* `context` is borrowed, and filled before each pass. `reached` is as plan/similar_planner.h says. The caller
 * checks the workspace's status. */
void tg_planner_create(tg_planner *planner, const tg_plan_sources *from, const tg_plan_context *context,
                       const tg_time *reached, tg_channel *channel, tg_workspace *workspace);

/* Collective. Begins a plan that has its batch, its memory, its queries and its step's numbers. */
void tg_planner_begin(tg_planner *planner, tg_plan *plan, const tg_replica *replica);
bool tg_planner_poll(tg_planner *planner);

/* The same at once, where the plans are local and the host can read the backend's graph. */
void tg_planner_build_alone(tg_planner *planner, tg_plan *plan);
