/* Copies listed rows from the ranks' tables into a table of this rank, between passes. It goes in rounds of
 * bounded size, each of which reads all its rows before it writes any. */
#pragma once

#include "store/transfer.h"

typedef struct {
    tg_key key; /* by which the rank `from` knows the row */
    int from;
    tg_row to;
} tg_row_copy;

typedef struct {
    tg_row_copy *at;
    int64_t count, capacity;
    int64_t most;  /* of any rank */
    bool is_local; /* every rank copies only from itself */
} tg_row_copies;

/* Adds to a list that starts zeroed, unless `status` is a failure. Free `at` whatever it returns. */
tg_status tg_row_copies_add(tg_row_copies *copies, tg_row_copy copy, tg_status status);

/* Collective, once the list is whole. */
void tg_row_copies_finish(tg_row_copies *copies, const tg_comm *comm);

typedef struct {
    tg_ordered_channel ordered; /* which counts the bytes */
    tg_lookup lookup;
    tg_transfer transfer;
    tg_key *keys;
    int *owners;
    tg_mirror targets;
    tg_workspace workspace;
} tg_row_copier;

/* Collective, with an agreed status. For lists of up to `most` rows. It must stay where it is. Destroy it
 * whatever the status; a zeroed one too. */
tg_status tg_row_copier_create(tg_row_copier *copier, int width, int64_t most, tg_backend *backend,
                               const tg_comm *comm);
void tg_row_copier_destroy(tg_row_copier *copier);

/* The rows that a rank serves. */
typedef struct {
    const tg_table *table;
    tg_row (*row_of)(const void *context, tg_key key);
    const void *context;
} tg_row_source;

/* Collective. Returns with the device idle. */
void tg_row_copier_run(tg_row_copier *copier, const tg_row_copies *copies, tg_row_source source,
                       const tg_table *target);
