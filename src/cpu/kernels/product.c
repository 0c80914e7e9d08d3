/* Matrix products. The team divides the rows, and each thread calls a serial BLAS: these matrices are tall
 * and thin, which a BLAS's own threads divide poorly, and the order of every sum stays in our hands. */
#include "cpu/kernels/kernels.h"

#include <cblas.h>

enum {
    TILE_ROWS = 480,      /* at most: a tile of the result is still in cache when BLAS adds to the bias */
    TILE_MULTIPLE = 24,   /* whole blocks for the usual micro-kernels */
    LEAST_OUTER_ROWS = 96 /* fewer aren't worth a partial sum of their own */
};

static void product_tile(const tg_op *op, tg_row first, tg_row rows)
{
    const tg_product_args *a = &op->product;
    const int outputs = a->y.columns / op->heads, inputs = a->x.columns / op->heads;
    for (tg_row row = first; a->bias.data && row < first + rows; row++)
        tg_row_copy(tg_at(a->y, row), a->bias.data, a->y.columns);
    const float keep = op->accumulate || a->bias.data ? 1 : 0;
    for (int64_t head = 0; head < op->heads; head++)
        cblas_sgemm(CblasRowMajor, CblasNoTrans, op->transposed ? CblasNoTrans : CblasTrans, rows, outputs,
                    inputs, 1, tg_at(a->x, first) + head * inputs, a->x.stride,
                    tg_at(a->weight, head * (a->weight.rows / op->heads)), a->weight.stride, keep,
                    tg_at(a->y, first) + head * outputs, a->y.stride);
}

void TG_KERNEL(product)(const tg_op *op, const tg_team *team)
{
    const int64_t rows = op->product.y.rows;
    if (!rows) return;
    const int64_t tiles = tg_round_up(tg_ceil_div(rows, TILE_ROWS), team->threads);
    const int64_t tile = tg_round_up(tg_ceil_div(rows, tiles), TILE_MULTIPLE);
#pragma omp for schedule(dynamic) nowait
    for (int64_t first = 0; first < rows; first += tile)
        product_tile(op, (tg_row)first, (tg_row)tg_min(tile, rows - first));
}

static void outer_part(const tg_op *op, tg_row first, tg_row rows, tg_tensor sum, float keep)
{
    const tg_outer_args *a = &op->outer;
    const int outputs = sum.rows / op->heads;
    for (int64_t head = 0; head < op->heads; head++)
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, outputs, sum.columns, rows, 1,
                    tg_at(a->left, first) + head * outputs, a->left.stride,
                    tg_at(a->right, first) + head * sum.columns, a->right.stride, keep,
                    tg_at(sum, head * outputs), sum.stride);
}

/* The first thread adds its rows' part straight to the gradient; the others' follow in order. */
void TG_KERNEL(outer)(const tg_op *op, const tg_team *team)
{
    const tg_tensor d_weight = op->outer.d_weight;
    const int64_t rows = op->outer.left.rows;
    const int64_t share = tg_max(LEAST_OUTER_ROWS, tg_ceil_div(rows, team->threads));
    const int64_t parts = tg_ceil_div(rows, share), first = team->thread * share;
    if (first < rows) {
        const tg_tensor sum =
            team->thread ? tg_tensor_of(team->scratch, d_weight.rows, d_weight.columns) : d_weight;
        outer_part(op, (tg_row)first, (tg_row)tg_min(share, rows - first), sum, team->thread ? 0 : 1);
    }
    if (parts <= 1) return;
#pragma omp barrier
    const float *scratch = team->scratch - team->thread * team->scratch_floats;
#pragma omp for schedule(static) nowait
    for (int64_t row = 0; row < d_weight.rows; row++)
        for (int64_t part = 1; part < parts; part++)
            tg_row_add(tg_at(d_weight, row), scratch + part * team->scratch_floats + row * d_weight.columns,
                       d_weight.columns);
}
