/* The rows of features or memory that a rank owns. */
#pragma once

#include "comm/scatter.h"
#include "nn/backend.h"
#include "partition/partition.h"

typedef struct {
    float *rows; /* the device's */
    tg_row count;
    int width;
    tg_row spare; /* further rows, which hold nothing between passes */
} tg_table;

static inline size_t tg_table_bytes(const tg_table *table)
{
    return (size_t)table->count * (size_t)table->width * sizeof(float);
}

static inline tg_tensor tg_table_tensor(const tg_table *table)
{
    return tg_tensor_of(table->rows, table->count + table->spare, table->width);
}

/* Gives a table `count` rows, with those that it has, in new memory of an arena that holds nothing else. */
tg_status tg_table_resize(tg_table *table, tg_row count, tg_arena *arena, tg_backend *backend,
                          const tg_comm *comm);

/* For a table of node memory in that place. On the CPU, a large one costs nothing for rows that are never
 * written. */
static inline const tg_allocator *tg_memory_allocator(const tg_table *table, tg_backend *backend,
                                                      tg_place place)
{
    const size_t large = (size_t)256 << 20;
    return !backend->separate && tg_table_bytes(table) > large ? &tg_sparse_allocator
                                                               : &backend->memory[place];
}

/* Queues zeroing it, on TG_QUEUE_STEP. */
void tg_table_clear(const tg_table *table, tg_backend *backend);

/* How one kind of features is scaled: what SCALE needs. Without a table, they stay as they are. */
typedef struct {
    float *table; /* the device's: the center, the factor and the limit of each column, one after the other */
    int variant;
} tg_scaler;

/* Queues, on TG_QUEUE_STEP, scaling some rows of floats where they are. */
void tg_table_scale(const tg_table *table, tg_row first, tg_row count, tg_scaler scaler, tg_backend *backend);

/* Queues, on TG_QUEUE_MOVE, putting `rows` where `index` says: by SCATTER, or by MAILBOX_PUSH if the table's
 * rows are several of theirs wide. */
void tg_table_store(const tg_table *table, tg_tensor rows, const tg_row *index, tg_backend *backend);

/* Collective. Fills the table from a file of `rows` rows: `read` puts a slice's rows in its records, and
 * their owners in its ranks. An owner keeps its rows in the file's order. */
tg_status tg_table_fill(tg_table *table, tg_backend *backend, const tg_comm *comm, int64_t rows,
                        tg_status (*read)(void *context, tg_slice *slice), void *context);

/* For a `read` of a table by node: sends each row of the slice to its node's owner. */
void tg_slice_to_owners(tg_slice *slice, const tg_partition *partition);

/* Collective. The reverse, for a table by node: each rank's `write` is given slices of it in node order. */
tg_status tg_table_collect(const tg_table *table, tg_backend *backend, const tg_comm *comm,
                           const tg_partition *partition,
                           tg_status (*write)(void *context, const tg_slice *slice), void *context);
