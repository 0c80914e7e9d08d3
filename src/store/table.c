#include "store/table.h"

#include "base/progress.h"

#include <assert.h>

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
    if (count > table.rows - f->filled) return tg_fail(TG_FAILED, "a file changed while it was being read");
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
    tg_slice slice;
    tg_route route;
    size_t row_bytes;
    tg_node *nodes;
    char *served;  /* the rows of route.theirs */
    char *arrived; /* those of route.mine from other ranks */
} collection;

/* The nodes that one rank asks for are consecutive, so their rows here are too. */
static void serve_round(collection *c, const tg_table *table, tg_backend *backend,
                        const tg_partition *partition)
{
    const tg_comm *comm = c->route.channel->comm;
    const tg_node *asked = c->route.asked;
    for (int rank = 0; rank < comm->size; rank++) {
        const tg_row first = tg_shares_first(&c->route.theirs, comm, rank);
        const tg_row count = tg_shares_count(&c->route.theirs, comm, rank);
        if (!count) continue;
        const tg_row row = tg_partition_row(partition, asked[first]);
        assert(tg_partition_row(partition, asked[first + count - 1]) == row + count - 1);
        tg_backend_copy_now(backend, comm, c->served + (size_t)first * c->row_bytes,
                            tg_at(tg_table_tensor(table), row), (size_t)count * c->row_bytes);
    }
}

static void collect_round(collection *c, const tg_table *table, tg_backend *backend,
                          const tg_partition *partition)
{
    tg_route *route = &c->route;
    tg_slice_to_owners(&c->slice, partition);
    for (tg_row i = 0; i < c->slice.rows; i++) c->nodes[i] = c->slice.first + i;
    tg_route_begin(route, c->nodes, c->slice.ranks, c->slice.rows);
    tg_route_wait(route);
    serve_round(c, table, backend, partition);

    tg_comm_request request = {0};
    tg_route_reply(route, &request, c->served, c->arrived, c->row_bytes);
    tg_comm_request_wait(&request, route->channel->comm);
    for (tg_row i = 0; i < c->slice.rows; i++)
        memcpy((char *)c->slice.records + (size_t)i * c->row_bytes,
               tg_route_answer(route, route->position[i], c->served, c->arrived, c->row_bytes), c->row_bytes);
}

tg_status tg_table_collect(const tg_table *table, tg_backend *backend, const tg_comm *comm,
                           const tg_partition *partition,
                           tg_status (*write)(void *context, const tg_slice *slice), void *context)
{
    collection c = {.row_bytes = (size_t)table->width * sizeof(float)};
    const int64_t nodes = partition->nodes, rows = tg_slice_rows(comm, nodes, c.row_bytes);
    tg_arena arena = {0};
    tg_channel channel;
    tg_channel_create(&channel, comm, "collect");
    tg_route_create(&c.route, &channel, (tg_row)rows, sizeof(tg_node), &arena);
    c.slice.records = tg_arena_take(&arena, rows, c.row_bytes);
    c.slice.ranks = tg_arena_take(&arena, rows, sizeof(int));
    c.nodes = tg_arena_take(&arena, rows, sizeof(tg_node));
    c.served = tg_arena_take(&arena, rows * comm->size, c.row_bytes);
    c.arrived = tg_arena_take(&arena, rows, c.row_bytes);
    tg_status status = tg_comm_agree(comm, tg_arena_status(&arena, "writing a file"));

    const tg_progress progress = tg_progress_begin("saving", nodes, "nodes");
    for (int64_t round = 0; !status && round < nodes; round += rows * comm->size) {
        c.slice.first = tg_min(round + rows * comm->rank, nodes);
        c.slice.rows = (tg_row)tg_min(rows, nodes - c.slice.first);
        collect_round(&c, table, backend, partition);
        status = tg_comm_agree(comm, write(context, &c.slice));
        tg_progress_show(&progress, (double)(tg_min(nodes, round + rows * comm->size)));
    }
    tg_progress_clear();
    tg_channel_destroy(&channel);
    tg_arena_release(&arena);
    return status;
}
