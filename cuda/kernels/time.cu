/* The time encoding. */
#include "cuda/kernels/columns.cuh"

static __global__ void __launch_bounds__(TG_BLOCK) idle_kernel(tg_idle_args a, int repeats, bool share)
{
    const int64_t row = tg_item();
    if (row < a.gap.rows) tg_idle_row(&a, static_cast<tg_row>(row), repeats, share);
}

void tg_gpu_idle(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_items(gpu, idle_kernel, op.idle.gap.rows, op.idle, op.heads, op.kind == TG_OP_IDLE_SHARE);
}

static __device__ double turns_of(tg_tensor weight, tg_tensor bias, int column, double gap)
{
    return tg_at(weight, 0)[column] * TG_TURNS_PER_RADIAN * gap +
           tg_at(bias, 0)[column] * TG_TURNS_PER_RADIAN;
}

static __global__ void __launch_bounds__(TG_BLOCK) encode_kernel(tg_encode_args a)
{
    const tg_row row = tg_warp_row();
    if (row >= a.y.rows) return;
    const double gap = tg_gap_at(a.gap, row);
    for (int i = tg_lane(); i < a.y.columns; i += TG_WARP)
        tg_at(a.y, row)[i] = tg_cos_turns(turns_of(a.weight, a.bias, i, gap));
}

void tg_gpu_encode(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, encode_kernel, op.encode.y.rows, op.encode);
}

struct encode_terms {
    tg_encode_grad_args a;
    __device__ tg_two operator()(tg_row row, int column) const
    {
        const double gap = tg_gap_at(a.gap, row);
        const float d_phase =
            tg_at(a.dy, row)[column] * tg_cos_slope_turns(turns_of(a.weight, a.bias, column, gap));
        return {d_phase * static_cast<float>(gap), d_phase};
    }
};

void tg_gpu_encode_grad(tg_gpu *gpu, const tg_op &op)
{
    const tg_encode_grad_args &a = op.encode_grad;
    tg_sum_columns(gpu, encode_terms{a}, a.dy.rows, a.d_weight, a.d_bias, true);
}
