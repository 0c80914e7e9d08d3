/* The operands of the ops that move, make and multiply rows. */
#include "selftest/declare.h"

static void rows(tg_case *c)
{
    const tg_row count = c->shape.rows;
    const int width = c->shape.width[0];
    tg_links links = links_from(c, count, 1);
    links.holes = has(c, TG_CASE_PADDED);
    tg_op *op = &c->op;
    switch (op->kind) {
    case TG_OP_ZERO: op->rows.y = output(c, count, width, 0); break;
    case TG_OP_SCATTER:
        links.pattern = TG_LINK_DISTINCT;
        links.to = count + 5;
        op->rows = (tg_rows_args){result(c, TG_UPDATED, links.to, width, 0), input(c, count, width),
                                  linked(c, TG_FILL_INDEX, links)};
        break;
    case TG_OP_SEGMENT_SUM:
        op->segment_sum =
            (tg_segment_sum_args){output(c, links.to, width, most_members(links)), input(c, count, width),
                                  linked(c, TG_FILL_STARTS, links), linked(c, TG_FILL_MEMBERS, links)};
        break;
    default: op->rows = (tg_rows_args){.y = output(c, 1, width, count + 1), .x = input(c, count, width)};
    }
}

static void gather(tg_case *c)
{
    const int width = c->shape.width[0];
    tg_links links = links_from(c, c->shape.rows, 1);
    links.holes = has(c, TG_CASE_PADDED);
    tg_rows_args *a = &c->op.rows;
    a->y = output(c, links.from, width, c->op.accumulate);
    if (has(c, TG_CASE_REPEATED)) {
        a->x = input(c, 1, width);
        a->x.stride = 0;
    } else if (has(c, TG_CASE_DIRECT)) {
        a->x = input(c, links.from, width);
    } else {
        a->x = input(c, links.to, width);
        a->index = linked(c, TG_FILL_INDEX, links);
    }
}

/* Most rows get both a first part and another, and each is at its own turn. */
static void mailbox_push(tg_case *c)
{
    const int width = c->shape.width[0], slots = c->op.slots;
    const tg_row boxes = c->shape.rows / 2 + 3;
    const tg_links links = {TG_LINK_DISTINCT, c->shape.rows, 2 * boxes, .holes = has(c, TG_CASE_PADDED),
                            .seed = 1};
    tg_rows_args *a = &c->op.rows;
    a->y = declare(
        c, (tg_operand){TG_FILL_WHOLE, TG_UPDATED, boxes, (1 + slots) * width, margin_of(c), .scale = slots});
    a->x = input(c, links.from, width);
    a->index = linked(c, TG_FILL_INDEX, links);
}

static void random_rows(tg_case *c)
{
    c->op.rows.y = output(c, c->shape.rows, c->shape.width[0], 1);
    c->op.rows.x = subjects(c);
}

static void unpack(tg_case *c)
{
    const int width = c->shape.width[0],
              items = (int)tg_ceil_div(width, c->op.kind == TG_OP_FROM_UINT8 ? 8 : 4);
    c->op.rows.y = output(c, c->shape.rows, width, 0);
    c->op.rows.x = doubled(c, TG_FILL_PACKED, c->shape.rows, items, 0);
}

static void scale(tg_case *c)
{
    const int width = c->shape.width[0];
    const double size = has(c, TG_CASE_EXTREME) ? 1e4 : 1;
    tg_scale_args *a = &c->op.scale;
    a->y = output(c, c->shape.rows, width, 2);
    a->x = input(c, c->shape.rows, width);
    a->center = input(c, 1, width);
    a->factor = filled(c, TG_FILL_NUMBERS, 1, width, size);
    a->limit = filled(c, TG_FILL_POSITIVE, 1, width, 2 * size);
}

static void product(tg_case *c)
{
    const int heads = c->op.heads, outputs = c->shape.width[0], inputs = c->shape.width[1];
    tg_product_args *a = &c->op.product;
    a->y = output(c, c->shape.rows, heads * outputs, inputs + 1);
    a->x = input(c, c->shape.rows, heads * inputs);
    a->weight = c->op.transposed ? input(c, heads * inputs, outputs) : input(c, heads * outputs, inputs);
    if (has(c, TG_CASE_BIAS)) a->bias = input(c, 1, heads * outputs);
}

static void weight_grad(tg_case *c)
{
    const int heads = c->op.heads, outputs = c->shape.width[0], inputs = c->shape.width[1];
    const tg_row count = c->shape.rows;
    c->op.accumulate = true;
    c->op.weight_grad =
        (tg_weight_grad_args){output(c, heads * outputs, inputs, count + 1), input(c, count, heads * outputs),
                              input(c, count, heads * inputs)};
}

tg_case_rules tg_row_cases = {
    [TG_OP_ZERO] = rows,
    [TG_OP_SCATTER] = rows,
    [TG_OP_SEGMENT_SUM] = rows,
    [TG_OP_COLUMN_SUM] = rows,
    [TG_OP_GATHER] = gather,
    [TG_OP_MAILBOX_PUSH] = mailbox_push,
    [TG_OP_RANDOM_ROWS] = random_rows,
    [TG_OP_FROM_FLOAT16] = unpack,
    [TG_OP_FROM_UINT8] = unpack,
    [TG_OP_SCALE] = scale,
    [TG_OP_PRODUCT] = product,
    [TG_OP_WEIGHT_GRAD] = weight_grad,
};
