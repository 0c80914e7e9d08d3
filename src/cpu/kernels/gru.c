/* The GRU cell. Its gradient computes the gates again, which costs less than storing and loading them. */
#include "cpu/kernels/kernels.h"

void TG_KERNEL(gru)(const tg_op *op, const tg_team *team)
{
    (void)team;
    const tg_gru_args a = op->gru;
    const int width = a.y.columns;
#pragma omp for schedule(static) nowait
    for (tg_row row = 0; row < a.y.rows; row++) {
        const tg_row node = tg_index_at(a.index, row);
        const float *own = tg_at(a.own, row), *shared = tg_at(a.shared, node),
                    *hidden = tg_at(a.hidden, node);
        const float *state = tg_at(a.state, node);
        float *y = tg_at(a.y, row);
#pragma omp simd
        for (int i = 0; i < width; i++)
            y[i] = tg_gru_output(tg_gru_gates_at(own, shared, hidden, width, i), state[i]);
    }
}

static void row_gradient(const tg_gru_grad_args *a, tg_row node, tg_row row)
{
    const int width = a->dy.columns;
    const float *own = tg_at(a->own, row), *shared = tg_at(a->shared, node), *hidden = tg_at(a->hidden, node);
    const float *state = tg_at(a->state, node), *dy = tg_at(a->dy, row);
    float *d_own = tg_at(a->d_own, row), *d_hidden = tg_at(a->d_hidden, node);
#pragma omp simd
    for (int i = 0; i < width; i++) {
        const tg_gru_gates gates = tg_gru_gates_at(own, shared, hidden, width, i);
        const tg_gru_gates d = tg_gru_gradient(gates, state[i], hidden[2 * width + i], dy[i]);
        d_own[i] = d.reset;
        d_own[width + i] = d.update;
        d_own[2 * width + i] = d.fresh;
        d_hidden[2 * width + i] += d.fresh * gates.reset;
    }
    tg_row_add(tg_at(a->d_shared, node), d_own, 3 * width);
}

void TG_KERNEL(gru_grad)(const tg_op *op, const tg_team *team)
{
    (void)team;
    const tg_gru_grad_args *a = &op->gru_grad;
    const int64_t width = a->dy.columns;
#pragma omp for schedule(dynamic, TG_DYNAMIC_ROWS / 4) nowait
    for (tg_row node = 0; node < a->d_shared.rows; node++) {
        float *d_shared = tg_at(a->d_shared, node), *d_hidden = tg_at(a->d_hidden, node);
        tg_row_clear(d_shared, 3 * width);
        tg_row_clear(d_hidden + 2 * width, width);
        for (tg_row m = tg_index_at(a->starts, node); m < tg_index_at(a->starts, node + 1); m++)
            row_gradient(a, node, tg_index_at(a->members, m));
        tg_row_copy(d_hidden, d_shared, (int)(2 * width));
    }
}
