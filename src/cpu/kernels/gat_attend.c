/* Attention whose score is a term of the target plus one of the neighbour. */
#include "cpu/kernels/kernels.h"
#include "cpu/kernels/lanes.h"

/* y[head] += weights[head] x[head], for blocks of `width`. */
static inline void add_by_heads(float *restrict y, const float *x, const float *weights, int heads, int width)
{
    for (int64_t head = 0; head < heads; head++) {
#pragma omp simd
        for (int i = 0; i < width; i++) y[head * width + i] += weights[head] * x[head * width + i];
    }
}

static inline float dot(const float *x, const float *y, int width)
{
    tg_lanes sums = {0};
    int i = 0;
    for (; i + TG_LANES <= width; i += TG_LANES) sums += tg_lanes_at(x + i) * tg_lanes_at(y + i);
    float sum = tg_lanes_sum(sums);
    for (; i < width; i++) sum += x[i] * y[i];
    return sum;
}

/* All heads at once. The first `heads` floats of `scratch` hold their peaks, and the next their sums. */
static void softmax(const tg_gat_attend_args *a, tg_row target, int heads, float *scratch)
{
    const tg_row first = tg_index_at(a->starts, target), end = tg_index_at(a->starts, target + 1);
    const float *own = tg_at(a->own, target);
    float *peak = scratch, *total = scratch + heads;
    for (int h = 0; h < heads; h++) peak[h] = -INFINITY, total[h] = 0;
    for (tg_row j = first; j < end; j++) {
        const float *other = tg_at(a->other, tg_index_at(a->index, j));
        float *saved = tg_at(a->saved, j);
#pragma omp simd
        for (int h = 0; h < heads; h++) {
            saved[heads + h] = own[h] + other[h] > 0 ? 1 : TG_LEAKY_SLOPE;
            saved[h] = (own[h] + other[h]) * saved[heads + h];
            peak[h] = saved[h] > peak[h] ? saved[h] : peak[h];
        }
    }
    for (tg_row j = first; j < end; j++) {
        float *saved = tg_at(a->saved, j);
#pragma omp simd
        for (int h = 0; h < heads; h++) total[h] += saved[h] = tg_exp(saved[h] - peak[h]);
    }
    for (tg_row j = first; j < end; j++)
        for (int h = 0; h < heads; h++) tg_at(a->saved, j)[h] /= total[h];
}

void TG_KERNEL(gat_attend)(const tg_op *op, const tg_team *team)
{
    const tg_gat_attend_args *a = &op->gat_attend;
    TG_EACH_ROW (target, a->y.rows, team) {
        float *y = tg_at(a->y, target);
        softmax(a, target, op->heads, tg_scratch_of(team, team->thread));
        if (a->bias.data)
            tg_row_copy(y, a->bias.data, a->y.columns);
        else
            tg_row_clear(y, a->y.columns);
        for (tg_row j = tg_index_at(a->starts, target); j < tg_index_at(a->starts, target + 1); j++)
            add_by_heads(y, tg_at(a->table, tg_index_at(a->index, j)), tg_at(a->saved, j), op->heads,
                         a->y.columns / op->heads);
    }
}

static void head_gradient(const tg_gat_attend_grad_args *a, tg_row target, int heads, int head)
{
    const tg_row first = tg_index_at(a->starts, target), end = tg_index_at(a->starts, target + 1);
    const int width = a->dy.columns / heads, block = head * width;
    float total = 0, d_own = 0;
    for (tg_row j = first; j < end; j++) {
        const float along =
            dot(tg_at(a->dy, target) + block, tg_at(a->table, tg_index_at(a->index, j)) + block, width);
        total += tg_at(a->d_score, j)[head] = along * tg_at(a->saved, j)[head];
    }
    for (tg_row j = first; j < end; j++) {
        const float *saved = tg_at(a->saved, j);
        float *d = tg_at(a->d_score, j) + head;
        d_own += *d = saved[heads + head] * (*d - saved[head] * total);
    }
    tg_at(a->d_own, target)[head] = d_own;
}

void TG_KERNEL(gat_attend_grad)(const tg_op *op, const tg_team *team)
{
    TG_EACH_ROW (target, op->gat_attend_grad.dy.rows, team)
        for (int head = 0; head < op->heads; head++)
            head_gradient(&op->gat_attend_grad, target, op->heads, head);
}

void TG_KERNEL(gat_input_grad)(const tg_op *op, const tg_team *team)
{
    const tg_gat_input_grad_args *a = &op->gat_input_grad;
    TG_EACH_ROW (row, a->dx.rows, team) {
        float *dx = tg_at(a->dx, row);
        if (!op->accumulate) tg_row_clear(dx, a->dx.columns);
        for (tg_row m = tg_index_at(a->starts, row); m < tg_index_at(a->starts, row + 1); m++) {
            const tg_row edge = tg_index_at(a->members, m);
            add_by_heads(dx, tg_at(a->dy, tg_index_at(a->target, edge)), tg_at(a->saved, edge), op->heads,
                         a->dx.columns / op->heads);
        }
    }
}
