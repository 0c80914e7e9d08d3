#include "store/undo_log.h"

#include <assert.h>

static const char purpose[] = "the memory as it was before an increment (lower --increment or --replay)";

tg_status tg_undo_log_create(tg_undo_log *undo, const tg_table *table, int places, tg_backend *backend)
{
    *undo = (tg_undo_log){table,
                          backend,
                          places,
                          .kept.width = table->width,
                          .fixed = tg_workspace_for(backend),
                          .sized = tg_workspace_for(backend)};
    undo->is_kept = tg_arena_take(&undo->fixed.host, table->count, sizeof *undo->is_kept);
    undo->zeros = tg_arena_take(&undo->fixed.device, table->width, sizeof *undo->zeros);
    return tg_workspace_status(&undo->fixed, purpose);
}

void tg_undo_log_destroy(tg_undo_log *undo)
{
    tg_workspace_release(&undo->fixed);
    tg_workspace_release(&undo->sized);
}

static void forget(tg_undo_log *undo)
{
    while (undo->count) undo->is_kept[undo->rows[--undo->count]] = false;
}

tg_status tg_undo_log_begin(tg_undo_log *undo, int64_t rows)
{
    forget(undo);
    rows = tg_min(rows, undo->table->count);
    if (rows <= undo->kept.count) return TG_OK;
    tg_workspace_release(&undo->sized);
    undo->kept.count =
        (tg_row)tg_min(undo->table->count, tg_max(rows, (int64_t)undo->kept.count + undo->kept.count / 2));
    undo->kept.rows = tg_arena_take(&undo->sized.device, 1, tg_table_bytes(&undo->kept));
    undo->rows = tg_arena_take(&undo->sized.pinned, undo->kept.count, sizeof *undo->rows);
    return tg_workspace_status(&undo->sized, purpose);
}

static void move(const tg_undo_log *undo, tg_op_kind kind, tg_tensor y, tg_tensor x, tg_row first)
{
    if (first == undo->count) return;
    tg_op op = tg_op_of(kind);
    op.rows = (tg_rows_args){y, x, tg_tensor_of(undo->rows + first, undo->count - first, 1)};
    undo->backend->move(undo->backend, &op);
}

/* The list only grows, so the device may read its earlier part at any time. */
static void keep(tg_undo_log *undo, const tg_lookup *lookup, int places)
{
    const tg_row *asked = lookup->rows.host, first = undo->count;
    for (tg_row i = 0; i < lookup->route.theirs.total; i++) {
        if (asked[i] == TG_NO_ROW || undo->is_kept[asked[i] / places]) continue;
        assert(undo->count < undo->kept.count);
        undo->is_kept[asked[i] / places] = true;
        undo->rows[undo->count++] = asked[i] / places;
    }
    if (first == undo->count) return;
    const tg_tensor table = tg_table_tensor(undo->table);
    tg_tensor rows =
        tg_tensor_of(tg_at(tg_table_tensor(&undo->kept), first), undo->count - first, table.columns);
    move(undo, TG_OP_GATHER, rows, table, first);
    rows.data = undo->zeros;
    rows.stride = 0;
    if (undo->blanks) move(undo, TG_OP_SCATTER, table, rows, first);
}

void tg_undo_log_note_reads(tg_undo_log *undo, const tg_lookup *nodes)
{
    if (undo && undo->blanks) keep(undo, nodes, 1);
}

void tg_undo_log_note_writes(tg_undo_log *undo, const tg_lookup *writes)
{
    if (undo) keep(undo, writes, undo->places);
}

void tg_undo_log_roll_back(tg_undo_log *undo, const tg_comm *comm)
{
    if (!undo->count) return;
    move(undo, TG_OP_SCATTER, tg_table_tensor(undo->table),
         tg_tensor_of(undo->kept.rows, undo->count, undo->kept.width), 0);
    tg_backend_drain(undo->backend, comm);
    forget(undo);
}
