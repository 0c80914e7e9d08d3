/* Ops as pieces, each of which is one launch at the most.
 *
 * A piece is a tg_op that touches nothing but its operands, and writes only its results. It differs from the
 * ops of nn/op.h in these ways:
 *   - A PRODUCT has no bias, unless it has a single row.
 *   - The sums down columns of COLUMN_SUM, ENCODE_GRAD, NORM_GRAD and SCORE_GRAD obey `accumulate`. Where
 * their results have several rows, each is the sum of an equal chunk of the terms. LENGTH does so by columns.
 *   - NORM_GRAD and SCORE_GRAD give either their rows or, without a first result, their sums. NORM_GRAD's
 * rows leave their moments in `d_gain`, and its sums take those as `gain`. */
#pragma once

#include "cuda/gpu.cuh"

#include <bitset>

enum { TG_MOST_PIECES = 4 }; /* of one op */

/* What the pieces of an op pass to each other. */
int64_t tg_gpu_scratch_floats(const tg_op &op);

/* Returns the number of pieces, which use that many floats at `scratch`. */
int tg_gpu_cut(const tg_op &op, float *scratch, tg_op *pieces);

/* ---- kernels/ ---- */

/* Light pieces that don't depend on each other can share a launch, as many as a kernel's arguments hold. */
enum { TG_BUNDLE_SIZE = 9 };
bool tg_gpu_is_light(const tg_op &piece);
void tg_gpu_launch_bundle(tg_gpu *gpu, const tg_op *const *pieces, int count);

void tg_gpu_launch(tg_gpu *gpu, const tg_op &piece);

/* ---- branches.cu ---- */

/* Some of a window's pieces, or of its launches. */
using tg_gpu_set = std::bitset<TG_GPU_WINDOW>;

/* The launches of one window, from tg_gpu_fork to tg_gpu_join. */
struct tg_gpu_flow {
    int count;
    tg_gpu_set follows[TG_GPU_WINDOW]; /* for each, itself and all that end before it begins */
    int last[TG_GPU_BRANCHES];         /* on each branch, or -1 */
};

void tg_gpu_fork(tg_gpu *gpu, tg_gpu_flow *flow);

/* Between these two goes one launch, which will follow those that it `needs`. One that goes `aside` holds up
 * only others that do. */
void tg_gpu_enter_branch(tg_gpu *gpu, tg_gpu_flow *flow, const tg_gpu_set &needs, bool aside);
void tg_gpu_leave_branch(tg_gpu *gpu, tg_gpu_flow *flow);

void tg_gpu_join(tg_gpu *gpu, const tg_gpu_flow *flow);
