/* Scatters the rows of a file to the ranks, in rounds of bounded size. In each round every rank reads the
 * next slice and makes records of it, and an all-to-all takes each record to its rank. */
#pragma once

#include "comm/comm.h"

/* One rank's slice of a round, and the records that it makes of it. */
typedef struct {
    int64_t first;
    tg_row rows;
    void *records;
    int *ranks; /* where each record goes */
    tg_row count;
} tg_slice;

typedef struct {
    int64_t rows;
    size_t record_size;
    int records_per_row; /* at most */
    tg_status (*read)(void *context, tg_slice *slice);
    /* Is given all the records that come to this rank, in the order of their rows. */
    tg_status (*take)(void *context, const void *records, tg_row count);
} tg_scatter_args;

/* The most rows that a slice has, when each takes `row_bytes`. */
tg_row tg_slice_rows(const tg_comm *comm, int64_t rows, size_t row_bytes);

/* Collective. The ranks agree on the status, which is that of the earliest bad row. */
tg_status tg_scatter_rows(const tg_comm *comm, const tg_scatter_args *scatter, void *context);

/* The same for rows that are each rank's own, and not a file's. Their numbers may differ. */
tg_status tg_scatter_own_rows(const tg_comm *comm, const tg_scatter_args *scatter, void *context);
