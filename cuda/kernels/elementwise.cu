/* Ops in which each item of a result depends on the items at its own place. */
#include "cuda/kernels/kernels.cuh"

extern "C" {
#include "nn/activation.h"
}

static __global__ void __launch_bounds__(TG_BLOCK)
    activate_kernel(tg_activate_args a, tg_activation kind, float share, uint32_t purpose)
{
    const tg_row row = tg_warp_row();
    if (row >= a.y.rows) return;
    const tg_dropout dropout = tg_dropout_of(share, purpose, tg_step_in(a.step));
    for (int i = tg_lane(); i < a.y.columns; i += TG_WARP) {
        float factor = 1;
        if (dropout.threshold)
            factor =
                tg_dropout_factor(dropout, tg_dropout_draw(dropout, tg_subject_at(a.subject, row), i), i);
        const float x = tg_at(a.x, row)[i] * factor;
        tg_at(a.y, row)[i] =
            a.dy.data ? tg_at(a.dy, row)[i] * factor * tg_activation_slope(kind, x) : tg_activate(kind, x);
    }
}

void tg_gpu_activate(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, activate_kernel, op.activate.y.rows, op.activate,
                   static_cast<tg_activation>(op.variant), op.dropout, uint32_t{op.purpose});
}

static __global__ void __launch_bounds__(TG_BLOCK) multiply_kernel(tg_multiply_args a, float added)
{
    const tg_row row = tg_warp_row();
    for (int i = tg_lane(); row < a.y.rows && i < a.y.columns; i += TG_WARP)
        tg_at(a.y, row)[i] = tg_at(a.left, row)[i] * (tg_at(a.right, row)[i] + added);
}

void tg_gpu_multiply(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, multiply_kernel, op.multiply.y.rows, op.multiply, static_cast<float>(op.variant));
}

static __global__ void __launch_bounds__(TG_BLOCK) random_rows_kernel(tg_rows_args a)
{
    const tg_row row = tg_warp_row();
    for (int i = tg_lane(); row < a.y.rows && i < a.y.columns; i += TG_WARP)
        tg_at(a.y, row)[i] = tg_random_feature(tg_feature_draw(tg_subject_at(a.x, row), i), i);
}

void tg_gpu_random_rows(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, random_rows_kernel, op.rows.y.rows, op.rows);
}
