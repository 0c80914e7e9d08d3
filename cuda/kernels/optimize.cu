/* The optimizers. */
#include "cuda/kernels/kernels.cuh"

static __global__ void __launch_bounds__(TG_BLOCK) sgd_kernel(tg_optimize_args a)
{
    const int64_t i = tg_item();
    if (i < a.weights.columns) tg_at(a.weights, 0)[i] -= tg_step_in(a.step)->rate * tg_at(a.gradients, 0)[i];
}

void tg_gpu_sgd(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_items(gpu, sgd_kernel, op.optimize.weights.columns, op.optimize);
}

static __global__ void __launch_bounds__(TG_BLOCK) adam_kernel(tg_optimize_args a)
{
    const int64_t i = tg_item();
    if (i >= a.weights.columns) return;
    tg_at(a.weights, 0)[i] += tg_adam_change(tg_at(a.gradients, 0)[i], tg_at(a.first, 0) + i,
                                             tg_at(a.second, 0) + i, tg_step_in(a.step));
}

void tg_gpu_adam(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_items(gpu, adam_kernel, op.optimize.weights.columns, op.optimize);
}
