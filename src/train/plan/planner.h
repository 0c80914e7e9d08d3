/* Drafts plans, one at a time and steps ahead of their use: all but where features come from, which
 * train/plan/supply.h adds. Begin, then poll. */
#pragma once

#include "train/plan/baseline.h"
#include "train/plan/pairing.h"
#include "train/plan/peers.h"
#include "train/plan/recency.h"
#include "train/plan/roots.h"
#include "train/plan/writes.h"

/* The parts of a draft, in their order. Each is an exchange, and a model has only some. */
typedef enum {
    TG_DRAFT_DONE,
    TG_DRAFT_BASELINE,
    TG_DRAFT_HISTORY,
    TG_DRAFT_BLOCKS,
    TG_DRAFT_RECIPIENTS,
    TG_DRAFT_WRITES,
    TG_DRAFT_NODES,
    TG_DRAFT_PEERS
} tg_draft_part;

typedef struct {
    tg_draft draft;
    tg_roots roots;
    tg_baseline baseline;
    tg_pairing pairing;
    tg_writes writes;
    tg_peers peers;
    tg_recency recency; /* of training steps */
    int *owners;        /* of the nodes */

    tg_draft_part part; /* the one in hand */
    int block;
} tg_planner;

/* The caller checks the workspace's status. */
void tg_planner_create(tg_planner *planner, const tg_plan_sources *from, tg_channel *channel,
                       tg_workspace *workspace);

/* Collective. Begins a plan that has its batch, its questions, and its step's numbers but for their count. */
void tg_planner_begin(tg_planner *planner, tg_plan *plan);
bool tg_planner_poll(tg_planner *planner);
