/* The ops that move, make and multiply rows. */
#include "family.h"

static void zero(const tg_op *op)
{
    clear(op->rows.y);
}

static void gather(const tg_op *op)
{
    const tg_rows_args a = op->rows;
    for (tg_row row = 0; row < a.y.rows; row++)
        for (int i = 0; i < a.y.columns; i++) {
            const double x = item(a.x, a.index.data ? tg_index_at(a.index, row) : row, i);
            spec_at(a.y, row)[i] = op->accumulate ? spec_at(a.y, row)[i] + x : x;
        }
}

static void scatter(const tg_op *op)
{
    const tg_rows_args a = op->rows;
    for (tg_row row = 0; row < a.x.rows; row++)
        for (int i = 0; tg_index_at(a.index, row) != TG_NO_ROW && i < a.x.columns; i++)
            spec_at(a.y, tg_index_at(a.index, row))[i] = item(a.x, row, i);
}

static void mailbox_push(const tg_op *op)
{
    const tg_rows_args a = op->rows;
    const int width = a.x.columns;
    for (tg_row row = 0; row < a.x.rows; row++) {
        const tg_row index = tg_index_at(a.index, row);
        if (index == TG_NO_ROW) continue;
        double *part = spec_at(a.y, index / 2), *next = part + width - 1;
        if (index % 2) {
            part += (1 + (int64_t)*next) * width;
            *next = *next + 1 < op->slots ? *next + 1 : 0;
        }
        for (int i = 0; i < width - 1; i++) part[i] = item(a.x, row, i);
    }
}

/* The middles of 2^16 equal steps. A uniform distribution's variance is a twelfth of its squared width. */
static void random_rows(const tg_op *op)
{
    const tg_rows_args a = op->rows;
    for (tg_row row = 0; row < a.y.rows; row++)
        for (int i = 0; i < a.y.columns; i++)
            spec_at(a.y, row)[i] = sqrt(12) * (unit_draw(0, TG_DRAW_FEATURES, a.x, row, i) + 0x1p-17 - 0.5);
}

static double half_value(unsigned bits)
{
    const int exponent = (int)(bits >> 10 & 31), fraction = (int)(bits & 1023);
    return (bits >> 15 ? -1 : 1) * (exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24));
}

static void unpack(const tg_op *op)
{
    const tg_rows_args a = op->rows;
    for (tg_row row = 0; row < a.y.rows; row++) {
        const unsigned char *bytes = (const unsigned char *)tg_at(a.x, row);
        for (int64_t i = 0; i < a.y.columns; i++)
            spec_at(a.y, row)[i] =
                op->kind == TG_OP_FROM_UINT8 ? bytes[i] : half_value(bytes[2 * i] + 256U * bytes[2 * i + 1]);
    }
}

static void scale(const tg_op *op)
{
    const tg_scale_args a = op->scale;
    for (tg_row row = 0; row < a.y.rows; row++)
        for (int i = 0; i < a.y.columns; i++) {
            const double z = (item(a.x, row, i) - item(a.center, 0, i)) * item(a.factor, 0, i);
            const double clipped = copysign(fmin(fabs(z), item(a.limit, 0, i)), z);
            spec_at(a.y, row)[i] = op->variant == TG_SCALE_ASINH ? asinh(clipped) : clipped;
        }
}

static void segment_sum(const tg_op *op)
{
    const tg_segment_sum_args a = op->segment_sum;
    if (!op->accumulate) clear(a.y);
    for (tg_row row = 0; row < a.y.rows; row++)
        for (tg_row m = tg_index_at(a.starts, row); m < tg_index_at(a.starts, row + 1); m++)
            for (int i = 0; i < a.y.columns; i++)
                spec_at(a.y, row)[i] += item(a.x, tg_index_at(a.members, m), i);
}

static void column_sum(const tg_op *op)
{
    const tg_rows_args a = op->rows;
    if (!op->accumulate) clear(a.y);
    for (tg_row row = 0; row < a.x.rows; row++)
        for (int i = 0; i < a.x.columns; i++) spec_at(a.y, 0)[i] += item(a.x, row, i);
}

static void product(const tg_op *op)
{
    const tg_product_args a = op->product;
    const int outputs = a.y.columns / op->heads, inputs = a.x.columns / op->heads;
    for (tg_row row = 0; row < a.y.rows; row++)
        for (int o = 0; o < a.y.columns; o++) {
            const int first = o / outputs * inputs;
            double sum = op->accumulate ? item(a.y, row, o) : item(a.bias, 0, o);
            for (int i = 0; i < inputs; i++)
                sum += item(a.x, row, first + i) *
                       (op->transposed ? item(a.weight, first + i, o % outputs) : item(a.weight, o, i));
            spec_at(a.y, row)[o] = sum;
        }
}

static void weight_grad(const tg_op *op)
{
    const tg_weight_grad_args a = op->weight_grad;
    const int outputs = a.d_weight.rows / op->heads, inputs = a.d_weight.columns;
    for (tg_row row = 0; row < a.left.rows; row++)
        for (int o = 0; o < a.d_weight.rows; o++)
            for (int i = 0; i < inputs; i++)
                spec_at(a.d_weight, o)[i] +=
                    item(a.left, row, o) * item(a.right, row, o / outputs * inputs + i);
}

spec_rules spec_rows = {
    [TG_OP_ZERO] = zero,
    [TG_OP_GATHER] = gather,
    [TG_OP_SCATTER] = scatter,
    [TG_OP_MAILBOX_PUSH] = mailbox_push,
    [TG_OP_RANDOM_ROWS] = random_rows,
    [TG_OP_SEGMENT_SUM] = segment_sum,
    [TG_OP_COLUMN_SUM] = column_sum,
    [TG_OP_PRODUCT] = product,
    [TG_OP_WEIGHT_GRAD] = weight_grad,
    [TG_OP_FROM_FLOAT16] = unpack,
    [TG_OP_FROM_UINT8] = unpack,
    [TG_OP_SCALE] = scale,
};
