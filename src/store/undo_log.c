#include "store/undo_log.h"

#include <assert.h>

static void empty(tg_undo_log *log)
{
    tg_distinct_reset(&log->entries, log->values.count);
    log->copied = log->applied = 0;
}

tg_status tg_undo_log_reset(tg_undo_log *log, int64_t entries, int width, bool on_host, tg_backend *backend)
{
    tg_workspace *workspace = &log->workspace;
    if (entries > log->values.count) {
        const tg_row count = (tg_row)tg_min(INT32_MAX, tg_max(entries, (int64_t)log->values.count * 3 / 2));
        tg_undo_log_destroy(log);
        *workspace = tg_workspace_for(backend);
        log->values = (tg_table){.count = count, .width = width};
        log->values.rows =
            tg_arena_take(on_host ? &workspace->pinned : &workspace->device, 1, tg_table_bytes(&log->values));
        log->rows = tg_arena_take(&workspace->pinned, count, sizeof *log->rows);
        log->zeros = on_host ? NULL : tg_arena_take(&workspace->device, width, sizeof *log->zeros);
        tg_distinct_create(&log->entries, count, &workspace->host);
    }
    const tg_status status = tg_workspace_status(workspace, "the undo log of node memory");
    if (status) tg_undo_log_destroy(log);
    if (log->values.count) empty(log);
    return status;
}

void tg_undo_log_destroy(tg_undo_log *log)
{
    tg_workspace_release(&log->workspace);
    *log = (tg_undo_log){0};
}

/* The list only grows, so the device may read its earlier part at any time. */
tg_row tg_undo_log_add(tg_undo_log *log, int64_t version, tg_node node, tg_row row)
{
    const tg_row count = log->entries.count,
                 entry = tg_distinct_add(&log->entries, (tg_key){node, (uint64_t)version});
    assert(entry < log->values.count);
    if (entry == count) log->rows[entry] = row;
    return entry;
}

void tg_undo_log_add_lookup(tg_undo_log *log, int64_t version, const tg_lookup *lookup, int places)
{
    const tg_key *asked = lookup->route.asked;
    const tg_row *rows = lookup->rows.host;
    for (tg_row i = 0; i < lookup->route.theirs.total; i++)
        if (rows[i] != TG_NO_ROW) tg_undo_log_add(log, version, asked[i].id / places, rows[i] / places);
}

/* The values of the entries [first, end). */
static tg_tensor values_of(const tg_undo_log *log, tg_row first, tg_row end)
{
    return tg_tensor_of(tg_at(tg_table_tensor(&log->values), first), end - first, log->values.width);
}

static void move(const tg_undo_log *log, tg_op_kind kind, const tg_table *table, tg_tensor values,
                 tg_row first)
{
    const tg_tensor rows = tg_tensor_of(log->rows + first, values.rows, 1);
    tg_op op = tg_op_of(kind);
    op.rows = kind == TG_OP_GATHER ? (tg_rows_args){values, tg_table_tensor(table), rows}
                                   : (tg_rows_args){tg_table_tensor(table), values, rows};
    log->workspace.backend->move(log->workspace.backend, &op);
}

void tg_undo_log_copy(tg_undo_log *log, const tg_table *table, bool blank)
{
    if (log->copied == log->entries.count) return;
    tg_tensor values = values_of(log, log->copied, log->entries.count);
    move(log, TG_OP_GATHER, table, values, log->copied);
    values.data = log->zeros;
    values.stride = 0;
    if (blank) move(log, TG_OP_SCATTER, table, values, log->copied);
    log->copied = log->entries.count;
}

void tg_undo_log_apply(tg_undo_log *log, int64_t last, const tg_table *table)
{
    while (log->applied < log->entries.count && tg_undo_log_version(log, log->applied) <= last) {
        const tg_row first = log->applied;
        while (log->applied < log->entries.count &&
               tg_undo_log_version(log, log->applied) == tg_undo_log_version(log, first))
            log->applied++;
        move(log, TG_OP_SCATTER, table, values_of(log, first, log->applied), first);
    }
}

void tg_undo_log_roll_back(tg_undo_log *log, const tg_table *table, const tg_comm *comm)
{
    if (!log->entries.count) return;
    tg_undo_log_apply(log, TG_UNDO, table);
    tg_backend_drain(log->workspace.backend, comm);
    empty(log);
}
