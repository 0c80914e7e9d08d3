/* Sums down the columns of something that is computed on the fly, in a fixed order and without atomics.
 *
 * A `Terms` is a struct whose operator()(row, column) gives two terms, for two sums at once. A block takes a
 * few columns of one chunk of rows. */
#pragma once

#include "cuda/kernels/light.cuh"

enum { TG_SUM_COLUMNS = 8, TG_SUM_LANES = TG_BLOCK / TG_SUM_COLUMNS };

struct tg_two {
    float first, second;
};

/* Row c of each result gets chunk c's sums, in as many columns as that result has. */
struct tg_sums {
    const tg_tensor &first, &second;
    tg_row rows;
    bool accumulate;
};

inline int64_t tg_sum_blocks(const tg_tensor &first)
{
    return first.rows * tg_ceil_div(first.columns, TG_SUM_COLUMNS);
}

template <class Terms>
__device__ inline void tg_sum_columns(Terms terms, tg_sums to, int block, tg_two (&partial)[TG_BLOCK])
{
    const int thread = static_cast<int>(threadIdx.y) * TG_WARP + tg_lane(), lane = thread / TG_SUM_COLUMNS;
    const int chunk = block % to.first.rows;
    const int column = block / to.first.rows * TG_SUM_COLUMNS + thread % TG_SUM_COLUMNS;
    const int64_t chunk_rows = tg_ceil_div(to.rows, to.first.rows);
    const tg_row end = static_cast<tg_row>(tg_min(to.rows, (chunk + 1) * chunk_rows));
    tg_two sum = {0, 0};
    if (column < to.first.columns) {
#pragma unroll 8
        for (tg_row row = static_cast<tg_row>(chunk * chunk_rows) + lane; row < end; row += TG_SUM_LANES) {
            const tg_two term = terms(row, column);
            sum.first += term.first;
            sum.second += term.second;
        }
    }
    partial[thread] = sum;
    __syncthreads();
    if (lane || column >= to.first.columns) return;
    for (int other = thread + TG_SUM_COLUMNS; other < TG_BLOCK; other += TG_SUM_COLUMNS) {
        sum.first += partial[other].first;
        sum.second += partial[other].second;
    }
    float *first = tg_at(to.first, chunk), *second = tg_at(to.second, chunk);
    first[column] = to.accumulate ? first[column] + sum.first : sum.first;
    if (column < to.second.columns) second[column] = to.accumulate ? second[column] + sum.second : sum.second;
}

struct tg_stored_terms {
    const tg_tensor &x;
    __device__ tg_two operator()(tg_row row, int column) const { return {tg_at(x, row)[column], 0}; }
};

struct tg_encode_terms {
    const tg_encode_grad_args &a;
    __device__ tg_two operator()(tg_row row, int column) const
    {
        const double gap = tg_gap_at(a.gap, row);
        const float d_phase =
            tg_at(a.dy, row)[column] * tg_cos_slope_turns(tg_turns_of(a.weight, a.bias, column, gap));
        return {d_phase * static_cast<float>(gap), d_phase};
    }
};

struct tg_norm_terms {
    const tg_tensor &dy, &active, &moments;
    __device__ tg_two operator()(tg_row row, int column) const
    {
        const float d = tg_at(dy, row)[column], mean = tg_at(moments, row)[0], scale = tg_at(moments, row)[1];
        return {d * ((tg_at(active, row)[column] - mean) * scale), d};
    }
};

struct tg_score_terms {
    const tg_score_grad_args &a;
    int candidates;
    __device__ tg_two operator()(tg_row row, int column) const
    {
        const float d = *tg_at(a.d_logit, row);
        return {d * tg_relu(tg_at(a.source, row / candidates)[column] + tg_at(a.candidate, row)[column]), d};
    }
};
