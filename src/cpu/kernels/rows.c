/* Moving and summing whole rows. */
#include "cpu/kernels/kernels.h"

void TG_KERNEL(zero)(const tg_op *op, const tg_team *team)
{
    (void)team;
    const tg_tensor y = op->rows.y;
#pragma omp for schedule(static) nowait
    for (tg_row row = 0; row < y.rows; row++) tg_row_clear(tg_at(y, row), y.columns);
}

void TG_KERNEL(gather)(const tg_op *op, const tg_team *team)
{
    (void)team;
    const tg_rows_args a = op->rows;
#pragma omp for schedule(static) nowait
    for (tg_row row = 0; row < a.y.rows; row++) {
        const tg_row from = tg_index_at(a.index, row);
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
    (void)team;
    const tg_rows_args a = op->rows;
#pragma omp for schedule(static) nowait
    for (tg_row row = 0; row < a.x.rows; row++) {
        const tg_row to = tg_index_at(a.index, row);
        if (to != TG_NO_ROW) tg_row_copy(tg_at(a.y, to), tg_at(a.x, row), a.x.columns);
    }
}

void TG_KERNEL(segment_sum)(const tg_op *op, const tg_team *team)
{
    (void)team;
    const tg_segment_sum_args a = op->segment_sum;
#pragma omp for schedule(dynamic, 4 * TG_DYNAMIC_ROWS) nowait
    for (tg_row row = 0; row < a.y.rows; row++) {
        float *y = tg_at(a.y, row);
        if (!op->accumulate) tg_row_clear(y, a.y.columns);
        for (tg_row m = tg_index_at(a.starts, row); m < tg_index_at(a.starts, row + 1); m++)
            tg_row_add(y, tg_at(a.x, tg_index_at(a.members, m)), a.y.columns);
    }
}

void TG_KERNEL(column_sum)(const tg_op *op, const tg_team *team)
{
    const tg_rows_args a = op->rows;
    tg_row_clear(team->scratch, a.x.columns);
#pragma omp for schedule(static)
    for (tg_row row = 0; row < a.x.rows; row++) tg_row_add(team->scratch, tg_at(a.x, row), a.x.columns);
    tg_team_sum(team, 0, a.y, op->accumulate);
}
