#include "engine/unlanded.h"

#include <stdlib.h>

void tg_unlanded_destroy(tg_unlanded *unlanded)
{
    tg_undo_log_destroy(&unlanded->pending);
    tg_undo_log_destroy(&unlanded->buffered);
}

/* As the file has it. */
typedef struct {
    int64_t version;
    tg_node node;
} saved_key;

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
    saved_key key;
    const char *row;
} keyed_row;

static int by_version_and_node(const void *first, const void *second)
{
    const saved_key *a = first, *b = second;
    if (a->version != b->version) return a->version < b->version ? -1 : 1;
    return (a->node > b->node) - (a->node < b->node);
}

static tg_status save(const tg_undo_log *log, const file_names *names, int width, tg_checkpoint *file,
                      const tg_comm *comm)
{
    const size_t row_bytes = (size_t)width * sizeof(float);
    const int64_t own = log->entries.count, total = (int64_t)tg_comm_sum(comm, (uint64_t)own),
                  held = comm->rank ? 0 : total;
    if (!total) return TG_OK;
    tg_arena arena = {0};
    int64_t *counts = tg_arena_take(&arena, comm->size, sizeof *counts);
    tg_key *entries = tg_arena_take(&arena, held, sizeof *entries);
    saved_key *keys = tg_arena_take(&arena, held, sizeof *keys);
    keyed_row *order = tg_arena_take(&arena, held, sizeof *order);
    char *arrived = tg_arena_take(&arena, held, row_bytes), *rows = tg_arena_take(&arena, held, row_bytes);
    const tg_status status = tg_comm_agree(comm, tg_arena_status(&arena, "the pending writes"));
    if (!status) {
        tg_comm_gather_all(comm, &own, sizeof own, counts);
        gather(comm, counts, log->entries.keys, sizeof *entries, (char *)entries);
        gather(comm, counts, log->values.rows, row_bytes, arrived);
        for (int64_t i = 0; i < held; i++)
            order[i] =
                (keyed_row){{(int64_t)entries[i].with, entries[i].id}, arrived + (size_t)i * row_bytes};
        qsort(order, (size_t)held, sizeof *order, by_version_and_node);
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

/* An id is that of a pass's memory, if it names one of the pass's slices or has no version. */
static bool is_own(const tg_store *store, const tg_memory_view *memory, int64_t id)
{
    return id >= 0 && tg_node_in(id) < store->partition.nodes &&
           tg_version_in(id) < (memory->sliced ? memory->sliced->slices->count : 1) &&
           tg_memory_holder(memory, id) == store->comm->rank;
}

static tg_status load(tg_undo_log *log, const file_names *names, int width, tg_checkpoint *file,
                      const tg_store *store, const tg_memory_view *memory)
{
    tg_saved_array found = keys_array(names, 0);
    tg_checkpoint_measure(file, &found);
    const int64_t total = found.rows;
    const tg_saved_array arrays[] = {keys_array(names, total), rows_array(names, total, width)};
    const size_t row_bytes = (size_t)width * sizeof(float);
    tg_arena arena = {0};
    saved_key *keys = tg_arena_take(&arena, total, sizeof *keys);
    char *rows = tg_arena_take(&arena, total, row_bytes);
    tg_status status = tg_arena_status(&arena, "the pending writes");
    if (!status && total) status = tg_checkpoint_get(file, &arrays[0], keys);
    if (!status && total) status = tg_checkpoint_get(file, &arrays[1], rows);

    int64_t own = 0;
    for (int64_t i = 0; !status && i < total; i++) own += is_own(store, memory, keys[i].node);
    if (!status) status = tg_undo_log_reset(log, own, width, true, store->backend);
    for (int64_t i = 0; !status && i < total; i++) {
        if (!is_own(store, memory, keys[i].node)) continue;
        const tg_row entry =
            tg_undo_log_add(log, keys[i].version, keys[i].node, tg_memory_row(memory, keys[i].node));
        memcpy(log->values.rows + (int64_t)entry * width, rows + (size_t)i * row_bytes, row_bytes);
    }
    tg_arena_release(&arena);
    return tg_comm_agree(store->comm, status);
}

tg_status tg_unlanded_save(const tg_unlanded *u, const tg_store *store, tg_checkpoint *file)
{
    const tg_memory_shape memory = store->contents.memory;
    const tg_status status = save(&u->pending, &pending_names, memory.width, file, store->comm);
    return status ? status : save(&u->buffered, &buffered_names, memory.part_width, file, store->comm);
}

tg_status tg_unlanded_load(tg_unlanded *u, const tg_store *store, const tg_batches *epoch,
                           tg_checkpoint *file)
{
    const tg_memory_shape shape = store->contents.memory;
    const tg_memory_view memory = tg_store_memory_for(store, epoch);
    const tg_status status = load(&u->pending, &pending_names, shape.width, file, store, &memory);
    return status ? status : load(&u->buffered, &buffered_names, shape.part_width, file, store, &memory);
}
