/* Attention over a target's edges, reading each part of an edge's input where it lies.
 *
 * Forward and backward are the same two passes with something else between them: a dot product of every edge
 * with a vector of the target, then a weighted sum of the edges. */
#include "cpu/kernels/kernels.h"
#include "cpu/kernels/lanes.h"

/* Edges go five at a time, which shares the loads of the target's vector and divides the usual fan-outs. */
enum { GROUP = 5 };

typedef struct {
    const tg_part *parts;
    tg_row first, end; /* the target's edges */
    int heads, span;   /* the target's vector has `heads` blocks of `span` */
} edges;

/* A group's rows of one part. Past the end it repeats the last edge. */
static inline void group_rows(const edges *e, int part, tg_row first, const float *rows[GROUP])
{
    for (int k = 0; k < GROUP; k++)
        rows[k] = tg_part_at(e->parts[part], (tg_row)tg_min(first + k, e->end - 1));
}

/* Written with vector types because GCC keeps the sums of a `simd reduction` over several rows in memory,
 * which made this a quarter of a whole step. */
static inline void add_dots(const float *const x[GROUP], const float *vector, int width, tg_lanes sums[GROUP])
{
    int i = 0;
    for (; i + TG_LANES <= width; i += TG_LANES) {
        const tg_lanes v = tg_lanes_at(vector + i);
        for (int k = 0; k < GROUP; k++) sums[k] += v * tg_lanes_at(x[k] + i);
    }
    if (i && i < width) { /* the last lanes of the row, without those that were counted */
        const tg_lanes v = tg_lanes_last(tg_lanes_at(vector + width - TG_LANES), width - i);
        for (int k = 0; k < GROUP; k++) sums[k] += v * tg_lanes_at(x[k] + width - TG_LANES);
        return;
    }
    for (; i < width; i++)
        for (int k = 0; k < GROUP; k++) sums[k] += (tg_lanes){vector[i] * x[k][i]};
}

static inline void add_weighted(const float *const x[GROUP], const float w[GROUP], int width,
                                float *restrict sum)
{
#pragma omp simd
    for (int i = 0; i < width; i++)
        sum[i] += w[0] * x[0][i] + w[1] * x[1][i] + w[2] * x[2][i] + w[3] * x[3][i] + w[4] * x[4][i];
}

/* dots[j][head] = vector[head] . x_j */
static void dot_edges(const edges *e, const float *vector, tg_tensor dots)
{
    for (tg_row first = e->first; first < e->end; first += GROUP)
        for (int64_t head = 0; head < e->heads; head++) {
            const float *block = vector + head * e->span, *rows[GROUP];
            tg_lanes sums[GROUP] = {{0}};
            for (int p = 0; p < TG_PARTS; block += e->parts[p++].table.columns) {
                if (!e->parts[p].table.columns) continue;
                group_rows(e, p, first, rows);
                add_dots(rows, block, e->parts[p].table.columns, sums);
            }
            for (int k = 0; k < GROUP; k++)
                if (first + k < e->end) tg_at(dots, first + k)[head] = tg_lanes_sum(sums[k]) + *block;
        }
}

/* sum[head] = the sum of weights[j][head] x_j */
static void sum_edges(const edges *e, tg_tensor weights, float *sum)
{
    tg_row_clear(sum, (int64_t)e->heads * e->span);
    for (tg_row first = e->first; first < e->end; first += GROUP)
        for (int64_t head = 0; head < e->heads; head++) {
            float *block = sum + head * e->span, w[GROUP];
            const float *rows[GROUP];
            for (int k = 0; k < GROUP; k++) w[k] = first + k < e->end ? tg_at(weights, first + k)[head] : 0;
            for (int p = 0; p < TG_PARTS; block += e->parts[p++].table.columns) {
                if (!e->parts[p].table.columns) continue;
                group_rows(e, p, first, rows);
                add_weighted(rows, w, e->parts[p].table.columns, block);
            }
            *block += w[0] + w[1] + w[2] + w[3] + w[4];
        }
}

/* From scores in the first block of `saved` to the softmax in the second and the slope in the third. */
static void softmax(const edges *e, tg_tensor saved, int head)
{
    const int share = e->heads + head, slope = 2 * e->heads + head;
    float peak = -INFINITY, total = 0;
    for (tg_row j = e->first; j < e->end; j++) {
        float *row = tg_at(saved, j);
        row[slope] = row[head] > 0 ? 1 : TG_LEAKY_SLOPE;
        row[head] *= row[slope];
        peak = row[head] > peak ? row[head] : peak;
    }
    for (tg_row j = e->first; j < e->end; j++)
        total += tg_at(saved, j)[share] = expf(tg_at(saved, j)[head] - peak);
    for (tg_row j = e->first; j < e->end; j++) tg_at(saved, j)[share] /= total;
}

static void drop_out(const edges *e, tg_tensor saved, tg_dropout dropout, uint64_t subject)
{
    tg_random_block draw = {{0}};
    int unit = 0;
    for (tg_row j = e->first; j < e->end; j++)
        for (int head = 0; head < e->heads; head++, unit++) {
            if (dropout.threshold && unit % TG_UNITS_PER_DRAW == 0)
                draw = tg_dropout_draw(dropout, subject, unit);
            tg_at(saved, j)[head] = tg_at(saved, j)[e->heads + head] * tg_dropout_factor(dropout, draw, unit);
        }
}

void TG_KERNEL(attend)(const tg_op *op, const tg_team *team)
{
    (void)team;
    const tg_attend_args *a = &op->attend;
    const tg_dropout dropout = tg_dropout_of(op->dropout, op->purpose, tg_step_in(a->step));
#pragma omp for schedule(dynamic, TG_DYNAMIC_ROWS) nowait
    for (tg_row target = 0; target < a->mix.rows; target++) {
        const edges e = {a->part, tg_index_at(a->starts, target), tg_index_at(a->starts, target + 1),
                         op->heads, a->mix.columns / op->heads};
        dot_edges(&e, tg_at(a->query, target), a->saved);
        for (int head = 0; head < e.heads; head++) softmax(&e, a->saved, head);
        drop_out(&e, a->saved, dropout, tg_subject_at(a->subject, target));
        sum_edges(&e, a->saved, tg_at(a->mix, target));
    }
}

/* From the gradient of the weights to that of the scores, in place. */
static void softmax_gradient(const edges *e, tg_tensor saved, tg_tensor d_score, int head)
{
    float total = 0;
    for (tg_row j = e->first; j < e->end; j++) total += tg_at(d_score, j)[head] *= tg_at(saved, j)[head];
    for (tg_row j = e->first; j < e->end; j++) {
        const float *row = tg_at(saved, j);
        float *d = tg_at(d_score, j) + head;
        *d = row[2 * e->heads + head] * (*d - row[e->heads + head] * total);
    }
}

void TG_KERNEL(attend_grad)(const tg_op *op, const tg_team *team)
{
    (void)team;
    const tg_attend_grad_args *a = &op->attend_grad;
#pragma omp for schedule(dynamic, TG_DYNAMIC_ROWS) nowait
    for (tg_row target = 0; target < a->d_mix.rows; target++) {
        const edges e = {a->part, tg_index_at(a->starts, target), tg_index_at(a->starts, target + 1),
                         op->heads, a->d_mix.columns / op->heads};
        dot_edges(&e, tg_at(a->d_mix, target), a->d_score);
        for (int head = 0; head < e.heads; head++) softmax_gradient(&e, a->saved, a->d_score, head);
        sum_edges(&e, a->d_score, tg_at(a->d_query, target));
    }
}

static void spread_edge(const tg_op *op, tg_row edge, float *restrict dx)
{
    const tg_spread_args *a = &op->spread;
    const tg_row target = tg_index_at(a->target, edge);
    for (int64_t head = 0; target != TG_NO_ROW && head < op->heads; head++) {
        const float weight = tg_at(a->saved, edge)[head], d_score = tg_at(a->d_score, edge)[head];
        const float *d_mix = tg_at(a->d_mix, target) + head * (a->d_mix.stride / op->heads);
        const float *query = tg_at(a->query, target) + head * (a->query.stride / op->heads);
#pragma omp simd
        for (int i = 0; i < a->dx.columns; i++) dx[i] += weight * d_mix[i] + d_score * query[i];
    }
}

void TG_KERNEL(spread)(const tg_op *op, const tg_team *team)
{
    (void)team;
    const tg_spread_args *a = &op->spread;
#pragma omp for schedule(dynamic, 4 * TG_DYNAMIC_ROWS) nowait
    for (tg_row row = 0; row < a->dx.rows; row++) {
        float *dx = tg_at(a->dx, row);
        if (!op->accumulate) tg_row_clear(dx, a->dx.columns);
        if (!a->starts.data) {
            spread_edge(op, row, dx);
            continue;
        }
        for (tg_row m = tg_index_at(a->starts, row); m < tg_index_at(a->starts, row + 1); m++)
            spread_edge(op, tg_index_at(a->members, m), dx);
    }
}
