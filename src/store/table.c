#include "store/table.h"

#include <assert.h>

#include "base/progress.h"
#include "base/system.h"
#include "comm/remote_query.h"

tg_status tg_table_resize(tg_table *table, tg_row count, tg_arena *arena, tg_backend *backend,
                          const tg_comm *comm)
{
    tg_arena fresh = {.allocator = arena->allocator};
    float *rows = tg_arena_take(&fresh, (int64_t)count + table->spare, (size_t)table->width * sizeof(float));
    if (!rows)
        return tg_arena_status(&fresh,
                               "this rank's part of the data (use more hosts, or {features-on-disk})");
    if (table->rows) tg_backend_copy_now(backend, comm, rows, table->rows, tg_table_bytes(table));
    tg_arena_release(arena);
    *arena = fresh;
    table->rows = rows;
    table->count = count;
    return TG_OK;
}

void tg_table_clear(const tg_table *table, tg_backend *backend)
{
    if (!table->width || !table->count) return;
    tg_op op = tg_op_of(TG_OP_ZERO);
    op.rows.y = tg_tensor_of(table->rows, table->count, table->width);
    backend->run(backend, &op, 1);
}

void tg_table_scale(const tg_table *table, tg_row first, tg_row count, tg_scaler scaler, tg_backend *backend)
{
    if (!scaler.table || !count) return;
    const int width = table->width;
    const tg_tensor rows = tg_tensor_of(tg_at(tg_table_tensor(table), first), count, width);
    tg_op op = tg_op_of(TG_OP_SCALE);
    op.scale = (tg_scale_args){rows, rows, tg_tensor_of(scaler.table, 1, width),
                               tg_tensor_of(scaler.table + width, 1, width),
                               tg_tensor_of(scaler.table + 2 * (int64_t)width, 1, width)};
    op.variant = scaler.variant;
    backend->run(backend, &op, 1);
}

void tg_table_store(const tg_table *table, tg_tensor rows, const tg_row *index, tg_backend *backend)
{
    if (!rows.rows) return;
    tg_op op = tg_op_of(table->width > rows.columns ? TG_OP_MAILBOX_PUSH : TG_OP_SCATTER);
    if (op.kind == TG_OP_MAILBOX_PUSH) op.slots = table->width / rows.columns - 1;
    op.rows = (tg_rows_args){tg_table_tensor(table), rows, tg_tensor_of(index, rows.rows, 1)};
    backend->move(backend, &op);
}

typedef struct {
    tg_table *table;
    tg_backend *backend;
    const tg_comm *comm;
    tg_status (*read)(void *context, tg_slice *slice);
    void *context;
    tg_row filled;
} filling;

static tg_status read_rows(void *context, tg_slice *slice)
{
    const filling *f = context;
    return f->read(f->context, slice);
}

static tg_status take_rows(void *context, const void *rows, tg_row count)
{
    filling *f = context;
    const tg_tensor table = tg_table_tensor(f->table);
    if (count > f->table->count - f->filled)
        return tg_fail(TG_FAILED, "a file changed while it was being read");
    tg_backend_copy_now(f->backend, f->comm, tg_at(table, f->filled), rows,
                        (size_t)count * (size_t)table.columns * sizeof(float));
    f->filled += count;
    return TG_OK;
}

tg_status tg_table_fill(tg_table *table, tg_backend *backend, const tg_comm *comm, int64_t rows,
                        tg_status (*read)(void *context, tg_slice *slice), void *context)
{
    if (!table->width) return TG_OK;
    const tg_scatter_args scatter = {rows, (size_t)table->width * sizeof(float), 1, read_rows, take_rows};
    filling f = {table, backend, comm, read, context, 0};
    return tg_scatter_rows(comm, &scatter, &f);
}

void tg_slice_to_owners(tg_slice *slice, const tg_partition *partition)
{
    for (slice->count = 0; slice->count < slice->rows; slice->count++)
        slice->ranks[slice->count] = tg_partition_owner(partition, slice->first + slice->count);
}

typedef struct {
    const tg_table *table;
    tg_backend *backend;
    const tg_partition *partition;
    tg_remote_query remote;
    tg_slice slice;
} collection;

/* The nodes that one rank asks for are consecutive, so their rows here are too. */
static bool serve_rows(void *context, const void *queries, void *answers, tg_row total)
{
    const collection *c = context;
    const tg_shares *shares = &c->remote.route.theirs;
    const tg_comm *comm = c->remote.route.channel->comm;
    const tg_node *asked = queries;
    for (int rank = 0; total && rank < comm->size; rank++) {
        const tg_row first = tg_shares_first(shares, comm, rank), count = tg_shares_count(shares, comm, rank);
        if (!count) continue;
        const tg_row row = tg_partition_row(c->partition, asked[first]);
        assert(tg_partition_row(c->partition, asked[first + count - 1]) == row + count - 1);
        tg_backend_copy_now(c->backend, comm, (char *)answers + (size_t)first * c->remote.answer_size,
                            tg_at(tg_table_tensor(c->table), row), (size_t)count * c->remote.answer_size);
    }
    return true;
}

static void collect_slice(collection *c, const tg_comm *comm)
{
    const size_t row_bytes = c->remote.answer_size;
    const double since = tg_seconds();
    tg_slice_to_owners(&c->slice, c->partition);
    for (tg_row i = 0; i < c->slice.rows; i++) ((tg_node *)c->remote.queries)[i] = c->slice.first + i;
    tg_remote_query_begin(&c->remote, c->slice.rows);
    while (!tg_remote_query_poll(&c->remote, serve_rows, c))
        tg_comm_idle(comm, since, "rows from the other ranks");
    for (tg_row i = 0; i < c->slice.rows; i++)
        memcpy((char *)c->slice.records + (size_t)i * row_bytes, tg_remote_query_answer(&c->remote, i),
               row_bytes);
}

tg_status tg_table_collect(const tg_table *table, tg_backend *backend, const tg_comm *comm,
                           const tg_partition *partition,
                           tg_status (*write)(void *context, const tg_slice *slice), void *context)
{
    const size_t row_bytes = (size_t)table->width * sizeof(float);
    const int64_t nodes = partition->nodes, rows = tg_slice_rows(comm, nodes, row_bytes);
    collection c = {table, backend, .partition = partition};
    tg_arena arena = {0};
    tg_channel channel;
    tg_channel_create(&channel, comm, "collect");
    tg_remote_query_create(&c.remote, &channel,
                           (tg_remote_query_shape){(tg_row)rows, sizeof(tg_node), .answer_size = row_bytes},
                           &arena);
    c.slice = (tg_slice){.records = tg_arena_take(&arena, rows, row_bytes), .ranks = c.remote.owners};
    tg_status status = tg_comm_agree(comm, tg_arena_status(&arena, "writing a file"));

    const tg_progress progress = tg_progress_begin("saving", nodes, "nodes");
    for (int64_t round = 0; !status && round < nodes; round += rows * comm->size) {
        c.slice.first = tg_min(round + rows * comm->rank, nodes);
        c.slice.rows = (tg_row)tg_min(rows, nodes - c.slice.first);
        collect_slice(&c, comm);
        status = tg_comm_agree(comm, write(context, &c.slice));
        tg_progress_show(&progress, (double)(tg_min(nodes, round + rows * comm->size)));
    }
    tg_progress_end();
    tg_channel_destroy(&channel);
    tg_arena_release(&arena);
    return status;
}
