/* One kernel for several light pieces: each has a run of the grid's blocks to itself. */
#include "cuda/kernels/columns.cuh"

#include <assert.h>

/* A piece's work is so many like shares, each for a block, a warp or a thread. */
struct shares {
    int64_t count;
    int per_block;
};

static shares shares_of(const tg_op &op)
{
    const tg_tensor &result = op.operand[0];
    switch (op.kind) {
    case TG_OP_COLUMN_SUM:
    case TG_OP_ENCODE_GRAD: return {tg_sum_blocks(result), 1};
    case TG_OP_NORM_GRAD: return {tg_sum_blocks(op.norm_grad.d_gain), 1};
    case TG_OP_SCORE_GRAD: return {tg_sum_blocks(op.score_grad.d_weight), 1};
    case TG_OP_ZERO: return {result.rows * tg_ceil_div(result.columns, TG_ZERO_STRETCH), TG_WARPS};
    case TG_OP_PRODUCT: return {result.columns, TG_WARPS};
    case TG_OP_GATHER:
    case TG_OP_WEIGHT_GRAD:
    case TG_OP_ENCODE: return {result.rows, TG_WARPS};
    default: return {int64_t{result.rows} * result.columns, TG_BLOCK};
    }
}

static __device__ __forceinline__ void run_block(const tg_op &op, int block)
{
    __shared__ tg_two partial[TG_BLOCK];
    const bool add = op.accumulate;
    if (op.kind == TG_OP_COLUMN_SUM) {
        const tg_rows_args &a = op.rows;
        tg_sum_columns(tg_stored_terms{a.x}, {a.y, a.index /* none */, a.x.rows, add}, block, partial);
    } else if (op.kind == TG_OP_ENCODE_GRAD) {
        const tg_encode_grad_args &a = op.encode_grad;
        tg_sum_columns(tg_encode_terms{a}, {a.d_weight, a.d_bias, a.dy.rows, add}, block, partial);
    } else if (op.kind == TG_OP_NORM_GRAD) {
        const tg_norm_grad_args &a = op.norm_grad;
        tg_sum_columns(tg_norm_terms{a.dy, a.active, a.gain}, {a.d_gain, a.d_bias, a.dy.rows, add}, block,
                       partial);
    } else {
        const tg_score_grad_args &a = op.score_grad;
        tg_sum_columns(tg_score_terms{a, op.heads}, {a.d_weight, a.d_bias, a.candidate.rows, add}, block,
                       partial);
    }
}

static __device__ __forceinline__ void run_warp(const tg_op &op, int64_t share)
{
    switch (op.kind) {
    case TG_OP_ZERO: return tg_zero_stretch(op.rows.y, share);
    case TG_OP_GATHER: return tg_gather_row(op.rows, op.accumulate, share);
    case TG_OP_PRODUCT: return tg_product_column(op, share);
    case TG_OP_WEIGHT_GRAD: return tg_weight_grad_row(op.weight_grad, share);
    default: return tg_encode_row(op.encode, static_cast<tg_row>(share));
    }
}

static __device__ __forceinline__ void run_thread(const tg_op &op, int64_t share)
{
    switch (op.kind) {
    case TG_OP_SEGMENT_SUM: return tg_segment_sum_item(op.segment_sum, op.accumulate, share);
    case TG_OP_ATTEND_INPUT_GRAD:
        return tg_attend_input_grad_item(op.attend_input_grad, op.heads, op.accumulate, share);
    default:
        return tg_idle_row(&op.idle, static_cast<tg_row>(share), op.repeats, op.kind == TG_OP_IDLE_SHARE);
    }
}

struct bundle {
    tg_op pieces[TG_BUNDLE_SIZE];
    int64_t shares[TG_BUNDLE_SIZE];
    unsigned first_block[TG_BUNDLE_SIZE + 1];
    uint8_t per_block[TG_BUNDLE_SIZE];
};
static_assert(sizeof(bundle) <= 4096, "a kernel's arguments have a limit");

static __global__ void __launch_bounds__(TG_BLOCK) bundle_kernel(const bundle __grid_constant__ all)
{
    int i = 0;
    while (blockIdx.x >= all.first_block[i + 1]) i++;
    const tg_op &op = all.pieces[i];
    const int64_t block = blockIdx.x - all.first_block[i];
    const int64_t warp = block * TG_WARPS + threadIdx.y, thread = warp * TG_WARP + tg_lane();
    if (all.per_block[i] == 1)
        run_block(op, static_cast<int>(block));
    else if (all.per_block[i] == TG_WARPS && warp < all.shares[i])
        run_warp(op, warp);
    else if (all.per_block[i] == TG_BLOCK && thread < all.shares[i])
        run_thread(op, thread);
}

void tg_gpu_launch_bundle(tg_gpu *gpu, const tg_op *const *pieces, int count)
{
    assert(count <= TG_BUNDLE_SIZE);
    bundle all = {};
    for (int i = 0; i < count; i++) {
        const shares work = shares_of(*pieces[i]);
        all.pieces[i] = *pieces[i];
        all.shares[i] = work.count;
        all.per_block[i] = static_cast<uint8_t>(work.per_block);
        all.first_block[i + 1] = all.first_block[i] + tg_blocks(work.count, work.per_block);
    }
    tg_launch(gpu, tg_gpu_stream(gpu), bundle_kernel, dim3(all.first_block[count]), dim3(TG_WARP, TG_WARPS),
              all);
}
