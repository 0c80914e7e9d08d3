/* Holds the writes of batches that take several steps, so that every step of a batch reads the same memory. A
 * later write to a place replaces an earlier one, and the batch's writes then land together, as one step's
 * do. All the work is queued on TG_QUEUE_MOVE. */
#pragma once

#include "store/transfer.h"

/* The writes of one batch, on their owner. */
typedef struct {
    int64_t batch;      /* -1 for none */
    tg_distinct places; /* a key is a place, as plan/writes.h has it */
    tg_table rows;      /* by the places' numbers */
    tg_row *targets;    /* on the device, likewise: the index that takes each row into the memory */
} tg_batch_writes;

/* Zeroed, it is empty. */
typedef struct {
    tg_batch_writes *ring; /* by batch */
    int count;
    tg_row capacity;
    tg_workspace workspace;
} tg_write_buffer;

/* While the device is idle. Empties the buffer, and makes room for so many batches of so many places. */
tg_status tg_write_buffer_reset(tg_write_buffer *buffer, int batches, int64_t places, int width,
                                tg_backend *backend);
void tg_write_buffer_destroy(tg_write_buffer *buffer);

static inline tg_batch_writes *tg_write_buffer_of(const tg_write_buffer *buffer, int64_t batch)
{
    return &buffer->ring[batch % buffer->count];
}

/* Makes a batch of at most `places` places the owner of its part of the ring, unless it is already. */
tg_batch_writes *tg_write_buffer_open(tg_write_buffer *buffer, int64_t batch, int64_t places);

/* Adds a step's delivered rows. `index` is pinned room for a number each, in use until the work is done. */
void tg_batch_writes_add(tg_batch_writes *writes, const tg_transfer *delivered, tg_row *index);

/* Puts the rows into the memory, and keeps them. */
void tg_batch_writes_land(const tg_batch_writes *writes, const tg_table *memory, tg_backend *backend);
