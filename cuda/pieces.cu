/* Cutting an op into pieces. */
#include "cuda/pieces.cuh"

extern "C" {
#include "nn/optimizer.h"
}

enum { CHUNK_ROWS = 2048, LENGTH_PART = 1024, MOMENTS = 2 };

/* The results of an op that are sums down columns, and the number of rows that are summed. */
struct sums {
    int first, count;
    tg_row rows;
};

static sums sums_of(const tg_op &op)
{
    switch (op.kind) {
    case TG_OP_COLUMN_SUM: return {0, 1, op.rows.x.rows};
    case TG_OP_ENCODE_GRAD: return {0, 2, op.encode_grad.dy.rows};
    case TG_OP_NORM_GRAD: return {1, 2, op.norm_grad.dy.rows};
    case TG_OP_SCORE_GRAD: return {2, 2, op.score_grad.candidate.rows};
    default: return {};
    }
}

static tg_row chunks_of(sums s)
{
    return static_cast<tg_row>(tg_ceil_div(s.rows, CHUNK_ROWS));
}

int64_t tg_gpu_scratch_floats(const tg_op &op)
{
    if (op.kind == TG_OP_LENGTH) return TG_LENGTH_PARTS;
    const sums s = sums_of(op);
    const int64_t partial =
        chunks_of(s) > 1 ? int64_t{chunks_of(s)} * s.count * op.operand[s.first].columns : 0;
    return partial + (op.kind == TG_OP_NORM_GRAD ? int64_t{s.rows} * MOMENTS : 0);
}

static tg_op on_rows(tg_op_kind kind, tg_tensor y, tg_tensor x, bool accumulate)
{
    tg_op piece = tg_op_of(kind);
    piece.rows = {y, x, {}};
    piece.accumulate = accumulate;
    return piece;
}

/* A long sum is taken by chunks, side by side, and then over the chunks. */
static int cut_sums(const tg_op &op, float *scratch, tg_op *pieces)
{
    const sums s = sums_of(op);
    const bool accumulate = op.accumulate || op.kind != TG_OP_COLUMN_SUM, chunked = chunks_of(s) > 1;
    int count = 1;
    pieces[0] = op;
    pieces[0].accumulate = accumulate && !chunked;
    for (int k = 0; k < s.first; k++) pieces[0].operand[k] = {};
    for (int k = s.first; chunked && k < s.first + s.count && op.operand[k].data; k++) {
        const tg_tensor partial = tg_tensor_of(scratch, chunks_of(s), op.operand[k].columns);
        scratch = tg_at(partial, partial.rows);
        pieces[0].operand[k] = partial;
        pieces[count++] = on_rows(TG_OP_COLUMN_SUM, op.operand[k], partial, accumulate);
    }
    return count;
}

static int cut_norm_grad(tg_op op, float *scratch, tg_op *pieces)
{
    const tg_tensor moments = tg_tensor_of(scratch, op.norm_grad.dy.rows, MOMENTS);
    pieces[0] = op;
    pieces[0].norm_grad.d_gain = op.norm_grad.gain = moments;
    return 1 + cut_sums(op, tg_at(moments, moments.rows), pieces + 1);
}

static int cut_score_grad(const tg_op &op, float *scratch, tg_op *pieces)
{
    pieces[0] = op;
    pieces[0].score_grad.d_weight = pieces[0].score_grad.d_bias = {};
    return 1 + cut_sums(op, scratch, pieces + 1);
}

static int cut_length(const tg_op &op, float *scratch, tg_op *pieces)
{
    const int parts = static_cast<int>(tg_min(TG_LENGTH_PARTS, 1 + op.rows.x.columns / LENGTH_PART));
    const tg_tensor lengths = tg_tensor_of(scratch, 1, parts);
    pieces[0] = on_rows(TG_OP_LENGTH, lengths, op.rows.x, false);
    pieces[1] = on_rows(TG_OP_LENGTH, op.rows.y, lengths, false);
    return 2;
}

/* cuBLAS adds the product to rows that hold the bias. */
static int cut_product(const tg_op &op, tg_op *pieces)
{
    tg_tensor repeated = op.product.bias;
    repeated.stride = 0;
    pieces[0] = on_rows(TG_OP_GATHER, op.product.y, repeated, false);
    pieces[1] = op;
    pieces[1].product.bias = {};
    pieces[1].accumulate = true;
    return 2;
}

int tg_gpu_cut(const tg_op &op, float *scratch, tg_op *pieces)
{
    if (op.kind == TG_OP_NORM_GRAD) return cut_norm_grad(op, scratch, pieces);
    if (op.kind == TG_OP_SCORE_GRAD) return cut_score_grad(op, scratch, pieces);
    if (sums_of(op).count) return cut_sums(op, scratch, pieces);
    if (op.kind == TG_OP_LENGTH) return cut_length(op, scratch, pieces);
    if (op.kind == TG_OP_PRODUCT && op.product.bias.data && !tg_gpu_is_light(op))
        return cut_product(op, pieces);
    pieces[0] = op;
    return 1;
}
