#include "train/pipeline/pending.h"

#include <stdlib.h>

tg_status tg_pending_create(tg_pending *pending, int64_t most, int width, tg_backend *backend)
{
    *pending = (tg_pending){.pinned = {.allocator = &backend->memory[TG_PLACE_PINNED]}};
    if (!most) return TG_OK;
    pending->keys = tg_arena_take(&pending->host, most, sizeof *pending->keys);
    pending->places = tg_arena_take(&pending->pinned, most, sizeof *pending->places);
    pending->rows = tg_arena_take(&pending->pinned, most, (size_t)width * sizeof(float));
    const tg_status status = tg_arena_status(&pending->host, "the pending writes");
    return status ? status : tg_arena_status(&pending->pinned, "the pending writes");
}

void tg_pending_destroy(tg_pending *pending)
{
    tg_arena_release(&pending->host);
    tg_arena_release(&pending->pinned);
    *pending = (tg_pending){0};
}

void tg_unlanded_destroy(tg_unlanded *unlanded)
{
    tg_pending_destroy(&unlanded->pending);
    tg_pending_destroy(&unlanded->buffered);
}

static int by_batch_and_node(const void *first, const void *second)
{
    const tg_pending_key *a = first, *b = second;
    if (a->batch != b->batch) return a->batch < b->batch ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

void tg_pending_settle(tg_pending *pending, const tg_partition *partition)
{
    tg_pending_key *keys = pending->keys;
    int64_t kept = 0;
    if (pending->count) qsort(keys, (size_t)pending->count, sizeof *keys, by_batch_and_node);
    for (int64_t i = 0; i < pending->count; i++) {
        if (kept && !by_batch_and_node(&keys[kept - 1], &keys[i])) continue;
        keys[kept] = keys[i];
        pending->places[kept++] = tg_partition_row(partition, keys[i].node);
    }
    pending->count = kept;
}

/* Queues a GATHER or a SCATTER of the batch whose rows begin at `first`, and returns where they end. */
static int64_t move_batch(const tg_pending *pending, int64_t first, tg_op_kind kind, const tg_table *table,
                          tg_backend *backend)
{
    int64_t end = first;
    while (end < pending->count && pending->keys[end].batch == pending->keys[first].batch) end++;
    const tg_row count = (tg_row)(end - first);
    const tg_tensor rows = tg_tensor_of(pending->rows + first * table->width, count, table->width);
    const tg_tensor places = tg_tensor_of(pending->places + first, count, 1);
    tg_op op = tg_op_of(kind);
    op.rows = kind == TG_OP_GATHER ? (tg_rows_args){rows, tg_table_tensor(table), places}
                                   : (tg_rows_args){tg_table_tensor(table), rows, places};
    backend->move(backend, &op);
    return end;
}

void tg_pending_take(const tg_pending *pending, int64_t batch, const tg_table *table, tg_backend *backend)
{
    int64_t first = 0;
    while (first < pending->count && pending->keys[first].batch != batch) first++;
    if (first < pending->count) move_batch(pending, first, TG_OP_GATHER, table, backend);
}

void tg_pending_land(tg_pending *pending, int64_t last, const tg_table *table, tg_backend *backend)
{
    while (pending->landed < pending->count && pending->keys[pending->landed].batch <= last)
        pending->landed = move_batch(pending, pending->landed, TG_OP_SCATTER, table, backend);
}

/* ---- In a checkpoint ---- */

typedef struct {
    const char *keys, *keys_layout, *rows, *rows_layout;
} file_names;

static const file_names pending_names = {"/pending/key", "write, key: step node", "/pending/row",
                                         "write, word of a row of memory"};
static const file_names buffered_names = {"/buffered/key", "write, key: mailbox node", "/buffered/row",
                                          "write, word of a write"};

static tg_saved_array keys_array(const file_names *names, int64_t count)
{
    return (tg_saved_array){names->keys, names->keys_layout, TG_SAVED_INTEGER, count, 2};
}

static tg_saved_array rows_array(const file_names *names, int64_t count, int width)
{
    return (tg_saved_array){names->rows, names->rows_layout, TG_SAVED_FLOAT, count, width};
}

/* Brings every rank's `items` to `all` on rank 0, one rank after another. */
static void gather(const tg_comm *comm, const int64_t *counts, void *items, size_t size, char *all)
{
    if (comm->rank) {
        tg_comm_hand_in(comm, comm->rank, items, (size_t)counts[comm->rank] * size);
        return;
    }
    if (counts[0]) memcpy(all, items, (size_t)counts[0] * size);
    for (int rank = 1; rank < comm->size; rank++) {
        all += (size_t)counts[rank - 1] * size;
        tg_comm_hand_in(comm, rank, all, (size_t)counts[rank] * size);
    }
}

typedef struct {
    tg_pending_key key;
    const char *row;
} keyed_row;

static tg_status save(const tg_pending *pending, const file_names *names, int width, tg_checkpoint *file,
                      const tg_comm *comm)
{
    const size_t row_bytes = (size_t)width * sizeof(float);
    const int64_t total = (int64_t)tg_comm_sum(comm, (uint64_t)pending->count), held = comm->rank ? 0 : total;
    if (!total) return TG_OK;
    tg_arena arena = {0};
    int64_t *counts = tg_arena_take(&arena, comm->size, sizeof *counts);
    tg_pending_key *keys = tg_arena_take(&arena, held, sizeof *keys);
    keyed_row *order = tg_arena_take(&arena, held, sizeof *order);
    char *arrived = tg_arena_take(&arena, held, row_bytes), *rows = tg_arena_take(&arena, held, row_bytes);
    const tg_status status = tg_comm_agree(comm, tg_arena_status(&arena, "the pending writes"));
    if (!status) {
        tg_comm_gather_all(comm, &pending->count, sizeof pending->count, counts);
        gather(comm, counts, pending->keys, sizeof *keys, (char *)keys);
        gather(comm, counts, pending->rows, row_bytes, arrived);
        for (int64_t i = 0; i < held; i++) order[i] = (keyed_row){keys[i], arrived + (size_t)i * row_bytes};
        qsort(order, (size_t)held, sizeof *order, by_batch_and_node);
        for (int64_t i = 0; i < held; i++) {
            keys[i] = order[i].key;
            memcpy(rows + (size_t)i * row_bytes, order[i].row, row_bytes);
        }
        const tg_saved_array arrays[] = {keys_array(names, total), rows_array(names, total, width)};
        tg_checkpoint_put(file, &arrays[0], keys);
        tg_checkpoint_put(file, &arrays[1], rows);
    }
    tg_arena_release(&arena);
    return status;
}

static bool is_own(const tg_partition *partition, tg_node node, const tg_comm *comm)
{
    return node >= 0 && node < partition->nodes && tg_partition_owner(partition, node) == comm->rank;
}

static tg_status load(tg_pending *pending, const file_names *names, int width, tg_checkpoint *file,
                      const tg_partition *partition, tg_backend *backend, const tg_comm *comm)
{
    tg_saved_array found = keys_array(names, 0);
    tg_checkpoint_measure(file, &found);
    const int64_t total = found.rows;
    const tg_saved_array arrays[] = {keys_array(names, total), rows_array(names, total, width)};
    const size_t row_bytes = (size_t)width * sizeof(float);
    tg_arena arena = {0};
    tg_pending_key *keys = tg_arena_take(&arena, total, sizeof *keys);
    char *rows = tg_arena_take(&arena, total, row_bytes);
    tg_status status = tg_arena_status(&arena, "the pending writes");
    if (!status && total) status = tg_checkpoint_get(file, &arrays[0], keys);
    if (!status && total) status = tg_checkpoint_get(file, &arrays[1], rows);

    int64_t own = 0;
    for (int64_t i = 0; !status && i < total; i++) own += is_own(partition, keys[i].node, comm);
    if (!status) status = tg_pending_create(pending, own, width, backend);
    for (int64_t i = 0; !status && i < total; i++) {
        if (!is_own(partition, keys[i].node, comm)) continue;
        memcpy(pending->rows + pending->count * width, rows + (size_t)i * row_bytes, row_bytes);
        pending->places[pending->count] = tg_partition_row(partition, keys[i].node);
        pending->keys[pending->count++] = keys[i];
    }
    tg_arena_release(&arena);
    return tg_comm_agree(comm, status);
}

tg_status tg_unlanded_save(const tg_unlanded *u, tg_memory_shape memory, tg_checkpoint *file,
                           const tg_comm *comm)
{
    const tg_status status = save(&u->pending, &pending_names, memory.width, file, comm);
    return status ? status : save(&u->buffered, &buffered_names, memory.part_width, file, comm);
}

tg_status tg_unlanded_load(tg_unlanded *u, tg_memory_shape memory, tg_checkpoint *file,
                           const tg_partition *partition, tg_backend *backend, const tg_comm *comm)
{
    const tg_status status = load(&u->pending, &pending_names, memory.width, file, partition, backend, comm);
    return status ? status
                  : load(&u->buffered, &buffered_names, memory.part_width, file, partition, backend, comm);
}
