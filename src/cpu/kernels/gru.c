/* The GRU cell. Its gradient computes the gates again, which costs less than storing and loading them. */
#include "cpu/kernels/kernels.h"

/* In loops of their own: each is short enough for the processor to overlap its turns. */
static inline void find_gates(const float *own, const float *shared, const float *hidden, int width,
                              float *gates)
{
#pragma omp simd
    for (int i = 0; i < 2 * width; i++) gates[i] = tg_gru_gate(own, shared, hidden, i);
#pragma omp simd
    for (int i = 0; i < width; i++)
        gates[2 * width + i] = tg_gru_fresh(own, shared, hidden, 2 * width + i, gates[i]);
}

static inline tg_gru_gates unit_of(const float *gates, int width, int i)
{
    return (tg_gru_gates){gates[i], gates[width + i], gates[2 * width + i]};
}

void TG_KERNEL(gru)(const tg_op *op, const tg_team *team)
{
    const tg_gru_args a = op->gru;
    const int width = a.y.columns;
    float *gates = team->scratch;
#pragma omp for schedule(guided, TG_DYNAMIC_ROWS) nowait
    for (tg_row row = 0; row < a.y.rows; row++) {
        const tg_row node = tg_index_at(a.index, row),
                     next = tg_index_at(a.index, tg_min(row + 1, a.y.rows - 1));
        const float *state = tg_at(a.state, node);
        float *y = tg_at(a.y, row);
        tg_row_prefetch(tg_at(a.shared, next), 3 * width);
        tg_row_prefetch(tg_at(a.hidden, next), 3 * width);
        tg_row_prefetch(state, width);
        tg_row_prefetch(y, width);
        find_gates(tg_at(a.own, row), tg_at(a.shared, node), tg_at(a.hidden, node), width, gates);
#pragma omp simd
        for (int i = 0; i < width; i++) y[i] = tg_gru_output(unit_of(gates, width, i), state[i]);
    }
}

static void row_gradient(const tg_gru_grad_args *a, tg_row node, tg_row row, float *gates)
{
    const int width = a->dy.columns;
    const float *hidden = tg_at(a->hidden, node), *state = tg_at(a->state, node), *dy = tg_at(a->dy, row);
    float *d_own = tg_at(a->d_own, row), *d_hidden = tg_at(a->d_hidden, node);
    tg_row_prefetch(dy, width);

    find_gates(tg_at(a->own, row), tg_at(a->shared, node), hidden, width, gates);
#pragma omp simd
    for (int i = 0; i < width; i++) {
        const tg_gru_gates d =
            tg_gru_gradient(unit_of(gates, width, i), state[i], hidden[2 * width + i], dy[i]);
        d_own[i] = d.reset;
        d_own[width + i] = d.update;
        d_own[2 * width + i] = d.fresh;
        d_hidden[2 * width + i] += d.fresh * gates[i];
    }
    tg_row_add(tg_at(a->d_shared, node), d_own, 3 * width);
}

void TG_KERNEL(gru_grad)(const tg_op *op, const tg_team *team)
{
    const tg_gru_grad_args *a = &op->gru_grad;
    const int64_t width = a->dy.columns, members = tg_index_at(a->starts, a->d_shared.rows);
#pragma omp for schedule(dynamic, TG_DYNAMIC_ROWS / 2) nowait
    for (tg_row node = 0; node < a->d_shared.rows; node++) {
        float *d_shared = tg_at(a->d_shared, node), *d_hidden = tg_at(a->d_hidden, node);
        tg_row_clear(d_shared, 3 * width);
        tg_row_clear(d_hidden + 2 * width, width);
        for (tg_row m = tg_index_at(a->starts, node); m < tg_index_at(a->starts, node + 1); m++) {
            if (m + 1 < members)
                tg_row_prefetch(tg_at(a->own, tg_index_at(a->members, m + 1)), a->own.columns);
            row_gradient(a, node, tg_index_at(a->members, m), team->scratch);
        }
        tg_row_copy(d_hidden, d_shared, (int)(2 * width));
    }
}
