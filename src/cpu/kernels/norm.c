/* Dropout, ReLU and normalisation in one pass. */
#include "cpu/kernels/kernels.h"
#include "cpu/kernels/lanes.h"

typedef struct {
    float mean, scale;
} moments;

/* The sum of the items' distances from `centre`, or of their squares. */
TG_INLINE float sum_around(const float *x, int width, float centre, bool squared)
{
    tg_lanes sums = {0};
    int i = 0;
    for (; i + TG_LANES <= width; i += TG_LANES) {
        const tg_lanes off = tg_lanes_at(x + i) - centre;
        sums += squared ? off * off : off;
    }
    float sum = tg_lanes_sum(sums);
    for (; i < width; i++) sum += (x[i] - centre) * (squared ? x[i] - centre : 1);
    return sum;
}

static moments moments_of(const float *x, int width, bool centred)
{
    const float mean = centred ? sum_around(x, width, 0, false) / (float)width : 0;
    return (moments){mean, 1 / sqrtf(sum_around(x, width, mean, true) / (float)width + TG_NORM_EPSILON)};
}

void TG_KERNEL(norm)(const tg_op *op, const tg_team *team)
{
    const tg_norm_args a = op->norm;
    const int width = a.y.columns;
    const tg_dropout dropout = tg_dropout_of(op->dropout, op->purpose, tg_step_in(a.step));
    const float *gain = a.gain.data;
    float *factors = tg_scratch_of(team, team->thread), *bias = factors + width + TG_UNITS_PER_DRAW;
    for (int i = 0; i < width; i++) factors[i] = 1, bias[i] = a.bias.data ? tg_at(a.bias, 0)[i] : 0;
    TG_EACH_ROW (row, a.y.rows, team) {
        const float *x = tg_at(a.x, row);
        if (op->variant == TG_NORM_AFTER_RELU) {
            float *active = tg_at(a.active, row);
            if (dropout.threshold) tg_draw_factors(dropout, tg_subject_at(a.subject, row), width, factors);
#pragma omp simd
            for (int i = 0; i < width; i++) active[i] = tg_relu(x[i] * factors[i]);
            x = active;
        }
        const moments m = moments_of(x, width, a.bias.data);
        float *y = tg_at(a.y, row);
#pragma omp simd
        for (int i = 0; i < width; i++) y[i] = (x[i] - m.mean) * m.scale * gain[i] + bias[i];
    }
}

static void norm_grad_part(const tg_op *op, const tg_team *team, int part)
{
    const tg_norm_grad_args a = op->norm_grad;
    const int width = a.dx.columns;
    const float *gain = a.gain.data, kept = tg_dropout_scale(op->dropout);
    const float floor = op->variant == TG_NORM_ALONE ? -INFINITY : 0; /* what passed the ReLU is above it */
    float *d_gain = tg_scratch_of(team, part), *d_bias = d_gain + width;
    tg_row_clear(d_gain, 2 * (int64_t)width);
    TG_EACH_ROW_OF (row, a.dx.rows, part, team) {
        const float *active = tg_at(a.active, row), *dy = tg_at(a.dy, row);
        const moments m = moments_of(active, width, a.d_bias.data);
        float *dx = tg_at(a.dx, row), sum = 0, along = 0;
#pragma omp simd reduction(+ : sum, along)
        for (int i = 0; i < width; i++) {
            const float unit = (active[i] - m.mean) * m.scale;
            d_gain[i] += dy[i] * unit;
            d_bias[i] += dy[i];
            sum += dy[i] * gain[i];
            along += dy[i] * gain[i] * unit;
        }
        sum = a.d_bias.data ? sum / (float)width : 0;
        along /= (float)width;
#pragma omp simd
        for (int i = 0; i < width; i++) {
            const float d_active = m.scale * (dy[i] * gain[i] - sum - (active[i] - m.mean) * m.scale * along);
            dx[i] = active[i] > floor ? d_active * kept : 0;
        }
    }
}

void TG_KERNEL(norm_grad)(const tg_op *op, const tg_team *team)
{
    const tg_norm_grad_args *a = &op->norm_grad;
    TG_EACH_PART (part, team) norm_grad_part(op, team, part);
#pragma omp barrier
    tg_team_sum(team, 0, a->d_gain, true);
    if (a->d_bias.data) tg_team_sum(team, a->dx.columns, a->d_bias, true);
}
