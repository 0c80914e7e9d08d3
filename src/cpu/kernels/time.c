/* The time encoding. */
#include "cpu/kernels/kernels.h"

typedef struct {
    double *rate, *start; /* per column, in turns */
} phases;

/* Takes 4 * columns floats of the room. */
static phases phases_of(tg_tensor weight, tg_tensor bias, void *room)
{
    double *scratch = room;
    const phases p = {scratch, scratch + weight.columns};
    for (int i = 0; i < weight.columns; i++) {
        p.rate[i] = tg_at(weight, 0)[i] * TG_TURNS_PER_RADIAN;
        p.start[i] = tg_at(bias, 0)[i] * TG_TURNS_PER_RADIAN;
    }
    return p;
}

void TG_KERNEL(idle)(const tg_op *op, const tg_team *team)
{
    TG_EACH_ROW (row, op->idle.gap.rows, team)
        tg_idle_row(&op->idle, row, op->repeats, op->kind == TG_OP_IDLE_SHARE);
}

void TG_KERNEL(encode)(const tg_op *op, const tg_team *team)
{
    const tg_encode_args a = op->encode;
    const phases p = phases_of(a.weight, a.bias, tg_scratch_of(team, team->thread));
    TG_EACH_ROW (row, a.y.rows, team) {
        const double gap = tg_gap_at(a.gap, row);
        float *y = tg_at(a.y, row);
#pragma omp simd
        for (int i = 0; i < a.y.columns; i++) y[i] = tg_cos_turns(p.rate[i] * gap + p.start[i]);
    }
}

static void encode_grad_part(const tg_op *op, const tg_team *team, int part)
{
    const tg_encode_grad_args a = op->encode_grad;
    const int64_t width = a.dy.columns;
    const phases p = phases_of(a.weight, a.bias, tg_scratch_of(team, part));
    float *d_weight = tg_scratch_of(team, part) + 4 * width, *d_bias = d_weight + width;
    tg_row_clear(d_weight, 2 * width);
    TG_EACH_ROW_OF (row, a.dy.rows, part, team) {
        const double gap = tg_gap_at(a.gap, (tg_row)row);
        const float *dy = tg_at(a.dy, row);
#pragma omp simd
        for (int64_t i = 0; i < width; i++) {
            const float d_phase = dy[i] * tg_cos_slope_turns(p.rate[i] * gap + p.start[i]);
            d_weight[i] += d_phase * (float)gap;
            d_bias[i] += d_phase;
        }
    }
}

void TG_KERNEL(encode_grad)(const tg_op *op, const tg_team *team)
{
    const tg_encode_grad_args *a = &op->encode_grad;
    TG_EACH_PART (part, team) encode_grad_part(op, team, part);
#pragma omp barrier
    tg_team_sum(team, 4 * (int64_t)a->dy.columns, a->d_weight, true);
    tg_team_sum(team, 5 * (int64_t)a->dy.columns, a->d_bias, true);
}
