#include "store/undo_log.h"

#include <assert.h>

static const char purpose[] = "the memory as it was before an increment (lower --increment or --replay)";

tg_status tg_undo_log_create(tg_undo_log *j, const tg_table *table, int places, tg_backend *backend)
{
    *j = (tg_undo_log){table,
                       backend,
                       places,
                       .kept.width = table->width,
                       .fixed = tg_workspace_for(backend),
                       .sized = tg_workspace_for(backend)};
    j->is_kept = tg_arena_take(&j->fixed.host, table->count, sizeof *j->is_kept);
    j->zeros = tg_arena_take(&j->fixed.device, table->width, sizeof *j->zeros);
    return tg_workspace_status(&j->fixed, purpose);
}

void tg_undo_log_destroy(tg_undo_log *j)
{
    tg_workspace_release(&j->fixed);
    tg_workspace_release(&j->sized);
}

static void forget(tg_undo_log *j)
{
    while (j->count) j->is_kept[j->rows[--j->count]] = false;
}

tg_status tg_undo_log_begin(tg_undo_log *j, int64_t rows)
{
    forget(j);
    rows = tg_min(rows, j->table->count);
    if (rows <= j->kept.count) return TG_OK;
    tg_workspace_release(&j->sized);
    j->kept.count = (tg_row)tg_min(j->table->count, tg_max(rows, (int64_t)j->kept.count + j->kept.count / 2));
    j->kept.rows = tg_arena_take(&j->sized.device, 1, tg_table_bytes(&j->kept));
    j->rows = tg_arena_take(&j->sized.pinned, j->kept.count, sizeof *j->rows);
    return tg_workspace_status(&j->sized, purpose);
}

static void move(const tg_undo_log *j, tg_op_kind kind, tg_tensor y, tg_tensor x, tg_row first)
{
    if (first == j->count) return;
    tg_op op = tg_op_of(kind);
    op.rows = (tg_rows_args){y, x, tg_tensor_of(j->rows + first, j->count - first, 1)};
    j->backend->move(j->backend, &op);
}

/* The list only grows, so the device may read its earlier part at any time. */
static void keep(tg_undo_log *j, const tg_lookup *lookup, int places)
{
    const tg_row *asked = lookup->rows.host, first = j->count;
    for (tg_row i = 0; i < lookup->route.theirs.total; i++) {
        if (asked[i] == TG_NO_ROW || j->is_kept[asked[i] / places]) continue;
        assert(j->count < j->kept.count);
        j->is_kept[asked[i] / places] = true;
        j->rows[j->count++] = asked[i] / places;
    }
    if (first == j->count) return;
    const tg_tensor table = tg_table_tensor(j->table);
    tg_tensor rows = tg_tensor_of(tg_at(tg_table_tensor(&j->kept), first), j->count - first, table.columns);
    move(j, TG_OP_GATHER, rows, table, first);
    rows.data = j->zeros;
    rows.stride = 0;
    if (j->blanks) move(j, TG_OP_SCATTER, table, rows, first);
}

void tg_undo_log_note_reads(tg_undo_log *j, const tg_lookup *nodes)
{
    if (j && j->blanks) keep(j, nodes, 1);
}

void tg_undo_log_note_writes(tg_undo_log *j, const tg_lookup *writes)
{
    if (j) keep(j, writes, j->places);
}

void tg_undo_log_roll_back(tg_undo_log *j, const tg_comm *comm)
{
    if (!j->count) return;
    move(j, TG_OP_SCATTER, tg_table_tensor(j->table), tg_tensor_of(j->kept.rows, j->count, j->kept.width), 0);
    tg_backend_drain(j->backend, comm);
    forget(j);
}
