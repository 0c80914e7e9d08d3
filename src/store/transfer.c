#include "store/transfer.h"

#include <assert.h>

static bool through_host(const tg_lane *lane)
{
    return lane->channel.comm->size > 1 && !lane->backend->ship;
}

static tg_mirror take_rows(const tg_transfer *transfer, int64_t rows, tg_workspace *workspace)
{
    const size_t row_bytes = (size_t)transfer->width * sizeof(float);
    if (through_host(transfer->lane)) return tg_workspace_mirror(workspace, rows, row_bytes);
    return (tg_mirror){.device = tg_arena_take(&workspace->device, rows, row_bytes)};
}

void tg_transfer_create(tg_transfer *transfer, tg_lane *lane, int width, tg_row capacity,
                        tg_workspace *workspace)
{
    *transfer = (tg_transfer){.width = width, .lane = lane};
    transfer->mine = take_rows(transfer, capacity, workspace);
    transfer->theirs = take_rows(transfer, (int64_t)capacity * (lane->channel.comm->size - 1), workspace);
}

/* The part of a buffer that is for, or from, other ranks. */
typedef struct {
    const tg_shares *shares;
    tg_mirror buffer;
    size_t first, bytes;
} remote_part;

static remote_part remote(const tg_transfer *transfer, bool mine)
{
    const tg_route *route = &transfer->lookup->route;
    const tg_shares *shares = mine ? &route->mine : &route->theirs;
    const size_t row_bytes = (size_t)transfer->width * sizeof(float);
    return (remote_part){shares, mine ? transfer->mine : transfer->theirs,
                         mine ? (size_t)shares->own * row_bytes : 0,
                         (size_t)(shares->total - shares->own) * row_bytes};
}

static tg_cargo cargo_of(const tg_transfer *transfer, bool on_host)
{
    const remote_part out = remote(transfer, !transfer->fetching), in = remote(transfer, transfer->fetching);
    return (tg_cargo){out.shares, in.shares,
                      (char *)(on_host ? out.buffer.host : out.buffer.device) + out.first,
                      (char *)(on_host ? in.buffer.host : in.buffer.device) + in.first,
                      (size_t)transfer->width * sizeof(float)};
}

/* Queues a GATHER from the table, or a SCATTER to it, of the own rows or of the other ranks'. */
static void move_rows(const tg_transfer *transfer, tg_op_kind kind, const tg_table *table, bool own)
{
    const tg_shares *theirs = &transfer->lookup->route.theirs;
    const tg_row count = own ? theirs->own : theirs->total - theirs->own;
    if (!count) return;
    const tg_tensor rows =
        tg_tensor_of(own ? transfer->mine.device : transfer->theirs.device, count, table->width);
    const tg_tensor index =
        tg_tensor_of((tg_row *)transfer->lookup->rows.device + (own ? 0 : theirs->own), count, 1);
    tg_op op = tg_op_of(kind);
    op.rows = kind == TG_OP_GATHER ? (tg_rows_args){rows, tg_table_tensor(table), index}
                                   : (tg_rows_args){tg_table_tensor(table), rows, index};
    transfer->lane->backend->run(transfer->lane->backend, &op, 1);
}

static void depart(tg_transfer *transfer)
{
    tg_lane *lane = transfer->lane;
    tg_backend *backend = lane->backend;
    const remote_part out = remote(transfer, !transfer->fetching);
    if (through_host(lane)) {
        tg_mirror_download(backend, TG_QUEUE_STEP, out.buffer, out.first, out.bytes);
        transfer->on_host = backend->mark(backend, TG_QUEUE_STEP);
        transfer->turn = lane->begun++;
        transfer->state = TG_TRANSFER_LEAVING;
        tg_transfer_poll(transfer);
    } else if (backend->ship) {
        const tg_cargo cargo = cargo_of(transfer, false);
        backend->ship(backend, &cargo);
        lane->channel.bytes_sent += (int64_t)out.bytes;
    }
}

void tg_transfer_fetch(tg_transfer *transfer, const tg_table *table, const tg_lookup *lookup)
{
    assert(transfer->state == TG_TRANSFER_IDLE && table->width == transfer->width);
    if (!table->width) return;
    transfer->lookup = lookup;
    transfer->fetching = true;
    move_rows(transfer, TG_OP_GATHER, table, false);
    depart(transfer);
    move_rows(transfer, TG_OP_GATHER, table, true);
}

void tg_transfer_deliver(tg_transfer *transfer, const tg_lookup *lookup)
{
    assert(transfer->state == TG_TRANSFER_IDLE);
    transfer->lookup = lookup;
    transfer->fetching = false;
    depart(transfer);
}

bool tg_transfer_poll(tg_transfer *transfer)
{
    tg_lane *lane = transfer->lane;
    if (transfer->state == TG_TRANSFER_LEAVING && transfer->turn == lane->launched &&
        lane->backend->reached(lane->backend, transfer->on_host)) {
        const tg_cargo cargo = cargo_of(transfer, true);
        tg_shipment_begin(&transfer->shipment, &lane->channel, &cargo);
        lane->launched++;
        transfer->state = TG_TRANSFER_SHIPPED;
    }
    if (transfer->state == TG_TRANSFER_SHIPPED && tg_shipment_poll(&transfer->shipment)) {
        const remote_part in = remote(transfer, transfer->fetching);
        tg_mirror_upload(lane->backend, TG_QUEUE_STEP, in.buffer, in.first, in.bytes);
        transfer->state = TG_TRANSFER_IDLE;
    }
    return transfer->state == TG_TRANSFER_IDLE;
}

void tg_transfer_store(const tg_transfer *transfer, const tg_table *table)
{
    assert(transfer->state == TG_TRANSFER_IDLE && !transfer->fetching);
    move_rows(transfer, TG_OP_SCATTER, table, true);
    move_rows(transfer, TG_OP_SCATTER, table, false);
}
