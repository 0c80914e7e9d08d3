/* The arithmetic that ops ask for, which sets the least time that a step could take. */
#pragma once

#include "nn/op.h"

/* A multiply-add is two operations. Gates, encodings, norms, plain sums and the optimizer are not counted. */
typedef enum {
    TG_FLOPS_PRODUCT, /* in matrix products */
    TG_FLOPS_EDGE,    /* in attention's fused passes over edges */
    TG_FLOP_KINDS
} tg_flop_kind;

typedef struct {
    double of[TG_FLOP_KINDS];
} tg_flops;

/* In a step of rows[dim] rows, so that a backend's padding counts for nothing. */
tg_flops tg_op_flops(const tg_op *op, const tg_row *rows);

void tg_flops_add(tg_flops *sum, const tg_op *ops, int count, const tg_row *rows);
