#include "store/memory_file.h"

/* Some consecutive values of a row. Parts may overlap, and what none covers is read as zeros. */
typedef struct {
    const char *name, *layout;
    int column;  /* where it begins, in floats */
    int columns; /* its values; none for a single one, which makes a vector */
    bool times;  /* tg_time in the row, and the data set's own stamps in the file; else floats */
    int repeats; /* of those values, one in each slot of a mailbox */
} row_part;

typedef struct {
    const tg_store *store;
    tg_checkpoint *file;
    tg_node nodes; /* in the file */
    row_part parts[TG_MOST_SHARED_ARRAYS];
    int part_count;
    void *values; /* one part of a slice */
    tg_arena arena;
} memory_file;

/* All that knows what is in a row. Returns the number of parts. */
static int list_parts(const tg_memory_shape *shape, row_part *parts)
{
    int count = 0;
    parts[count++] = (row_part){"/memory/state", "node, state", 0, shape->state_width, false, 1};
    parts[count++] = (row_part){"/memory/mail", "node, mail", 0, shape->mail_width, false, 1};
    parts[count++] = (row_part){"/memory/time", "node", shape->time_column, 0, true, 1};
    if (!shape->slots) return count;
    parts[count++] = (row_part){"/memory/next_slot", "node", shape->part_width - 1, 0, false, 1};
    parts[count++] = (row_part){
        "/memory/mailbox", "node, slot: mail", shape->part_width, shape->mail_width, false, shape->slots};
    parts[count++] = (row_part){
        "/memory/mailbox_time", "node, slot", shape->part_width + shape->time_column, 0, true, shape->slots};
    return count;
}

static int64_t values_in(const row_part *part)
{
    return tg_max(1, part->columns);
}

static size_t bytes_of(const row_part *part)
{
    return (size_t)values_in(part) * (part->times ? sizeof(tg_time) : sizeof(float));
}

/* Of a slice's `piece`, which counts its rows' repeats. */
static float *part_of_row(const memory_file *m, const tg_slice *slice, int64_t piece, const row_part *part)
{
    const tg_memory_shape *shape = &m->store->contents.memory;
    return (float *)slice->records + piece / part->repeats * shape->width +
           piece % part->repeats * shape->part_width + part->column;
}

static tg_status open_memory(memory_file *m)
{
    const tg_store *store = m->store;
    const size_t row_bytes = (size_t)store->contents.memory.width * sizeof(float);
    const tg_saved_type stamp =
        tg_dataset_shape_of(store->dataset)->clock.integer ? TG_SAVED_INTEGER : TG_SAVED_DOUBLE;
    m->part_count = list_parts(&store->contents.memory, m->parts);
    m->values =
        tg_arena_take(&m->arena, tg_slice_rows(store->comm, store->partition.nodes, row_bytes), row_bytes);
    tg_status status = tg_comm_agree(store->comm, tg_arena_status(&m->arena, "a checkpoint"));
    for (int i = 0; !status && i < m->part_count; i++) {
        const row_part *part = &m->parts[i];
        const tg_saved_array array = {part->name, part->layout, part->times ? stamp : TG_SAVED_FLOAT,
                                      m->nodes,
                                      part->repeats > 1 ? part->repeats * values_in(part) : part->columns};
        status = tg_comm_agree(store->comm, tg_checkpoint_share(m->file, i, &array));
    }
    return status;
}

/* Turns the times of `rows` rows into stamps, or back. */
static void convert_times(const memory_file *m, const row_part *part, int64_t rows, bool to_stamps)
{
    const tg_clock clock = tg_dataset_shape_of(m->store->dataset)->clock;
    union {
        tg_time time;
        tg_stamp stamp;
    } *values = m->values;
    for (int64_t i = 0; part->times && i < rows * part->repeats * values_in(part); i++) {
        if (to_stamps)
            values[i].stamp = tg_clock_stamp(clock, values[i].time);
        else
            values[i].time = tg_clock_time(clock, values[i].stamp);
    }
}

static tg_status write_slice(void *context, const tg_slice *slice)
{
    const memory_file *m = context;
    tg_status status = TG_OK;
    for (int i = 0; !status && i < m->part_count; i++) {
        const row_part *part = &m->parts[i];
        const size_t bytes = bytes_of(part);
        for (int64_t row = 0; row < (int64_t)slice->rows * part->repeats; row++)
            memcpy((char *)m->values + (size_t)row * bytes, part_of_row(m, slice, row, part), bytes);
        convert_times(m, part, slice->rows, true);
        status = tg_checkpoint_write_rows(m->file, i, slice->first, slice->rows, m->values);
    }
    return status;
}

static tg_status read_slice(void *context, tg_slice *slice)
{
    const memory_file *m = context;
    const int64_t rows = tg_max(0, tg_min(slice->rows, m->nodes - slice->first));
    tg_status status = TG_OK;
    memset(slice->records, 0, (size_t)slice->rows * (size_t)m->store->contents.memory.width * sizeof(float));
    for (int i = 0; !status && i < m->part_count; i++) {
        const row_part *part = &m->parts[i];
        const size_t bytes = bytes_of(part);
        status = tg_checkpoint_read_rows(m->file, i, slice->first, rows, m->values);
        convert_times(m, part, rows, false);
        for (int64_t row = 0; row < rows * part->repeats; row++)
            memcpy(part_of_row(m, slice, row, part), (char *)m->values + (size_t)row * bytes, bytes);
    }
    tg_slice_to_owners(slice, &m->store->partition);
    return status;
}

tg_status tg_memory_save(const tg_store *store, tg_checkpoint *file)
{
    if (!store->contents.memory.width) return TG_OK;
    memory_file m = {.store = store, .file = file, .nodes = store->partition.nodes};
    tg_status status = open_memory(&m);
    if (!status)
        status =
            tg_table_collect(&store->memory, store->backend, store->comm, &store->partition, write_slice, &m);
    tg_arena_release(&m.arena);
    return status;
}

tg_status tg_memory_load(tg_store *store, tg_checkpoint *file, tg_node nodes)
{
    if (!store->contents.memory.width) return TG_OK;
    memory_file m = {.store = store, .file = file, .nodes = nodes};
    tg_status status = open_memory(&m);
    if (!status)
        status = tg_table_fill(&store->memory, store->backend, store->comm, store->partition.nodes,
                               read_slice, &m);
    tg_arena_release(&m.arena);
    return status;
}
