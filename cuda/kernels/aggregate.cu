/* Reductions over a target's neighbours, and the LSTM that reads them in turn: a thread for each item. */
#include "cuda/kernels/kernels.cuh"

extern "C" {
#include "nn/aggregation.h"
}

static __global__ void __launch_bounds__(TG_BLOCK) aggregate_kernel(tg_aggregate_args a, tg_reduction kind)
{
    const int64_t target = tg_item() / a.y.columns, i = tg_item() % a.y.columns;
    if (target >= a.y.rows) return;
    const tg_row first = tg_index_at(a.starts, target), end = tg_index_at(a.starts, target + 1);
    const auto x = [&](tg_row edge) { return tg_at(a.table, tg_index_at(a.index, edge))[i]; };
    const float scale = tg_aggregate_scale(kind, end - first);
    float y = kind == TG_REDUCE_WITH_OWN ? tg_at(a.own, target)[i] : 0, saved = 0;
    if (tg_reduction_is_linear(kind)) {
        for (tg_row j = first; j < end; j++) y += x(j);
        tg_at(a.y, target)[i] = y * scale;
        return;
    }
    if (first < end && kind == TG_REDUCE_STD) {
        for (tg_row j = first; j < end; j++) saved += x(j);
        saved *= scale;
        for (tg_row j = first; j < end; j++) y += (x(j) - saved) * (x(j) - saved);
        y = sqrtf(y * scale + TG_STD_EPSILON);
    } else if (first < end) {
        y = x(first);
        for (tg_row j = first + 1; j < end; j++) y = tg_extreme(kind, y, x(j));
        for (tg_row j = first; j < end; j++) saved += x(j) == y ? 1.0F : 0.0F;
    }
    tg_at(a.y, target)[i] = y;
    tg_at(a.saved, target)[i] = saved;
}

void tg_gpu_aggregate(tg_gpu *gpu, const tg_op &op)
{
    const tg_tensor y = op.aggregate.y;
    tg_launch_items(gpu, aggregate_kernel, int64_t{y.rows} * y.columns, op.aggregate,
                    static_cast<tg_reduction>(op.variant));
}

static __device__ float target_term(const tg_aggregate_grad_args &a, tg_reduction kind, int64_t row,
                                    int64_t target, int64_t i)
{
    const float scale =
        tg_aggregate_scale(kind, tg_index_at(a.edges, target + 1) - tg_index_at(a.edges, target));
    if (tg_reduction_is_linear(kind)) return scale * tg_at(a.dy, target)[i];
    return tg_at(a.dy, target)[i] * tg_aggregate_slope(kind, tg_at(a.table, row)[i], tg_at(a.y, target)[i],
                                                       tg_at(a.saved, target)[i], scale);
}

static __global__ void __launch_bounds__(TG_BLOCK)
    aggregate_grad_kernel(tg_aggregate_grad_args a, tg_reduction kind, bool accumulate)
{
    const int64_t row = tg_item() / a.dx.columns, i = tg_item() % a.dx.columns;
    if (row >= a.dx.rows) return;
    float sum = accumulate ? tg_at(a.dx, row)[i] : 0;
    if (a.starts.data) {
        const tg_row end = tg_index_at(a.starts, row + 1);
        for (tg_row m = tg_index_at(a.starts, row); m < end; m++)
            sum += target_term(a, kind, row, tg_index_at(a.target, tg_index_at(a.members, m)), i);
    } else {
        sum += target_term(a, kind, row, row, i);
    }
    tg_at(a.dx, row)[i] = sum;
}

void tg_gpu_aggregate_grad(tg_gpu *gpu, const tg_op &op)
{
    const tg_tensor dx = op.aggregate_grad.dx;
    tg_launch_items(gpu, aggregate_grad_kernel, int64_t{dx.rows} * dx.columns, op.aggregate_grad,
                    static_cast<tg_reduction>(op.variant), op.accumulate);
}

static __global__ void __launch_bounds__(TG_BLOCK) lstm_kernel(tg_lstm_args a, int place)
{
    const int width = a.y.columns / 2, i = static_cast<int>(tg_item() % width);
    const tg_row target = static_cast<tg_row>(tg_item() / width);
    if (target >= a.y.rows) return;
    const tg_row edge = tg_edge_at(a.starts, target, place);
    float state = tg_at(a.before, target)[i], cell = tg_at(a.before, target)[width + i];
    if (edge != TG_NO_ROW) {
        const tg_lstm_gates gates = tg_lstm_gates_at(tg_at(a.input, edge), tg_at(a.hidden, target), width, i);
        cell = tg_lstm_cell(gates, cell);
        state = gates.output * tg_tanh(cell);
    }
    tg_at(a.y, target)[i] = state;
    tg_at(a.y, target)[width + i] = cell;
}

void tg_gpu_lstm(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_items(gpu, lstm_kernel, int64_t{op.lstm.y.rows} * (op.lstm.y.columns / 2), op.lstm, op.variant);
}

static __device__ void put_gates(float *row, int width, int i, tg_lstm_gates gates)
{
    row[i] = gates.input;
    row[width + i] = gates.forget;
    row[2 * width + i] = gates.fresh;
    row[3 * width + i] = gates.output;
}

static __global__ void __launch_bounds__(TG_BLOCK) lstm_grad_kernel(tg_lstm_grad_args a, int place)
{
    const int width = a.dy.columns / 2, i = static_cast<int>(tg_item() % width);
    const tg_row target = static_cast<tg_row>(tg_item() / width);
    if (target >= a.dy.rows) return;
    const tg_row edge = tg_edge_at(a.starts, target, place);
    float d_state = tg_at(a.dy, target)[i];
    tg_lstm_slopes d = {{0, 0, 0, 0}, tg_at(a.dy, target)[width + i]};
    if (edge != TG_NO_ROW) {
        d = tg_lstm_gradient(tg_lstm_gates_at(tg_at(a.input, edge), tg_at(a.hidden, target), width, i),
                             tg_at(a.before, target)[width + i], d_state, d.cell);
        d_state = 0;
        put_gates(tg_at(a.d_input, edge), width, i, d.gates);
    }
    put_gates(tg_at(a.d_hidden, target), width, i, d.gates);
    tg_at(a.d_before, target)[i] = d_state;
    tg_at(a.d_before, target)[width + i] = d.cell;
}

void tg_gpu_lstm_grad(tg_gpu *gpu, const tg_op &op)
{
    const tg_tensor dy = op.lstm_grad.dy;
    tg_launch_items(gpu, lstm_grad_kernel, int64_t{dy.rows} * (dy.columns / 2), op.lstm_grad, op.variant);
}
