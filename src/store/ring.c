#include "store/ring.h"

#include "base/text.h"

/* How many of `count` rows from `row` on come before the table's end. */
static tg_row before_wrap(const tg_ring *ring, tg_row row, tg_row count)
{
    return (tg_row)tg_min(count, ring->room - row);
}

void tg_ring_push(tg_ring *ring, const tg_table *table, const void *rows, tg_row count, tg_scaler scaler,
                  tg_backend *backend, const tg_comm *comm)
{
    const size_t row_bytes = (size_t)table->width * sizeof(float);
    for (tg_row done = 0, piece; done < count; done += piece, ring->count += piece) {
        const tg_row row = tg_ring_row(ring, ring->count);
        piece = before_wrap(ring, row, count - done);
        tg_backend_copy_now(backend, comm, tg_at(tg_table_tensor(table), row),
                            (const char *)rows + (size_t)done * row_bytes, (size_t)piece * row_bytes);
        tg_table_scale(table, row, piece, scaler, backend);
    }
}

void tg_ring_pop(tg_ring *ring, tg_row count)
{
    ring->head = tg_ring_row(ring, count);
    ring->count -= count;
}

tg_status tg_ring_resize(tg_ring *ring, tg_table *table, int64_t room, bool lists, tg_backend *backend,
                         const tg_comm *comm)
{
    static const char purpose[] = "this rank's edge features (use more hosts, or {features-on-disk})";
    if (room > INT32_MAX)
        return tg_fail(TG_BAD_INPUT,
                       "one rank would own %s events with features, and may own 2 billion; use more ranks",
                       tg_count_text(room).text);
    tg_ring next = {.room = (tg_row)room, .device.allocator = ring->device.allocator};
    tg_table moved = {.count = next.room, .width = table->width};
    moved.rows = tg_arena_take(&next.device, 1, tg_table_bytes(&moved));
    if (lists) next.events = tg_arena_take(&next.host, room, sizeof *next.events);
    tg_status status = tg_arena_status(&next.device, purpose);
    if (!status) status = tg_arena_status(&next.host, purpose);
    while (!status && next.count < ring->count) {
        const tg_row row = tg_ring_row(ring, next.count),
                     piece = before_wrap(ring, row, ring->count - next.count);
        if (next.events)
            memcpy(next.events + next.count, ring->events + row, (size_t)piece * sizeof *next.events);
        tg_ring_push(&next, &moved, tg_at(tg_table_tensor(table), row), piece, (tg_scaler){0}, backend, comm);
    }
    tg_ring_destroy(status ? &next : ring);
    if (status) return status;
    *ring = next;
    *table = moved;
    return TG_OK;
}

void tg_ring_destroy(tg_ring *ring)
{
    tg_arena_release(&ring->host);
    tg_arena_release(&ring->device);
}

tg_row tg_ring_find(const tg_ring *ring, tg_event first, tg_event event)
{
    if (!ring->events) return tg_ring_row(ring, event - first);
    const tg_row older = before_wrap(ring, ring->head, ring->count);
    const bool wrapped = older < ring->count && event >= ring->events[0];
    const tg_event *low = ring->events + (wrapped ? 0 : ring->head);
    for (tg_row count = wrapped ? ring->count - older : older, half; count > 1; count -= half) {
        half = count / 2;
        low += low[half] <= event ? half : 0;
    }
    return (tg_row)(low - ring->events);
}
