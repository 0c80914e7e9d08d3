/* Reductions over a target's neighbours, and the LSTM that reads them in turn. */
#include "cpu/kernels/kernels.h"
#include "nn/aggregation.h"

typedef struct {
    const tg_aggregate_args *a;
    tg_row first, end;
    int width;
} neighbours;

static const float *neighbour(const neighbours *n, tg_row edge)
{
    return tg_at(n->a->table, tg_index_at(n->a->index, edge));
}

/* y = (y + the neighbours' sum) scale */
static void add_and_scale(const neighbours *n, float scale, float *y)
{
    for (tg_row j = n->first; j < n->end; j++) tg_row_add(y, neighbour(n, j), n->width);
#pragma omp simd
    for (int i = 0; i < n->width; i++) y[i] *= scale;
}

static void find_extremes(const neighbours *n, tg_reduction kind, float *y, float *ties)
{
    tg_row_copy(y, neighbour(n, n->first), n->width);
    for (tg_row j = n->first + 1; j < n->end; j++) {
        const float *x = neighbour(n, j);
#pragma omp simd
        for (int i = 0; i < n->width; i++) y[i] = tg_extreme(kind, y[i], x[i]);
    }
    for (tg_row j = n->first; j < n->end; j++) {
        const float *x = neighbour(n, j);
#pragma omp simd
        for (int i = 0; i < n->width; i++) ties[i] += x[i] == y[i] ? 1.0F : 0.0F;
    }
}

static void find_deviations(const neighbours *n, float scale, float *y, float *mean)
{
    add_and_scale(n, scale, mean);
    for (tg_row j = n->first; j < n->end; j++) {
        const float *x = neighbour(n, j);
#pragma omp simd
        for (int i = 0; i < n->width; i++) y[i] += (x[i] - mean[i]) * (x[i] - mean[i]);
    }
#pragma omp simd
    for (int i = 0; i < n->width; i++) y[i] = sqrtf(y[i] * scale + TG_STD_EPSILON);
}

void TG_KERNEL(aggregate)(const tg_op *op, const tg_team *team)
{
    const tg_aggregate_args *a = &op->aggregate;
    const tg_reduction kind = op->variant;
    TG_EACH_ROW (target, a->y.rows, team) {
        const neighbours n = {a, tg_index_at(a->starts, target), tg_index_at(a->starts, target + 1),
                              a->y.columns};
        const float scale = tg_aggregate_scale(kind, n.end - n.first);
        float *y = tg_at(a->y, target);
        if (kind == TG_REDUCE_WITH_OWN)
            tg_row_copy(y, tg_at(a->own, target), n.width);
        else
            tg_row_clear(y, n.width);
        if (tg_reduction_is_linear(kind)) {
            add_and_scale(&n, scale, y);
            continue;
        }
        float *saved = tg_at(a->saved, target);
        tg_row_clear(saved, n.width);
        if (n.first == n.end) continue;
        if (kind == TG_REDUCE_STD)
            find_deviations(&n, scale, y, saved);
        else
            find_extremes(&n, kind, y, saved);
    }
}

static void add_target_gradient(const tg_op *op, tg_row row, tg_row target)
{
    const tg_aggregate_grad_args *a = &op->aggregate_grad;
    const tg_reduction kind = op->variant;
    const float scale =
        tg_aggregate_scale(kind, tg_index_at(a->edges, target + 1) - tg_index_at(a->edges, target));
    const float *dy = tg_at(a->dy, target);
    float *dx = tg_at(a->dx, row);
    if (tg_reduction_is_linear(kind)) {
#pragma omp simd
        for (int i = 0; i < a->dx.columns; i++) dx[i] += scale * dy[i];
        return;
    }
    const float *x = tg_at(a->table, row), *y = tg_at(a->y, target), *saved = tg_at(a->saved, target);
#pragma omp simd
    for (int i = 0; i < a->dx.columns; i++)
        dx[i] += dy[i] * tg_aggregate_slope(kind, x[i], y[i], saved[i], scale);
}

void TG_KERNEL(aggregate_grad)(const tg_op *op, const tg_team *team)
{
    const tg_aggregate_grad_args *a = &op->aggregate_grad;
    TG_EACH_ROW (row, a->dx.rows, team) {
        if (!op->accumulate) tg_row_clear(tg_at(a->dx, row), a->dx.columns);
        if (!a->starts.data) {
            add_target_gradient(op, row, row);
            continue;
        }
        for (tg_row m = tg_index_at(a->starts, row); m < tg_index_at(a->starts, row + 1); m++)
            add_target_gradient(op, row, tg_index_at(a->target, tg_index_at(a->members, m)));
    }
}

void TG_KERNEL(lstm)(const tg_op *op, const tg_team *team)
{
    const tg_lstm_args a = op->lstm;
    const int width = a.y.columns / 2;
    TG_EACH_ROW (target, a.y.rows, team) {
        const tg_row edge = tg_edge_at(a.starts, target, op->variant);
        const float *before = tg_at(a.before, target);
        float *y = tg_at(a.y, target);
        if (edge == TG_NO_ROW) {
            tg_row_copy(y, before, 2 * width);
            continue;
        }
        const float *input = tg_at(a.input, edge), *hidden = tg_at(a.hidden, target);
#pragma omp simd
        for (int i = 0; i < width; i++) {
            const tg_lstm_gates gates = tg_lstm_gates_at(input, hidden, width, i);
            y[width + i] = tg_lstm_cell(gates, before[width + i]);
            y[i] = gates.output * tg_tanh(y[width + i]);
        }
    }
}

static void cell_gradient(const tg_lstm_grad_args *a, tg_row target, tg_row edge)
{
    const int width = a->dy.columns / 2;
    const float *input = tg_at(a->input, edge), *hidden = tg_at(a->hidden, target);
    const float *before = tg_at(a->before, target), *dy = tg_at(a->dy, target);
    float *d_hidden = tg_at(a->d_hidden, target), *d_before = tg_at(a->d_before, target);
#pragma omp simd
    for (int i = 0; i < width; i++) {
        const tg_lstm_slopes d = tg_lstm_gradient(tg_lstm_gates_at(input, hidden, width, i),
                                                  before[width + i], dy[i], dy[width + i]);
        d_hidden[i] = d.gates.input;
        d_hidden[width + i] = d.gates.forget;
        d_hidden[2 * width + i] = d.gates.fresh;
        d_hidden[3 * width + i] = d.gates.output;
        d_before[i] = 0;
        d_before[width + i] = d.cell;
    }
    tg_row_copy(tg_at(a->d_input, edge), d_hidden, 4 * width);
}

void TG_KERNEL(lstm_grad)(const tg_op *op, const tg_team *team)
{
    const tg_lstm_grad_args *a = &op->lstm_grad;
    TG_EACH_ROW (target, a->dy.rows, team) {
        const tg_row edge = tg_edge_at(a->starts, target, op->variant);
        if (edge != TG_NO_ROW) {
            cell_gradient(a, target, edge);
            continue;
        }
        tg_row_clear(tg_at(a->d_hidden, target), a->d_hidden.columns);
        tg_row_copy(tg_at(a->d_before, target), tg_at(a->dy, target), a->dy.columns);
    }
}
