/* The optimizers. */
#include "cpu/kernels/kernels.h"

void TG_KERNEL(sgd)(const tg_op *op, const tg_team *team)
{
    (void)team;
    const tg_optimize_args a = op->optimize;
    const float *gradients = a.gradients.data, rate = tg_step_in(a.step)->rate;
    float *weights = a.weights.data;
#pragma omp for simd schedule(static) nowait
    for (int i = 0; i < a.weights.columns; i++) weights[i] -= rate * gradients[i];
}

void TG_KERNEL(adam)(const tg_op *op, const tg_team *team)
{
    (void)team;
    const tg_optimize_args a = op->optimize;
    const tg_step step = *tg_step_in(a.step);
    const float *gradients = a.gradients.data;
    float *weights = a.weights.data, *first = a.first.data, *second = a.second.data;
#pragma omp for simd schedule(static) nowait
    for (int i = 0; i < a.weights.columns; i++)
        weights[i] += tg_adam_change(gradients[i], &first[i], &second[i], &step);
}
