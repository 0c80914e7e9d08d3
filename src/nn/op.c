#include "nn/op.h"

_Static_assert(sizeof(tg_tensor) == 32 && sizeof(tg_op) == 16 + sizeof(tg_attend_args),
               "ops are compared as bytes, and `operand` spans the largest");

const char *tg_op_name(tg_op_kind kind)
{
    static const char *const names[TG_OP_KINDS] = {
        [TG_OP_ZERO] = "zero",
        [TG_OP_GATHER] = "gather",
        [TG_OP_SCATTER] = "scatter",
        [TG_OP_SEGMENT_SUM] = "segment_sum",
        [TG_OP_PRODUCT] = "product",
        [TG_OP_OUTER] = "outer",
        [TG_OP_COLUMN_SUM] = "column_sum",
        [TG_OP_IDLE] = "idle",
        [TG_OP_ENCODE] = "encode",
        [TG_OP_ENCODE_GRAD] = "encode_grad",
        [TG_OP_GRU] = "gru",
        [TG_OP_GRU_GRAD] = "gru_grad",
        [TG_OP_ATTEND] = "attend",
        [TG_OP_ATTEND_GRAD] = "attend_grad",
        [TG_OP_SPREAD] = "spread",
        [TG_OP_NORM] = "norm",
        [TG_OP_NORM_GRAD] = "norm_grad",
        [TG_OP_SCORE] = "score",
        [TG_OP_SCORE_GRAD] = "score_grad",
        [TG_OP_LOSS] = "loss",
        [TG_OP_SGD] = "sgd",
        [TG_OP_ADAM] = "adam",
        [TG_OP_FROM_FLOAT16] = "from_float16",
        [TG_OP_FROM_UINT8] = "from_uint8",
        [TG_OP_MITIGATE] = "mitigate",
    };
    return names[kind];
}
