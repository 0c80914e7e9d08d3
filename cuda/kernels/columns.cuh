/* Sums down the columns of something that is computed on the fly, in a fixed order and without atomics.
 *
 * A `Terms` is a struct whose operator()(row, column) gives two terms, for two sums at once. A block takes a
 * few columns of one chunk of rows. Where there are several chunks, a second launch sums theirs. */
#pragma once

#include "cuda/kernels/kernels.cuh"

enum { TG_SUM_COLUMNS = 8, TG_SUM_LANES = 32, TG_SUM_CHUNK = 2048 };

struct tg_two {
    float first, second;
};

/* The floats of the backend's scratch, from its start, that tg_sum_columns takes. */
inline int64_t tg_sum_scratch(tg_row rows, int columns)
{
    return rows > TG_SUM_CHUNK ? 2 * tg_ceil_div(rows, TG_SUM_CHUNK) * columns : 0;
}

/* Row c of each result gets chunk c's sums, in as many columns as that result has. Asking for only one
 * resident block keeps ptxas from spilling to make room for more. */
template <class Terms>
__global__ void __launch_bounds__(TG_SUM_COLUMNS *TG_SUM_LANES, 1)
    tg_sum_kernel(Terms terms, tg_row rows, tg_row chunk_rows, tg_tensor first, tg_tensor second,
                  bool accumulate)
{
    __shared__ tg_two partial[TG_SUM_LANES][TG_SUM_COLUMNS];
    const int column = static_cast<int>(blockIdx.y * TG_SUM_COLUMNS + threadIdx.x);
    const tg_row chunk = static_cast<tg_row>(blockIdx.x);
    const tg_row end = static_cast<tg_row>(tg_min(rows, (chunk + int64_t{1}) * chunk_rows));
    tg_two sum = {0, 0};
    if (column < first.columns) {
#pragma unroll 4
        for (tg_row row = chunk * chunk_rows + static_cast<tg_row>(threadIdx.y); row < end;
             row += TG_SUM_LANES) {
            const tg_two term = terms(row, column);
            sum.first += term.first;
            sum.second += term.second;
        }
    }
    partial[threadIdx.y][threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y || column >= first.columns) return;
    for (int lane = 1; lane < TG_SUM_LANES; lane++) {
        sum.first += partial[lane][threadIdx.x].first;
        sum.second += partial[lane][threadIdx.x].second;
    }
    tg_at(first, chunk)[column] = accumulate ? tg_at(first, chunk)[column] + sum.first : sum.first;
    if (column < second.columns)
        tg_at(second, chunk)[column] = accumulate ? tg_at(second, chunk)[column] + sum.second : sum.second;
}

/* The terms that stand in two arrays, of which the second may be narrower or left out. */
struct tg_stored_terms {
    tg_tensor first, second;
    __device__ tg_two operator()(tg_row row, int column) const
    {
        return {tg_at(first, row)[column], column < second.columns ? tg_at(second, row)[column] : 0};
    }
};

/* The one row of `first`, and of `second` if it is there, = (or +=) the sums over `rows` rows. */
template <class Terms>
void tg_sum_columns(tg_gpu *gpu, Terms terms, tg_row rows, tg_tensor first, tg_tensor second, bool accumulate)
{
    const dim3 block(TG_SUM_COLUMNS, TG_SUM_LANES);
    const unsigned across = tg_blocks(first.columns, TG_SUM_COLUMNS), chunks = tg_blocks(rows, TG_SUM_CHUNK);
    if (chunks <= 1)
        return tg_launch(gpu, TG_QUEUE_STEP, tg_sum_kernel<Terms>, dim3(1, across), block, terms, rows, rows,
                         first, second, accumulate);
    const tg_row parts = static_cast<tg_row>(chunks);
    const tg_stored_terms partial = {
        tg_tensor_of(gpu->scratch, parts, first.columns),
        tg_tensor_of(gpu->scratch + int64_t{parts} * first.columns, parts, second.columns)};
    tg_launch(gpu, TG_QUEUE_STEP, tg_sum_kernel<Terms>, dim3(chunks, across), block, terms, rows,
              tg_row{TG_SUM_CHUNK}, partial.first, partial.second, false);
    tg_launch(gpu, TG_QUEUE_STEP, tg_sum_kernel<tg_stored_terms>, dim3(1, across), block, partial, parts,
              parts, first, second, accumulate);
}
