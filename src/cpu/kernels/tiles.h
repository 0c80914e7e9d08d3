/* Products of a tall matrix with a small one, or with another tall one, a tile of registers at a time.
 *
 * A BLAS copies both factors and clears the result in passes of their own, which is a fifth of its time on a
 * model's shapes. Here only one factor is copied. Each item comes of the same chain of operations wherever
 * its row stands, so equal rows give equal bits. */
#pragma once

#include "cpu/kernels/kernels.h"

/* The floats of a vector. */
#ifdef __AVX512F__
enum { TG_WIDE = 16 };
#else
enum { TG_WIDE = 8 };
#endif

/* Weights in the order in which tiles read them: in panels of a few vectors of outputs. */
typedef struct {
    float *data; /* room for `inputs` rows of `outputs`, rounded up to TG_LINE_FLOATS */
    int outputs, inputs;
} tg_packed;

/* Whether tiles are the better way to so many outputs from a matrix of weights. */
static inline bool tg_tiles_suit(int outputs, tg_tensor weight)
{
#ifdef __FMA__
    return outputs >= TG_WIDE && (int64_t)weight.rows * weight.columns <= TG_MOST_TILED_WEIGHTS;
#else
    (void)outputs, (void)weight;
    return false;
#endif
}

int TG_KERNEL(panel_count)(int outputs);

/* The weight has a row for each output, or for each input if it is `transposed`. */
void TG_KERNEL(pack_panel)(tg_packed packed, int number, tg_tensor weight, bool transposed);

/* y = x weights + start, which is y itself, a row with a stride of 0, or left out. Meanwhile the rows of
 * `next` are asked for. */
void TG_KERNEL(tiles)(tg_tensor y, tg_tensor x, tg_packed weights, tg_tensor start, tg_tensor next);

/* d_weight = (or +=) left^T right, of at most TG_MOST_TERMS rows: so many of a panel stay in the nearest
 * cache. Meanwhile the rows that come next are asked for. */
enum { TG_MOST_TERMS = 96 };
void TG_KERNEL(weight_grad_tiles)(tg_weight_grad_args a, bool accumulate, tg_tensor next_left,
                                  tg_tensor next_right);

/* One head's share of the rows of x that follow a band. */
static inline tg_tensor tg_rows_after(tg_tensor x, int64_t first, int64_t band, int64_t head, int heads)
{
    const int64_t begin = tg_min(first + band + band * head / heads, x.rows);
    const int64_t end = tg_min(first + band + band * (head + 1) / heads, x.rows);
    return begin < end ? tg_block_at(x, begin, end - begin, 0, 1) : (tg_tensor){0};
}
