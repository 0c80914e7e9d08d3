/* Sampling across ranks: each root goes to its node's owner, which samples on its backend and sends the
 * neighbours back. Begin, then poll. */
#pragma once

#include "base/distinct.h"
#include "nn/backend.h"
#include "partition/partition.h"

typedef struct {
    tg_backend *backend;
    const tg_partition *partition;
    tg_route route;
    int *owners;
    tg_query *leaving;
    tg_mirror queries, answers; /* of route.theirs */
    tg_entry *arrived;          /* the other ranks' answers */

    tg_sample_job job;
    enum { TG_SURVEY_DONE, TG_SURVEY_ASKING, TG_SURVEY_SAMPLING, TG_SURVEY_ANSWERING } state;
    tg_fence sampled;
    tg_shipment shipment;
} tg_survey;

/* For up to `roots` roots with `edges` places for neighbours in all, on each rank. */
void tg_survey_create(tg_survey *survey, tg_row roots, tg_row edges, const tg_partition *partition,
                      tg_channel *channel, tg_workspace *workspace);

/* Collective. Begins sampling for `roots`, each a node with a time, whose draws are for `subjects`. `how` has
 * everything but queries, neighbours and count. */
void tg_survey_begin(tg_survey *survey, const tg_sample_job *how, const tg_key *roots,
                     const uint64_t *subjects, tg_row count);

bool tg_survey_poll(tg_survey *survey);

/* After the poll returned true: a root's `fanout` places. */
static inline const tg_entry *tg_survey_neighbours(const tg_survey *survey, tg_row root)
{
    return tg_route_answer(&survey->route, survey->route.position[root], survey->answers.host,
                           survey->arrived, (size_t)survey->job.fanout * sizeof(tg_entry));
}
