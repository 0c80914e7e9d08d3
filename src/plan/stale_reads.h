/* Counts how many batches ago the nodes that a step reads were last written, which says what a staleness
 * costs. Each owner counts for its own nodes, from the plans. */
#pragma once

#include "plan/read_ages.h"
#include "store/transfer.h"

typedef struct {
    uint32_t *written; /* as tg_read_ages has these two */
    uint64_t reads[TG_OLDEST_AGE + 1];
    int64_t rows;
    tg_distinct read; /* in a step, where several ranks may ask for an id */
    int places;       /* of a node, among the rows of writes */
    uint32_t step, first_step;

    bool is_on_device; /* the current pass's counting, in these: */
    tg_read_ages device;
    int64_t device_rows;
    tg_workspace workspace;
} tg_stale_reads;

/* For steps that read up to `reads` ids from each of the ranks. The caller checks the workspace's status. */
void tg_stale_reads_create(tg_stale_reads *counts, tg_row reads, int ranks, int places,
                           tg_workspace *workspace);
void tg_stale_reads_destroy(tg_stale_reads *counts);

/* Begins a pass on a memory of so many rows. */
tg_status tg_stale_reads_begin(tg_stale_reads *counts, int64_t rows, bool on_device, const tg_comm *comm);

/* Each step is numbered, in order, and then counted: here, or by the device that plans it. */
tg_read_step tg_stale_reads_next_step(tg_stale_reads *counts, bool begins_batch);
void tg_stale_reads_count(tg_stale_reads *counts, tg_read_step step, const tg_lookup *reads,
                          const tg_lookup *writes);

/* Collective. Ends the pass: the two below are then of all ranks. */
void tg_stale_reads_end(tg_stale_reads *counts, const tg_comm *comm);

/* Of the distinct nodes that each step read, the share that the `staleness` steps before it wrote. */
double tg_stale_reads_stale_share(const tg_stale_reads *counts, int64_t staleness);

/* The largest staleness at which that is at most a half, as far as the pass's length can tell. */
int tg_stale_reads_limit(const tg_stale_reads *counts);
