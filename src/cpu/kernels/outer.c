/* d_weight += left^T right, by a serial BLAS in each thread. The team divides the rows that are summed over,
 * and the partial sums are added in order. Where that would leave each thread too few, it divides the rows of
 * the result as well. */
#include "cpu/kernels/kernels.h"

#include <cblas.h>

enum { LEAST_ROWS = 128, SLICE_MULTIPLE = 4 };

typedef struct {
    int64_t first, count;
} range;

/* The first part goes straight to the gradient. Each other is in the scratch of the thread of its number. */
static tg_tensor sum_of(const tg_op *op, const tg_team *team, int64_t part)
{
    const tg_tensor d_weight = op->outer.d_weight;
    float *scratch = team->scratch + (part - team->thread) * team->scratch_floats;
    return part ? tg_tensor_of(scratch, d_weight.rows, d_weight.columns) : d_weight;
}

/* For some of each head's `outputs`: sum = (or +=) the terms of some `rows`. */
static void add_terms(const tg_op *op, tg_tensor sum, bool accumulate, range rows, range outputs)
{
    for (int64_t head = 0; head < op->heads; head++) {
        const tg_tensor left = tg_block_at(op->outer.left, rows.first, rows.count, head, op->heads);
        const tg_tensor right = tg_block_at(op->outer.right, rows.first, rows.count, head, op->heads);
        cblas_sgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)outputs.count, right.columns, left.rows, 1,
                    tg_at(left, 0) + outputs.first, left.stride, right.data, right.stride, accumulate ? 1 : 0,
                    tg_at(sum, head * left.columns + outputs.first), sum.stride);
    }
}

void TG_KERNEL(outer)(const tg_op *op, const tg_team *team)
{
    const tg_tensor d_weight = op->outer.d_weight;
    const int64_t rows = op->outer.left.rows, outputs = d_weight.rows / op->heads;
    if (!rows) return;
    const int64_t slices = tg_ceil_div(team->threads, tg_max(1, rows / LEAST_ROWS)),
                  parts = team->threads / slices;
    const int64_t part = team->thread / slices, first_row = rows * part / parts;
    const int64_t slice = tg_round_up(tg_ceil_div(outputs, slices), SLICE_MULTIPLE);
    const int64_t first_output = team->thread % slices * slice;
    if (part < parts && first_output < outputs)
        add_terms(op, sum_of(op, team, part), !part,
                  (range){first_row, rows * (part + 1) / parts - first_row},
                  (range){first_output, tg_min(slice, outputs - first_output)});
    if (parts == 1) return;
#pragma omp barrier
#pragma omp for schedule(static) nowait
    for (int64_t row = 0; row < d_weight.rows; row++)
        for (int64_t other = 1; other < parts; other++)
            tg_row_add(tg_at(d_weight, row), tg_at(sum_of(op, team, other), row), d_weight.columns);
}
