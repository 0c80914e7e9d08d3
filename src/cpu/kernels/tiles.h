/* Products of a tall matrix with a small one, a tile of registers at a time.
 *
 * A BLAS copies both factors and clears the result in passes of their own, which is a fifth of its time on a
 * model's shapes. Here only the weights are copied. Each item comes of the same chain of operations wherever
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
