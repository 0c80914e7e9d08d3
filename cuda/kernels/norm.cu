/* Dropout, ReLU and normalisation in one pass. A lane reads back only what it wrote itself. */
#include "cuda/kernels/kernels.cuh"

struct moments {
    float mean, scale;
};

static __device__ moments moments_of(const float *x, int width, bool centred)
{
    float sum = 0, squares = 0;
    for (int i = tg_lane(); i < width; i += TG_WARP) sum += x[i];
    const float mean = centred ? tg_warp_sum(sum) / static_cast<float>(width) : 0;
    for (int i = tg_lane(); i < width; i += TG_WARP) squares += (x[i] - mean) * (x[i] - mean);
    return {mean, 1 / sqrtf(tg_warp_sum(squares) / static_cast<float>(width) + TG_NORM_EPSILON)};
}

static __global__ void __launch_bounds__(TG_BLOCK) norm_kernel(tg_norm_args a, float share, uint32_t purpose)
{
    const tg_row row = tg_warp_row();
    if (row >= a.y.rows) return;
    const tg_dropout dropout = tg_dropout_of(share, purpose, tg_step_in(a.step));
    float *active = tg_at(a.active.data ? a.active : a.x, row);
    for (int i = tg_lane(); a.active.data && i < a.y.columns; i += TG_WARP) {
        float x = tg_at(a.x, row)[i];
        if (dropout.threshold)
            x *= tg_dropout_factor(dropout, tg_dropout_draw(dropout, tg_subject_at(a.subject, row), i), i);
        active[i] = tg_relu(x);
    }
    const moments m = moments_of(active, a.y.columns, a.bias.data);
    for (int i = tg_lane(); i < a.y.columns; i += TG_WARP)
        tg_at(a.y, row)[i] =
            (active[i] - m.mean) * m.scale * tg_at(a.gain, 0)[i] + (a.bias.data ? tg_at(a.bias, 0)[i] : 0);
}

void tg_gpu_norm(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, norm_kernel, op.norm.y.rows, op.norm, op.dropout, uint32_t{op.purpose});
}

/* Leaves each row's moments for the sums of the gain's gradient. */
static __global__ void __launch_bounds__(TG_BLOCK)
    norm_grad_kernel(tg_norm_grad_args a, bool after_relu, float kept)
{
    const tg_row row = tg_warp_row();
    if (row >= a.dx.rows) return;
    const int width = a.dx.columns;
    const float *active = tg_at(a.active, row), *dy = tg_at(a.dy, row), *gain = tg_at(a.gain, 0);
    const moments m = moments_of(active, width, a.d_bias.data);
    if (!tg_lane()) tg_at(a.d_gain, row)[0] = m.mean, tg_at(a.d_gain, row)[1] = m.scale;

    float sum = 0, along = 0;
    for (int i = tg_lane(); i < width; i += TG_WARP) {
        sum += dy[i] * gain[i];
        along += dy[i] * gain[i] * ((active[i] - m.mean) * m.scale);
    }
    sum = a.d_bias.data ? tg_warp_sum(sum) / static_cast<float>(width) : 0;
    along = tg_warp_sum(along) / static_cast<float>(width);
    for (int i = tg_lane(); i < width; i += TG_WARP) {
        const float d_active = m.scale * (dy[i] * gain[i] - sum - (active[i] - m.mean) * m.scale * along);
        tg_at(a.dx, row)[i] = active[i] > 0 || !after_relu ? d_active * kept : 0;
    }
}

void tg_gpu_norm_grad(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, norm_grad_kernel, op.norm_grad.dx.rows, op.norm_grad,
                   op.variant == TG_NORM_AFTER_RELU, tg_dropout_scale(op.dropout));
}
