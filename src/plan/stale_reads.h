/* Counts how many batches ago the nodes that a step reads were last written, which says what a staleness
 * costs. Each owner counts for its own nodes, from the plans. */
#pragma once

#include "store/transfer.h"

/* Ages beyond this many steps aren't told apart. */
enum { TG_OLDEST_AGE = 1024 };

typedef struct {
    struct {
        uint32_t read, written; /* the latest such step */
    } * nodes;
    int places;                        /* of a node, among the rows of writes */
    uint32_t step, first_step;         /* counted through all passes, so that none has to clear `nodes` */
    uint64_t reads[TG_OLDEST_AGE + 1]; /* by age; 0 for a node that is older, or was never written */
} tg_stale_reads;

/* The caller checks the arena's status. */
void tg_stale_reads_create(tg_stale_reads *counts, int64_t rows, int places, tg_arena *arena);

/* Begins a pass with an empty memory. */
void tg_stale_reads_begin(tg_stale_reads *counts);
void tg_stale_reads_add_step(tg_stale_reads *counts, const tg_lookup *reads, const tg_lookup *writes,
                             bool begins_batch);

/* Collective. Ends the pass: the two below are then of all ranks. */
void tg_stale_reads_end(tg_stale_reads *counts, const tg_comm *comm);

/* Of the distinct nodes that each step read, the share that the `staleness` steps before it wrote. */
double tg_stale_reads_stale_share(const tg_stale_reads *counts, int64_t staleness);

/* The largest staleness at which that is at most a half, as far as the pass's length can tell. */
int tg_stale_reads_limit(const tg_stale_reads *counts);
