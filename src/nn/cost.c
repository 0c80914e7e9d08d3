#include "nn/cost.h"

#include "nn/net.h"

static double rows_of(tg_tensor tensor, const tg_row *rows)
{
    return tensor.dim == TG_DIM_FIXED ? tensor.rows : rows[tensor.dim];
}

static double width_of(const tg_part parts[TG_PARTS])
{
    double width = 0;
    for (int p = 0; p < TG_PARTS; p++) width += parts[p].table.columns;
    return width;
}

static double multiply_adds_in_products(const tg_op *op, const tg_row *rows)
{
    const tg_product_args *product = &op->product;
    const tg_weight_grad_args *weight_grad = &op->weight_grad;
    switch (op->kind) {
    case TG_OP_PRODUCT: return rows_of(product->y, rows) * product->weight.rows * product->weight.columns;
    case TG_OP_WEIGHT_GRAD:
        return rows_of(weight_grad->left, rows) * weight_grad->d_weight.rows * weight_grad->d_weight.columns;
    default: return 0;
    }
}

/* `saved` has a row for each edge. For each edge and head, ATTEND and its gradient take a dot product and add
 * a weighted row, and ATTEND_INPUT_GRAD adds two. */
static double multiply_adds_on_edges(const tg_op *op, const tg_row *rows)
{
    const double passes = 2.0 * op->heads;
    switch (op->kind) {
    case TG_OP_ATTEND: return passes * rows_of(op->attend.saved, rows) * width_of(op->attend.part);
    case TG_OP_ATTEND_GRAD:
        return passes * rows_of(op->attend_grad.saved, rows) * width_of(op->attend_grad.part);
    case TG_OP_ATTEND_INPUT_GRAD:
        return passes * rows_of(op->attend_input_grad.saved, rows) * op->attend_input_grad.dx.columns;
    case TG_OP_GAT_ATTEND: return rows_of(op->gat_attend.saved, rows) * op->gat_attend.y.columns;
    case TG_OP_GAT_ATTEND_GRAD:
        return rows_of(op->gat_attend_grad.saved, rows) * op->gat_attend_grad.dy.columns;
    case TG_OP_GAT_INPUT_GRAD: return rows_of(op->gat_input_grad.saved, rows) * op->gat_input_grad.dx.columns;
    default: return 0;
    }
}

tg_flops tg_op_flops(const tg_op *op, const tg_row *rows)
{
    return (tg_flops){{[TG_FLOPS_PRODUCT] = 2 * multiply_adds_in_products(op, rows),
                       [TG_FLOPS_EDGE] = 2 * multiply_adds_on_edges(op, rows)}};
}

void tg_flops_add(tg_flops *sum, const tg_op *ops, int count, const tg_row *rows)
{
    for (int i = 0; i < count; i++) {
        const tg_flops flops = tg_op_flops(&ops[i], rows);
        for (int kind = 0; kind < TG_FLOP_KINDS; kind++) sum->of[kind] += flops.of[kind];
    }
}
