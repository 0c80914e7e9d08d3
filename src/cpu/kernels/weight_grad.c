/* d_weight += left^T right, in register tiles or by a serial BLAS. The team divides the rows that are summed
 * over, and the partial sums are added in order. Where that would leave each thread too few, it divides the
 * rows of the result as well. */
#include "cpu/kernels/tiles.h"

#include <cblas.h>

enum { LEAST_ROWS = 128, SLICE_MULTIPLE = TG_WIDE / 2 };

typedef struct {
    int64_t first, count;
} range;

static range share_of(range all, int64_t part, int64_t parts)
{
    const int64_t first = all.count * part / parts;
    return (range){all.first + first, all.count * (part + 1) / parts - first};
}

/* The first stretch of rows goes straight to the gradient. Each other is in the scratch of its number. */
static tg_tensor sum_of(const tg_op *op, const tg_team *team, int64_t stretch)
{
    const tg_tensor d_weight = op->weight_grad.d_weight;
    return stretch ? tg_tensor_of(tg_scratch_of(team, stretch), d_weight.rows, d_weight.columns) : d_weight;
}

/* The op's operands for some `rows` and for some of one head's `outputs`, with the result in `sum`. */
static tg_weight_grad_args part_of(const tg_op *op, tg_tensor sum, range rows, range outputs, int64_t head)
{
    tg_tensor left = tg_block_at(op->weight_grad.left, rows.first, rows.count, head, op->heads);
    sum = tg_block_at(sum, head * left.columns + outputs.first, outputs.count, 0, 1);
    left.data = tg_at(left, 0) + outputs.first;
    left.columns = sum.rows;
    return (tg_weight_grad_args){sum, left,
                                 tg_block_at(op->weight_grad.right, rows.first, rows.count, head, op->heads)};
}

/* This and the next: sum = (or +=) the terms of those rows, for those outputs of every head. */
static void by_blas(const tg_op *op, tg_tensor sum, bool accumulate, range rows, range outputs)
{
    for (int64_t head = 0; head < op->heads; head++) {
        const tg_weight_grad_args a = part_of(op, sum, rows, outputs, head);
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, a.d_weight.rows, a.d_weight.columns, a.left.rows,
                    1, a.left.data, a.left.stride, a.right.data, a.right.stride, accumulate ? 1 : 0,
                    a.d_weight.data, a.d_weight.stride);
    }
}

static void by_tiles(const tg_op *op, tg_tensor sum, bool accumulate, range rows, range outputs)
{
    const int64_t bands = tg_ceil_div(rows.count, TG_MOST_TERMS);
    for (int64_t number = 0; number < bands; number++) {
        const range band = share_of(rows, number, bands);
        for (int64_t head = 0; head < op->heads; head++) {
            const tg_tensor left =
                tg_rows_after(op->weight_grad.left, band.first, band.count, head, op->heads);
            const tg_tensor right =
                tg_rows_after(op->weight_grad.right, band.first, band.count, head, op->heads);
            TG_KERNEL(weight_grad_tiles)
            (part_of(op, sum, band, outputs, head), accumulate || number, left, right);
        }
    }
}

void TG_KERNEL(weight_grad)(const tg_op *op, const tg_team *team)
{
    const tg_tensor d_weight = op->weight_grad.d_weight;
    const int64_t rows = op->weight_grad.left.rows, outputs = d_weight.rows / op->heads;
    if (!rows) return;
    const int64_t slices = tg_ceil_div(team->parts, tg_max(1, rows / LEAST_ROWS)),
                  stretches = team->parts / slices;
    const int64_t slice = tg_round_up(tg_ceil_div(outputs, slices), SLICE_MULTIPLE);
    const bool tiled = tg_tiles_suit((int)tg_min(outputs, d_weight.columns), d_weight);
    TG_EACH_PART (part, team) {
        const int64_t stretch = part / slices, first_output = part % slices * slice;
        if (stretch < stretches && first_output < outputs)
            (tiled ? by_tiles : by_blas)(op, sum_of(op, team, stretch), !stretch,
                                         share_of((range){0, rows}, stretch, stretches),
                                         (range){first_output, tg_min(slice, outputs - first_output)});
    }
    if (stretches == 1) return;
#pragma omp barrier
#pragma omp for schedule(static) nowait
    for (int64_t row = 0; row < d_weight.rows; row++)
        for (int64_t other = 1; other < stretches; other++)
            tg_row_add(tg_at(d_weight, row), tg_at(sum_of(op, team, other), row), d_weight.columns);
}
