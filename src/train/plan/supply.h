/* Completes drafted plans, one at a time: finds where their features will come from, and puts them on the
 * device. It runs behind the drafts so that a cache can see the steps to come. Begin, then poll. */
#pragma once

#include "train/plan/plan.h"

typedef struct {
    tg_backend *backend;
    tg_feed feeds[TG_FEATURE_KINDS];
    bool inverted[2][TG_MAPS]; /* for scoring, and for training */

    tg_plan *plan; /* the one in hand */
    int kind;      /* of the features in hand; TG_FEATURE_KINDS once it is uploading */
    tg_fence uploaded;
} tg_supply;

/* The caller checks the workspace's status. */
void tg_supply_create(tg_supply *supply, const tg_shard *shard, const tg_capacity *capacity,
                      const tg_program *program, tg_lane *lane, tg_workspace *workspace);

/* Whether some cache wants to be told of steps before they are begun. */
bool tg_supply_looks_ahead(const tg_supply *supply);
void tg_supply_announce(tg_supply *supply, const tg_plan *plan);

/* Collective. Begins on the next plan, which has its side on the device. */
void tg_supply_begin(tg_supply *supply, tg_plan *plan);
bool tg_supply_poll(tg_supply *supply);
