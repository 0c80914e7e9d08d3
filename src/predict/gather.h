/* Gathers the ranks' records of distributed events on rank 0, in the events' order. */
#pragma once

#include "comm/comm.h"
#include "data/distribution.h"

/* Of the items [begin, end), each rank has a record for each that the distribution gives it. */
typedef struct {
    tg_distribution distribution;
    int64_t begin, end;
    size_t record_bytes;
    const int64_t *places; /* by item from `begin`: where it goes among all records. NULL keeps their order */
} tg_gathering;

/* The most records that any rank has. */
int64_t tg_gathering_most(const tg_gathering *gathering);

/* Collective. Brings every rank's `records`, which have room for the most, to `all` on rank 0. That rank's
 * own are overwritten. */
void tg_gather(const tg_gathering *gathering, void *records, void *all, const tg_comm *comm);
