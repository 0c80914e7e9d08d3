/* Counts how many batches ago the nodes that a step reads were last written, which says what a staleness
 * costs. Each owner counts for its own nodes, from the plans. */
#pragma once

#include "store/transfer.h"

/* Ages beyond this many steps aren't told apart. */
enum { TG_OLDEST_AGE = 1024 };

typedef struct {
    uint32_t *written; /* by row: the latest such step */
    int64_t rows;
    tg_distinct read;                  /* in a step, where several ranks may ask for an id */
    int places;                        /* of a node, among the rows of writes */
    uint32_t step, first_step;         /* counted through all passes, so that none has to clear `written` */
    uint64_t reads[TG_OLDEST_AGE + 1]; /* by age; 0 for a node that is older, or was never written */
} tg_stale_reads;

/* For steps that read up to `reads` ids from each of the ranks. The caller checks the arena's status. */
void tg_stale_reads_create(tg_stale_reads *counts, tg_row reads, int ranks, int places, tg_arena *arena);

/* Makes room, before a pass, for a memory of so many rows. */
tg_status tg_stale_reads_reserve(tg_stale_reads *counts, int64_t rows);
void tg_stale_reads_destroy(tg_stale_reads *counts);

/* Begins a pass. */
void tg_stale_reads_begin(tg_stale_reads *counts);
void tg_stale_reads_add_step(tg_stale_reads *counts, const tg_lookup *reads, const tg_lookup *writes,
                             bool begins_batch);

/* Collective. Ends the pass: the two below are then of all ranks. */
void tg_stale_reads_end(tg_stale_reads *counts, const tg_comm *comm);

/* Of the distinct nodes that each step read, the share that the `staleness` steps before it wrote. */
double tg_stale_reads_stale_share(const tg_stale_reads *counts, int64_t staleness);

/* The largest staleness at which that is at most a half, as far as the pass's length can tell. */
int tg_stale_reads_limit(const tg_stale_reads *counts);
