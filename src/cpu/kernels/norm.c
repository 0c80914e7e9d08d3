/* Dropout, ReLU and layer normalisation in one pass. */
#include "cpu/kernels/kernels.h"

typedef struct {
    float mean, scale;
} moments;

static moments moments_of(const float *x, int width)
{
    float sum = 0, squares = 0;
#pragma omp simd reduction(+ : sum)
    for (int i = 0; i < width; i++) sum += x[i];
    const float mean = sum / (float)width;
#pragma omp simd reduction(+ : squares)
    for (int i = 0; i < width; i++) squares += (x[i] - mean) * (x[i] - mean);
    return (moments){mean, 1 / sqrtf(squares / (float)width + TG_NORM_EPSILON)};
}

/* Fills `factors`, up to the end of the last draw. */
static void draw_factors(tg_dropout dropout, uint64_t subject, int width, float *factors)
{
    for (int first = 0; first < width; first += TG_UNITS_PER_DRAW) {
        const tg_random_block draw = tg_dropout_draw(dropout, subject, first);
        for (int k = 0; k < TG_UNITS_PER_DRAW; k++) factors[first + k] = tg_dropout_factor(dropout, draw, k);
    }
}

void TG_KERNEL(norm)(const tg_op *op, const tg_team *team)
{
    const tg_norm_args a = op->norm;
    const int width = a.y.columns;
    const tg_dropout dropout = tg_dropout_of(op->dropout, op->purpose, tg_step_in(a.step));
    const float *gain = a.gain.data, *bias = a.bias.data;
    float *factors = team->scratch;
    for (int i = 0; i < width; i++) factors[i] = 1;
#pragma omp for schedule(static) nowait
    for (tg_row row = 0; row < a.y.rows; row++) {
        const float *x = tg_at(a.x, row);
        float *active = tg_at(a.active, row), *y = tg_at(a.y, row);
        if (dropout.threshold) draw_factors(dropout, tg_subject_at(a.subject, row), width, factors);
#pragma omp simd
        for (int i = 0; i < width; i++) active[i] = tg_relu(x[i] * factors[i]);
        const moments m = moments_of(active, width);
#pragma omp simd
        for (int i = 0; i < width; i++) y[i] = (active[i] - m.mean) * m.scale * gain[i] + bias[i];
    }
}

void TG_KERNEL(norm_grad)(const tg_op *op, const tg_team *team)
{
    const tg_norm_grad_args a = op->norm_grad;
    const int width = a.dx.columns;
    const float *gain = a.gain.data, kept = tg_dropout_scale(op->dropout);
    float *d_gain = team->scratch, *d_bias = d_gain + width;
    tg_row_clear(d_gain, 2 * (int64_t)width);
#pragma omp for schedule(static)
    for (tg_row row = 0; row < a.dx.rows; row++) {
        const float *active = tg_at(a.active, row), *dy = tg_at(a.dy, row);
        const moments m = moments_of(active, width);
        float *dx = tg_at(a.dx, row), sum = 0, along = 0;
#pragma omp simd reduction(+ : sum, along)
        for (int i = 0; i < width; i++) {
            const float unit = (active[i] - m.mean) * m.scale;
            d_gain[i] += dy[i] * unit;
            d_bias[i] += dy[i];
            sum += dy[i] * gain[i];
            along += dy[i] * gain[i] * unit;
        }
        sum /= (float)width;
        along /= (float)width;
#pragma omp simd
        for (int i = 0; i < width; i++) {
            const float d_active = m.scale * (dy[i] * gain[i] - sum - (active[i] - m.mean) * m.scale * along);
            dx[i] = active[i] > 0 ? d_active * kept : 0;
        }
    }
    tg_team_sum(team, 0, a.d_gain, true);
    tg_team_sum(team, width, a.d_bias, true);
}
