/* From an op to its launcher. */
#include "cuda/kernels/columns.cuh"

#include <assert.h>

/* No default, so that the compiler notices an op without one. */
static tg_launcher *launcher_of(tg_op_kind kind)
{
    switch (kind) {
    case TG_OP_ZERO: return tg_gpu_zero;
    case TG_OP_GATHER: return tg_gpu_gather;
    case TG_OP_SCATTER: return tg_gpu_scatter;
    case TG_OP_SEGMENT_SUM: return tg_gpu_segment_sum;
    case TG_OP_PRODUCT: return tg_gpu_product;
    case TG_OP_OUTER: return tg_gpu_outer;
    case TG_OP_COLUMN_SUM: return tg_gpu_column_sum;
    case TG_OP_IDLE:
    case TG_OP_IDLE_SHARE: return tg_gpu_idle;
    case TG_OP_ENCODE: return tg_gpu_encode;
    case TG_OP_ENCODE_GRAD: return tg_gpu_encode_grad;
    case TG_OP_GRU: return tg_gpu_gru;
    case TG_OP_GRU_GRAD: return tg_gpu_gru_grad;
    case TG_OP_ATTEND: return tg_gpu_attend;
    case TG_OP_ATTEND_GRAD: return tg_gpu_attend_grad;
    case TG_OP_SPREAD: return tg_gpu_spread;
    case TG_OP_NORM: return tg_gpu_norm;
    case TG_OP_NORM_GRAD: return tg_gpu_norm_grad;
    case TG_OP_SCORE: return tg_gpu_score;
    case TG_OP_SCORE_GRAD: return tg_gpu_score_grad;
    case TG_OP_LOSS: return tg_gpu_loss;
    case TG_OP_LENGTH: return tg_gpu_length;
    case TG_OP_SGD:
    case TG_OP_ADAM:
    case TG_OP_RMSPROP:
    case TG_OP_ADAGRAD: return tg_gpu_optimize;
    case TG_OP_FROM_FLOAT16:
    case TG_OP_FROM_UINT8: return tg_gpu_unpack;
    case TG_OP_MITIGATE: return tg_gpu_mitigate;
    case TG_OP_POST: return tg_gpu_post;
    case TG_OP_RANDOM_ROWS: return tg_gpu_random_rows;
    case TG_OP_ACTIVATE:
    case TG_OP_ACTIVATE_GRAD: return tg_gpu_activate;
    case TG_OP_MULTIPLY: return tg_gpu_multiply;
    case TG_OP_AGGREGATE: return tg_gpu_aggregate;
    case TG_OP_AGGREGATE_GRAD: return tg_gpu_aggregate_grad;
    case TG_OP_LSTM: return tg_gpu_lstm;
    case TG_OP_LSTM_GRAD: return tg_gpu_lstm_grad;
    case TG_OP_WEIGH: return tg_gpu_weigh;
    case TG_OP_WEIGH_GRAD: return tg_gpu_weigh_grad;
    case TG_OP_WEIGH_SPREAD: return tg_gpu_weigh_spread;
    case TG_OP_KINDS: break;
    }
    return nullptr;
}

int64_t tg_gpu_scratch_floats(const tg_op *op)
{
    const int columns = op->operand[0].columns;
    switch (op->kind) {
    case TG_OP_COLUMN_SUM: return tg_sum_scratch(op->rows.x.rows, columns);
    case TG_OP_ENCODE_GRAD: return tg_sum_scratch(op->encode_grad.dy.rows, columns);
    case TG_OP_SCORE_GRAD: return tg_sum_scratch(op->score_grad.candidate.rows, columns);
    case TG_OP_NORM_GRAD:
        return tg_sum_scratch(op->norm_grad.dx.rows, columns) + 2 * int64_t{op->norm_grad.dx.rows};
    case TG_OP_LENGTH: return TG_LENGTH_PARTS;
    default: return 0;
    }
}

void tg_gpu_run(tg_backend *backend, const tg_op *ops, int count)
{
    tg_gpu *gpu = tg_gpu_of(backend);
    for (const tg_op *op = ops; op < ops + count && !gpu->failed; op++) {
        assert(tg_gpu_scratch_floats(op) <= gpu->scratch_floats);
        launcher_of(op->kind)(gpu, *op);
    }
}

void tg_gpu_move(tg_backend *backend, const tg_op *op)
{
    assert(op->kind == TG_OP_GATHER || op->kind == TG_OP_SCATTER || op->kind == TG_OP_POST);
    tg_gpu_of(backend)->op_queue = TG_QUEUE_MOVE;
    tg_gpu_run(backend, op, 1);
    tg_gpu_of(backend)->op_queue = TG_QUEUE_STEP;
}
