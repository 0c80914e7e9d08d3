/* The state of the plan that is being built, which the phases of plan/planner.h share. */
#pragma once

#include "plan/distributed_sampler.h"
#include "plan/plan.h"

/* What plans are made from. All borrowed; the store needn't be loaded until planning begins. */
typedef struct {
    const tg_model_settings *model;
    const tg_capacity *capacity;
    const tg_partition *partition; /* the store's */
    const tg_store *store;
    double pace;       /* the training split's time per event */
    double given_unit; /* of time, if the settings give one */
} tg_plan_sources;

typedef struct {
    tg_plan_sources from;
    tg_plan *plan;
    tg_distinct
        timed_nodes; /* of the current snapshot; the roots come first. Here and below, an id is a memory id */
    tg_distinct nodes, featured;
    tg_distributed_sampler sampler;
} tg_plan_builder;

/* Training sees no event of a node that is held out. */
static inline const tg_adjacency *tg_builder_graph(const tg_plan_builder *builder)
{
    return tg_store_adjacency(builder->from.store, builder->plan->step->training);
}

/* The row of an event's features: the table's, or the step's until plan/feature_planner.h renumbers
 * them. */
static inline tg_row tg_builder_feature(tg_plan_builder *builder, tg_event event, tg_node source)
{
    const tg_plan *plan = builder->plan;
    if (plan->features_in_place)
        return plan->replica ? (tg_row)(event - plan->replica->first)
                             : tg_store_event_row(builder->from.store, event);
    return tg_distinct_add(&builder->featured, (tg_key){event, (uint64_t)source});
}

/* tg_builder_feature for an entry of `node`'s list, or TG_NO_ROW for an unused entry. */
static inline tg_row tg_builder_feature_of(tg_plan_builder *builder, tg_entry entry, tg_node node)
{
    return entry.code == TG_NO_ENTRY
               ? TG_NO_ROW
               : tg_builder_feature(builder, tg_entry_event(entry), tg_entry_source(entry, node));
}

/* ---- hops.c ---- */

/* Resets the timed nodes to the roots, and numbers the subjects of their random draws. */
void tg_snapshot_begin(tg_plan_builder *builder, int snapshot);

/* Writes the node, and any time, of each timed node into the plan. */
void tg_snapshot_end(tg_plan_builder *builder, int snapshot);

/* Collective. These sample one block: begin, poll the builder's sampler until it returns true, and end. */
void tg_block_begin(tg_plan_builder *builder, int block);
void tg_block_end(tg_plan_builder *builder, int block);

/* Collective. Begins sampling the neighbours to which each root would forward its mail. */
void tg_recipients_begin(tg_plan_builder *builder);
