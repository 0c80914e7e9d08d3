/* The phase of a plan that scores its queries by a rule without training, which a model has to beat. Both
 * rules look only at events strictly before the query. Begin, then poll.
 *
 * For links it is recency: -ln(age of the pair's latest event) - ln(age of the candidate's latest event), in
 * any role. For classes it is degree: the number of the source's events. */
#pragma once

#include "comm/remote_query.h"
#include "plan/builder.h"

typedef struct {
    tg_remote_query remote;
    int threads;
    tg_plan_builder *builder; /* NULL unless it is under way */
} tg_baseline;

/* The caller checks the workspace's status. */
void tg_baseline_create(tg_baseline *baseline, const tg_capacity *capacity, tg_channel *channel,
                        tg_workspace *workspace);

/* Collective. Does nothing unless the queries want it. For links, the graph must have its history. */
void tg_baseline_begin(tg_baseline *baseline, tg_plan_builder *builder);
bool tg_baseline_poll(tg_baseline *baseline);
