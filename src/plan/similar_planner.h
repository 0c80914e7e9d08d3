/* The phase of a plan that mitigates staleness: for each node of a step that may be idle, it looks up the
 * similar nodes whose memory is blended with its own. Begin, then poll. */
#pragma once

#include "comm/remote_query.h"
#include "plan/plan.h"
#include "store/store.h"

typedef tg_node tg_similar_list[TG_SIMILAR_NODES];

typedef struct {
    const tg_store *store;
    const tg_time *reached; /* see tg_similar_planner_see */
    tg_remote_query lists;  /* of each node's similar ones */
    tg_distinct distinct;
    int *versions; /* by the plan's node */
    int *owners;

    tg_plan *plan;
    enum { TG_SIMILAR_PLANNER_DONE, TG_SIMILAR_PLANNER_LISTING, TG_SIMILAR_PLANNER_ROUTING } state;
} tg_similar_planner;

/* The store may be loaded later. It and `reached` are borrowed. The caller checks the arena's status. */
void tg_similar_planner_create(tg_similar_planner *planner, const tg_store *store, const tg_time *reached,
                               const tg_capacity *capacity, tg_channel *channel, tg_arena *arena);

/* `reached` has, by the owner's row, a time that the node's memory is known to have reached. The step itself
 * tests the memory's own time; this only spares fetching the similar nodes of nodes that are certainly not
 * idle. This notes that the writes of an earlier step are in the memory that all coming ones read. */
void tg_similar_planner_see(tg_time *reached, const tg_plan *earlier);

/* Collective. Begins on a plan whose lookup of these `nodes` is complete. */
void tg_similar_planner_begin(tg_similar_planner *planner, tg_plan *plan, const tg_distinct *nodes);
bool tg_similar_planner_poll(tg_similar_planner *planner);
