/* The light pieces, but for sums down columns. Each function does one warp's share, or one thread's. */
#pragma once

#include "cuda/kernels/kernels.cuh"

/* ---- Rows ---- */

/* A warp clears this many columns of a row, since all the gradients are one row. */
enum { TG_ZERO_STRETCH = 1024 };

__device__ inline void tg_zero_stretch(const tg_tensor &y, int64_t stretch)
{
    const int64_t across = tg_ceil_div(y.columns, TG_ZERO_STRETCH);
    const int64_t row = stretch / across, first = stretch % across * TG_ZERO_STRETCH;
    const int count = static_cast<int>(tg_min(TG_ZERO_STRETCH, y.columns - first));
    for (int i = tg_lane(); i < count; i += TG_WARP) tg_at(y, row)[first + i] = 0;
}

__device__ inline void tg_gather_row(const tg_rows_args &a, bool accumulate, int64_t row)
{
    const int64_t from = a.index.data ? tg_index_at(a.index, row) : row;
    float *y = tg_at(a.y, row);
    if (from == TG_NO_ROW) {
        for (int i = tg_lane(); !accumulate && i < a.y.columns; i += TG_WARP) y[i] = 0;
    } else if (accumulate) {
        for (int i = tg_lane(); i < a.y.columns; i += TG_WARP) y[i] += tg_at(a.x, from)[i];
    } else {
        tg_copy_row(y, tg_at(a.x, from), a.y.columns);
    }
}

/* ---- Products with a single row ---- */

__device__ inline void tg_product_column(const tg_op &op, int64_t column)
{
    const tg_product_args &a = op.product;
    const float *weight = op.transposed ? tg_at(a.weight, 0) + column : tg_at(a.weight, column);
    const int64_t step = op.transposed ? a.weight.stride : 1;
    float sum = 0;
    for (int i = tg_lane(); i < a.x.columns; i += TG_WARP) sum += tg_at(a.x, 0)[i] * weight[i * step];
    sum = tg_warp_sum(sum);
    if (tg_lane()) return;
    float &y = tg_at(a.y, 0)[column];
    y = sum + (op.accumulate ? y : a.bias.data ? tg_at(a.bias, 0)[column] : 0);
}

__device__ inline void tg_weight_grad_row(const tg_weight_grad_args &a, int64_t row)
{
    for (int i = tg_lane(); i < a.d_weight.columns; i += TG_WARP)
        tg_at(a.d_weight, row)[i] += tg_at(a.left, 0)[row] * tg_at(a.right, 0)[i];
}

/* ---- The time encoding ---- */

__device__ inline double tg_turns_of(const tg_tensor &weight, const tg_tensor &bias, int column, double gap)
{
    return tg_at(weight, 0)[column] * TG_TURNS_PER_RADIAN * gap +
           tg_at(bias, 0)[column] * TG_TURNS_PER_RADIAN;
}

__device__ inline void tg_encode_row(const tg_encode_args &a, tg_row row)
{
    const double gap = tg_gap_at(a.gap, row);
    for (int i = tg_lane(); i < a.y.columns; i += TG_WARP)
        tg_at(a.y, row)[i] = tg_cos_turns(tg_turns_of(a.weight, a.bias, i, gap));
}

/* ---- Sums over an inverse index: a thread for each item, since a hub's row has many members ---- */

__device__ inline void tg_segment_sum_item(const tg_segment_sum_args &a, bool accumulate, int64_t item)
{
    const int64_t row = item / a.y.columns, column = item % a.y.columns;
    const tg_row end = tg_index_at(a.starts, row + 1);
    float sum = accumulate ? tg_at(a.y, row)[column] : 0;
#pragma unroll 4
    for (tg_row m = tg_index_at(a.starts, row); m < end; m++)
        sum += tg_at(a.x, tg_index_at(a.members, m))[column];
    tg_at(a.y, row)[column] = sum;
}

__device__ inline float tg_attend_input_grad_term(const tg_attend_input_grad_args &a, int heads, tg_row edge,
                                                  int column)
{
    const tg_row target = tg_index_at(a.target, edge);
    float sum = 0;
    for (int head = 0; target != TG_NO_ROW && head < heads; head++)
        sum +=
            tg_at(a.saved, edge)[head] * tg_at(a.d_mix, target)[head * (a.d_mix.stride / heads) + column] +
            tg_at(a.d_score, edge)[head] * tg_at(a.query, target)[head * (a.query.stride / heads) + column];
    return sum;
}

__device__ inline void tg_attend_input_grad_item(const tg_attend_input_grad_args &a, int heads,
                                                 bool accumulate, int64_t item)
{
    const int64_t row = item / a.dx.columns;
    const int column = static_cast<int>(item % a.dx.columns);
    float sum = accumulate ? tg_at(a.dx, row)[column] : 0;
    if (a.starts.data) {
        const tg_row end = tg_index_at(a.starts, row + 1);
        for (tg_row m = tg_index_at(a.starts, row); m < end; m++)
            sum += tg_attend_input_grad_term(a, heads, tg_index_at(a.members, m), column);
    } else {
        sum += tg_attend_input_grad_term(a, heads, static_cast<tg_row>(row), column);
    }
    tg_at(a.dx, row)[column] = sum;
}
