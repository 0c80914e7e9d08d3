/* A rank's table of edge features as a ring buffer, oldest first from `head`. New events take the rows of
 * those that were released. */
#pragma once

#include "store/table.h"

typedef struct {
    tg_row head, count, room;
    tg_event *events; /* by row; NULL where a rank has every event, so that their numbers tell */
    tg_arena host, device;
} tg_ring;

/* The row that is `place` after the oldest. */
static inline tg_row tg_ring_row(const tg_ring *ring, int64_t place)
{
    return (tg_row)(ring->head + place - (ring->head + place < ring->room ? 0 : ring->room));
}

/* Moves the table to a new one of `room` rows from the allocator of `device`. `lists` asks for `events`. */
tg_status tg_ring_resize(tg_ring *ring, tg_table *table, int64_t room, bool lists, tg_backend *backend,
                         const tg_comm *comm);
void tg_ring_destroy(tg_ring *ring);

/* Adds rows from the host, which have room, and queues their scaling; and lets the oldest go. */
void tg_ring_push(tg_ring *ring, const tg_table *table, const void *rows, tg_row count, tg_scaler scaler,
                  tg_backend *backend, const tg_comm *comm);
void tg_ring_pop(tg_ring *ring, tg_row count);

/* The row of an event that it has. Without a list, the oldest one is `first`. */
tg_row tg_ring_find(const tg_ring *ring, tg_event first, tg_event event);
