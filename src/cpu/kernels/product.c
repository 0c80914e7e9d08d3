/* y = x weight^T. The team divides the rows: these matrices are tall and thin, which a BLAS's own threads
 * divide poorly. */
#include "cpu/kernels/tiles.h"

#include <cblas.h>

enum {
    BLAS_ROWS = 480,   /* at most: a block of the result is still in cache when BLAS adds to the bias */
    BLAS_MULTIPLE = 24 /* whole blocks for the usual micro-kernels */
};

/* The op's operands for one head, and for some rows. */
static tg_product_args part_of(const tg_op *op, int head, int64_t first, int64_t rows)
{
    tg_product_args a = op->product;
    rows = tg_min(rows, a.y.rows - first);
    a.y = tg_block_at(a.y, first, rows, head, op->heads);
    a.x = tg_block_at(a.x, first, rows, head, op->heads);
    if (a.bias.data) a.bias = tg_block_at(a.bias, 0, 1, head, op->heads);
    a.weight.rows /= op->heads;
    a.weight.data = tg_at(a.weight, (int64_t)head * a.weight.rows);
    return a;
}

static void by_blas(const tg_op *op, const tg_team *team)
{
    const int64_t rows = op->product.y.rows;
    const int64_t blocks = tg_round_up(tg_ceil_div(rows, BLAS_ROWS), team->parts);
    const int64_t block = tg_round_up(tg_ceil_div(rows, blocks), BLAS_MULTIPLE);
#pragma omp for schedule(dynamic) nowait
    for (int64_t first = 0; first < rows; first += block)
        for (int head = 0; head < op->heads; head++) {
            const tg_product_args a = part_of(op, head, first, block);
            for (tg_row row = 0; a.bias.data && row < a.y.rows; row++)
                tg_row_copy(tg_at(a.y, row), a.bias.data, a.y.columns);
            cblas_sgemm(CblasRowMajor, CblasNoTrans, op->transposed ? CblasNoTrans : CblasTrans, a.y.rows,
                        a.y.columns, a.x.columns, 1, a.x.data, a.x.stride, a.weight.data, a.weight.stride,
                        op->accumulate || a.bias.data ? 1 : 0, a.y.data, a.y.stride);
        }
}

static tg_packed packed_weights(const tg_op *op, const tg_team *team, int64_t head)
{
    const int outputs = op->product.y.columns / op->heads, inputs = op->product.x.columns / op->heads;
    return (tg_packed){team->shared + head * inputs * tg_round_up(outputs, TG_LINE_FLOATS), outputs, inputs};
}

static void by_tiles(const tg_op *op, const tg_team *team)
{
    const int panels = TG_KERNEL(panel_count)(op->product.y.columns / op->heads);
#pragma omp for schedule(static)
    for (int i = 0; i < op->heads * panels; i++) {
        const int head = i / panels;
        const tg_tensor weight = part_of(op, head, 0, 1).weight;
        TG_KERNEL(pack_panel)(packed_weights(op, team, head), i % panels, weight, op->transposed);
    }

    for (tg_turn turn = {.rows = op->product.y.rows}; tg_take_turn(&turn, team);)
        for (int head = 0; head < op->heads; head++) {
            tg_product_args a = part_of(op, head, turn.first, turn.end - turn.first);
            a.bias.stride = 0;
            const tg_tensor next = tg_rows_after(op->product.x, turn.first, a.y.rows, head, op->heads);
            TG_KERNEL(tiles)(a.y, a.x, packed_weights(op, team, head), op->accumulate ? a.y : a.bias, next);
        }
}

void TG_KERNEL(product)(const tg_op *op, const tg_team *team)
{
    if (!op->product.y.rows) return;
    (tg_tiles_suit(op->product.y.columns / op->heads, op->product.weight) ? by_tiles : by_blas)(op, team);
}
