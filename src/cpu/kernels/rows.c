/* Moving and summing whole rows. */
#include "cpu/kernels/kernels.h"

/* GATHER asks for the start of a later row. The processor finds the rest of a long one by itself. */
enum { GATHER_AHEAD = 2, GATHER_FLOATS = 256 };

void TG_KERNEL(zero)(const tg_op *op, const tg_team *team)
{
    const tg_tensor y = op->rows.y;
    if (y.stride == y.columns) { /* all gradients are one row */
        const int64_t count = (int64_t)y.rows * y.columns, first = count * team->thread / team->threads;
        if (count) tg_row_clear(tg_at(y, 0) + first, count * (team->thread + 1) / team->threads - first);
        return;
    }
    TG_EACH_ROW (row, y.rows, team) tg_row_clear(tg_at(y, row), y.columns);
}

void TG_KERNEL(gather)(const tg_op *op, const tg_team *team)
{
    const tg_rows_args a = op->rows;
    TG_EACH_ROW (row, a.y.rows, team) {
        const tg_row from = a.index.data ? tg_index_at(a.index, row) : row;
        const tg_row later = a.index.data && row + GATHER_AHEAD < a.y.rows
                                 ? tg_index_at(a.index, row + GATHER_AHEAD)
                                 : TG_NO_ROW;
        if (later != TG_NO_ROW) tg_row_prefetch(tg_at(a.x, later), (int)tg_min(a.x.columns, GATHER_FLOATS));
        if (from == TG_NO_ROW) {
            if (!op->accumulate) tg_row_clear(tg_at(a.y, row), a.y.columns);
        } else if (op->accumulate) {
            tg_row_add(tg_at(a.y, row), tg_at(a.x, from), a.y.columns);
        } else {
            tg_row_copy(tg_at(a.y, row), tg_at(a.x, from), a.y.columns);
        }
    }
}

void TG_KERNEL(scatter)(const tg_op *op, const tg_team *team)
{
    const tg_rows_args a = op->rows;
    TG_EACH_ROW (row, a.x.rows, team) {
        const tg_row to = tg_index_at(a.index, row);
        if (to != TG_NO_ROW) tg_row_copy(tg_at(a.y, to), tg_at(a.x, row), a.x.columns);
    }
}

void TG_KERNEL(mailbox_push)(const tg_op *op, const tg_team *team)
{
    const tg_rows_args a = op->rows;
    const int64_t width = a.x.columns;
    TG_EACH_ROW (row, a.x.rows, team) {
        const tg_row to = tg_index_at(a.index, row);
        if (to == TG_NO_ROW) continue;
        float *parts = tg_at(a.y, to / 2);
        const int part = to % 2 ? 1 + (int)parts[width - 1] : 0;
        tg_row_copy(parts + part * width, tg_at(a.x, row), (int)width - 1);
        if (part) parts[width - 1] = (float)(part % op->slots);
    }
}

void TG_KERNEL(segment_sum)(const tg_op *op, const tg_team *team)
{
    const tg_segment_sum_args a = op->segment_sum;
    TG_EACH_ROW (row, a.y.rows, team) {
        float *y = tg_at(a.y, row);
        if (!op->accumulate) tg_row_clear(y, a.y.columns);
        for (tg_row m = tg_index_at(a.starts, row); m < tg_index_at(a.starts, row + 1); m++)
            tg_row_add(y, tg_at(a.x, tg_index_at(a.members, m)), a.y.columns);
    }
}

void TG_KERNEL(column_sum)(const tg_op *op, const tg_team *team)
{
    const tg_rows_args a = op->rows;
    TG_EACH_PART (part, team) {
        float *sum = tg_scratch_of(team, part);
        tg_row_clear(sum, a.x.columns);
        TG_EACH_ROW_OF (row, a.x.rows, part, team) tg_row_add(sum, tg_at(a.x, row), a.x.columns);
    }
#pragma omp barrier
    tg_team_sum(team, 0, a.y, op->accumulate);
}

static inline void unpack_row(float *restrict y, const float *x, int columns, tg_element element)
{
    for (int i = 0; i < columns; i++) y[i] = tg_unpack(x, i, element);
}

void TG_KERNEL(unpack)(const tg_op *op, const tg_team *team)
{
    const tg_rows_args a = op->rows;
    TG_EACH_ROW (row, a.y.rows, team) {
        if (op->kind == TG_OP_FROM_FLOAT16) /* two calls, so that each is vectorised for its type */
            unpack_row(tg_at(a.y, row), tg_at(a.x, row), a.y.columns, TG_FLOAT16);
        else
            unpack_row(tg_at(a.y, row), tg_at(a.x, row), a.y.columns, TG_UINT8);
    }
}

TG_INLINE void scale_row(const tg_scale_args *a, tg_row row, bool compresses)
{
    float *y = tg_at(a->y, row);
    const float *x = tg_at(a->x, row), *center = a->center.data, *factor = a->factor.data,
                *limit = a->limit.data;
#pragma omp simd
    for (int i = 0; i < a->y.columns; i++) y[i] = tg_scaled(x[i], center[i], factor[i], limit[i], compresses);
}

void TG_KERNEL(scale)(const tg_op *op, const tg_team *team)
{
    TG_EACH_ROW (row, op->scale.y.rows, team) {
        if (op->variant == TG_SCALE_ASINH) /* likewise */
            scale_row(&op->scale, row, true);
        else
            scale_row(&op->scale, row, false);
    }
}

void TG_KERNEL(mitigate)(const tg_op *op, const tg_team *team)
{
    const tg_mitigate_args *a = &op->mitigate;
    const tg_step step = *tg_step_in(a->step);
    TG_EACH_ROW (node, a->y.rows, team) {
        float *y = tg_at(a->y, node);
        const int places =
            tg_is_idle(&step, tg_time_at(a->now, node), tg_time_at(a->since, node)) ? op->slots : 0;
        int similar = 0;
        tg_row_clear(y, a->y.columns);
        for (int place = 0; place < places; place++) {
            const tg_row similar_node = tg_fresher_similar_node(a, node, places, place);
            if (similar_node != TG_NO_ROW) tg_row_add(y, tg_at(a->similar_state, similar_node), a->y.columns);
            similar += similar_node != TG_NO_ROW;
        }
        for (int i = 0; i < a->y.columns; i++)
            y[i] = tg_blend(&step, tg_at(a->state, node)[i], y[i], similar);
    }
}
