/* The GRU cell. */
#include "cuda/kernels/kernels.cuh"

static __global__ void __launch_bounds__(TG_BLOCK) gru_kernel(tg_gru_args a)
{
    const tg_row row = tg_warp_row();
    if (row >= a.y.rows) return;
    const tg_row node = tg_index_at(a.index, row);
    const float *own = tg_at(a.own, row), *shared = tg_at(a.shared, node), *hidden = tg_at(a.hidden, node);
    const int width = a.y.columns;
    float *gates = tg_at(a.gates, row);
    for (int i = tg_lane(); i < width; i += TG_WARP) {
        tg_gru_gates unit;
        unit.reset = tg_gru_gate(own, shared, i);
        unit.update = tg_gru_gate(own, shared, width + i);
        unit.fresh = tg_gru_fresh(own, shared, 2 * width + i, unit.reset, hidden[i]);
        tg_at(a.y, row)[i] = tg_gru_output(unit, tg_at(a.state, node)[i]);
        gates[i] = unit.reset;
        gates[width + i] = unit.update;
        gates[2 * width + i] = unit.fresh;
    }
}

void tg_gpu_gru(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, gru_kernel, op.gru.y.rows, op.gru);
}

/* One unit's gradients, summed over some of a node's rows. */
struct unit_sums {
    float reset, update, fresh, hidden;
};

static __device__ unit_sums own_rows(const tg_gru_grad_args &a, tg_row node, int i)
{
    const int width = a.dy.columns;
    const float *hidden = tg_at(a.hidden, node);
    const tg_row end = tg_index_at(a.starts, node + 1);
    unit_sums sum = {0, 0, 0, 0};
    for (tg_row m = tg_index_at(a.starts, node) + static_cast<tg_row>(threadIdx.y); m < end; m += TG_WARPS) {
        const tg_row row = tg_index_at(a.members, m);
        const tg_gru_gates gates = tg_gru_gates_at(tg_at(a.gates, row), width, i);
        const tg_gru_gates d =
            tg_gru_gradient(gates, tg_at(a.state, node)[i], hidden[i], tg_at(a.dy, row)[i]);
        float *d_own = tg_at(a.d_own, row);
        sum.reset += d_own[i] = d.reset;
        sum.update += d_own[width + i] = d.update;
        sum.fresh += d_own[2 * width + i] = d.fresh;
        sum.hidden += d.fresh * gates.reset;
    }
    return sum;
}

/* A block takes 32 units of a node. Its warps take turns at the node's rows, of which a hub has hundreds. */
static __global__ void __launch_bounds__(TG_BLOCK) gru_grad_kernel(tg_gru_grad_args a)
{
    __shared__ unit_sums partial[TG_WARPS][TG_WARP];
    const tg_row node = static_cast<tg_row>(blockIdx.x);
    const int width = a.dy.columns, i = static_cast<int>(blockIdx.y) * TG_WARP + tg_lane();
    if (i < width) partial[threadIdx.y][tg_lane()] = own_rows(a, node, i);
    __syncthreads();
    if (threadIdx.y || i >= width) return;

    unit_sums sum = partial[0][tg_lane()];
    for (int warp = 1; warp < TG_WARPS; warp++) {
        const unit_sums &part = partial[warp][tg_lane()];
        sum = {sum.reset + part.reset, sum.update + part.update, sum.fresh + part.fresh,
               sum.hidden + part.hidden};
    }
    float *d_shared = tg_at(a.d_shared, node);
    d_shared[i] = sum.reset;
    d_shared[width + i] = sum.update;
    d_shared[2 * width + i] = sum.fresh;
    tg_at(a.d_hidden, node)[i] = sum.hidden;
}

void tg_gpu_gru_grad(tg_gpu *gpu, const tg_op &op)
{
    const tg_gru_grad_args &a = op.gru_grad;
    const dim3 grid(tg_blocks(a.d_shared.rows, 1), tg_blocks(a.dy.columns, TG_WARP));
    tg_launch(gpu, tg_gpu_stream(gpu), gru_grad_kernel, grid, dim3(TG_WARP, TG_WARPS), a);
}
