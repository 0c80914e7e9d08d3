/* A plan while it is drafted: what the parts of train/plan/planner.h share. */
#pragma once

#include "graph/survey.h"
#include "train/plan/plan.h"

/* What plans are made from. All borrowed; the shard needn't be loaded until planning begins. */
typedef struct {
    const tg_model_settings *model;
    const tg_capacity *capacity;
    const tg_partition *partition;
    const tg_shard *shard;
    double pace;       /* the training split's time per event */
    double given_unit; /* of time, if the settings give one */
} tg_plan_sources;

/* Whether steps read edge features where they lie: if they are all on this rank's device, as floats. */
static inline bool tg_reads_in_place(const tg_plan_sources *from)
{
    const tg_shard *shard = from->shard;
    return shard->partition.parts == 1 && !shard->files[TG_EDGE_FEATURES] &&
           shard->placement.place[tg_holding_of(TG_EDGE_FEATURES)] == TG_PLACE_DEVICE &&
           from->model->edge_element == TG_FLOAT32;
}

typedef struct {
    tg_plan_sources from;
    tg_plan *plan;
    bool in_place;     /* tg_reads_in_place */
    tg_distinct pairs; /* of the snapshot in hand; its first are the roots */
    tg_distinct nodes, featured;
    tg_survey survey;
} tg_draft;

/* Training sees no event of a node that is held out. */
static inline const tg_adjacency *tg_draft_graph(const tg_draft *draft)
{
    return tg_shard_adjacency(draft->from.shard, draft->plan->step->training);
}

/* The row of an event's features: the table's, or the step's until train/plan/supply.h renumbers them. */
static inline tg_row tg_draft_feature(tg_draft *draft, tg_event event, tg_node source)
{
    if (draft->in_place) return tg_shard_event_row(draft->from.shard, event);
    return tg_distinct_add(&draft->featured, (tg_key){event, (uint64_t)source});
}

/* The same for an entry, if it is one, of `node`'s list. */
static inline tg_row tg_draft_feature_of(tg_draft *draft, tg_entry entry, tg_node node)
{
    return entry.code == TG_NO_ENTRY
               ? TG_NO_ROW
               : tg_draft_feature(draft, tg_entry_event(entry), tg_entry_source(entry, node));
}

/* ---- hops.c ---- */

/* Makes the roots the pairs in hand, and numbers the subjects of their draws. */
void tg_snapshot_begin(tg_draft *draft, int snapshot);

/* Notes the node, and any time, of each pair in hand. */
void tg_snapshot_end(tg_draft *draft, int snapshot);

/* Collective. Begin; then, once the survey's poll returns true, end. */
void tg_block_begin(tg_draft *draft, int block);
void tg_block_end(tg_draft *draft, int block);

/* Collective. Begins the survey of those to whom each root would forward its mail. */
void tg_recipients_begin(tg_draft *draft);
