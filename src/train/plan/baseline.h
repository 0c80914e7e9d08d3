/* The part of a plan that scores its questions by a rule without training, which a model has to beat. Both
 * rules look only at events strictly before the question. Begin, then poll.
 *
 * For links it is recency: -ln(age of the pair's latest event) - ln(age of the candidate's latest event), in
 * any role. For classes it is degree: the number of the source's events. */
#pragma once

#include "comm/inquiry.h"
#include "train/plan/draft.h"

typedef struct {
    tg_inquiry inquiry;
    int threads;
    tg_draft *draft; /* NULL unless it is under way */
} tg_baseline;

/* The caller checks the workspace's status. */
void tg_baseline_create(tg_baseline *baseline, const tg_capacity *capacity, tg_channel *channel,
                        tg_workspace *workspace);

/* Collective. Does nothing unless the questions want it. For links, the graph must have its history. */
void tg_baseline_begin(tg_baseline *baseline, tg_draft *draft);
bool tg_baseline_poll(tg_baseline *baseline);
