/* The GRU cell. */
#include "cpu/kernels/kernels.h"

/* The loops are short enough for the processor to overlap their turns, which one for all gates is not. */
static inline void row_output(const tg_gru_args *a, tg_row node, tg_row row)
{
    const int width = a->y.columns;
    const float *own = tg_at(a->own, row), *shared = tg_at(a->shared, node), *hidden = tg_at(a->hidden, node);
    const float *state = tg_at(a->state, node);
    float *y = tg_at(a->y, row), *gates = tg_at(a->gates, row);
    tg_row_prefetch(state, width);
    tg_row_prefetch(y, width);
#pragma omp simd
    for (int i = 0; i < 2 * width; i++) gates[i] = tg_gru_gate(own, shared, i);
#pragma omp simd
    for (int i = 0; i < width; i++)
        gates[2 * width + i] = tg_gru_fresh(own, shared, 2 * width + i, gates[i], hidden[i]);
#pragma omp simd
    for (int i = 0; i < width; i++) y[i] = tg_gru_output(tg_gru_gates_at(gates, width, i), state[i]);
}

void TG_KERNEL(gru)(const tg_op *op, const tg_team *team)
{
    const tg_gru_args *a = &op->gru;
    TG_EACH_ROW (row, a->y.rows, team) {
        const tg_row next = tg_index_at(a->index, tg_min(row + 1, a->y.rows - 1));
        tg_row_prefetch(tg_at(a->shared, next), a->shared.columns);
        tg_row_prefetch(tg_at(a->hidden, next), a->hidden.columns);
        row_output(a, tg_index_at(a->index, row), row);
    }
}

static inline void row_gradient(const tg_gru_grad_args *a, tg_row node, tg_row row)
{
    const int width = a->dy.columns;
    const float *gates = tg_at(a->gates, row), *dy = tg_at(a->dy, row);
    const float *hidden = tg_at(a->hidden, node), *state = tg_at(a->state, node);
    float *d_own = tg_at(a->d_own, row), *d_hidden = tg_at(a->d_hidden, node);
#pragma omp simd
    for (int i = 0; i < width; i++) {
        const tg_gru_gates unit = tg_gru_gates_at(gates, width, i);
        const tg_gru_gates d = tg_gru_gradient(unit, state[i], hidden[i], dy[i]);
        d_own[i] = d.reset;
        d_own[width + i] = d.update;
        d_own[2 * width + i] = d.fresh;
        d_hidden[i] += d.fresh * unit.reset;
    }
    tg_row_add(tg_at(a->d_shared, node), d_own, 3 * width);
}

void TG_KERNEL(gru_grad)(const tg_op *op, const tg_team *team)
{
    const tg_gru_grad_args *a = &op->gru_grad;
    const int64_t members = tg_index_at(a->starts, a->d_shared.rows);
    TG_EACH_ROW (node, a->d_shared.rows, team) {
        tg_row_clear(tg_at(a->d_shared, node), a->d_shared.columns);
        tg_row_clear(tg_at(a->d_hidden, node), a->d_hidden.columns);
        for (tg_row m = tg_index_at(a->starts, node); m < tg_index_at(a->starts, node + 1); m++) {
            const tg_row later = tg_index_at(a->members, tg_min(m + 2, members - 1));
            tg_row_prefetch(tg_at(a->gates, later), a->gates.columns);
            tg_row_prefetch(tg_at(a->dy, later), a->dy.columns);
            row_gradient(a, node, tg_index_at(a->members, m));
        }
    }
}
