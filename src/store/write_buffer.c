#include "store/write_buffer.h"

static void make_room(tg_write_buffer *buffer, int width)
{
    tg_workspace *workspace = &buffer->workspace;
    buffer->ring = tg_arena_take(&workspace->host, buffer->count, sizeof *buffer->ring);
    for (int i = 0; buffer->ring && i < buffer->count; i++) {
        tg_batch_writes *writes = &buffer->ring[i];
        tg_distinct_create(&writes->places, buffer->capacity, &workspace->host);
        writes->rows = (tg_table){.count = buffer->capacity, .width = width};
        writes->rows.rows = tg_arena_take(&workspace->device, 1, tg_table_bytes(&writes->rows));
        writes->targets = tg_arena_take(&workspace->device, buffer->capacity, sizeof *writes->targets);
    }
}

tg_status tg_write_buffer_reset(tg_write_buffer *buffer, int batches, int64_t places, int width,
                                tg_backend *backend)
{
    if (batches > buffer->count || places > buffer->capacity) {
        tg_write_buffer_destroy(buffer);
        buffer->workspace = tg_workspace_for(backend);
        buffer->count = (int)tg_max(batches, buffer->count);
        buffer->capacity = (tg_row)tg_max(places, buffer->capacity);
        make_room(buffer, width);
    }
    const tg_status status = tg_workspace_status(
        &buffer->workspace, "the writes of the longest tie (use more ranks, or lower {staleness})");
    for (int i = 0; !status && i < buffer->count; i++) buffer->ring[i].batch = -1;
    return status;
}

void tg_write_buffer_destroy(tg_write_buffer *buffer)
{
    tg_workspace_release(&buffer->workspace);
}

tg_batch_writes *tg_write_buffer_open(tg_write_buffer *buffer, int64_t batch, int64_t places)
{
    tg_batch_writes *writes = tg_write_buffer_of(buffer, batch);
    if (writes->batch != batch) tg_distinct_reset(&writes->places, (tg_row)tg_min(places, buffer->capacity));
    writes->batch = batch;
    return writes;
}

void tg_batch_writes_add(tg_batch_writes *writes, const tg_transfer *delivered, tg_row *index)
{
    const tg_lookup *lookup = delivered->lookup;
    const tg_key *asked = lookup->route.asked;
    const tg_row *targets = lookup->rows.host, count = lookup->route.theirs.total;
    for (tg_row i = 0; i < count; i++)
        index[i] = targets[i] == TG_NO_ROW ? TG_NO_ROW
                                           : tg_distinct_add(&writes->places, (tg_key){.id = asked[i].id});
    tg_transfer_store_at(delivered, &writes->rows, index);
    const tg_table list = {(float *)writes->targets, writes->rows.count, .width = 1};
    tg_table_store(&list, tg_tensor_of(lookup->rows.device, count, 1), index, delivered->ordered->backend);
}

void tg_batch_writes_land(const tg_batch_writes *writes, const tg_table *memory, tg_backend *backend)
{
    tg_table_store(memory, tg_tensor_of(writes->rows.rows, writes->places.count, writes->rows.width),
                   writes->targets, backend);
}
