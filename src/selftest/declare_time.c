/* The operands of the ops on time and memory. */
#include "selftest/declare.h"

static void idle(tg_case *c)
{
    const tg_links links = links_from(c, c->shape.rows * c->op.repeats, 1);
    const double span = has(c, TG_CASE_EXTREME) ? 1e18 : TG_CASE_SPAN;
    tg_idle_args *a = &c->op.idle;
    a->since = doubled(c, TG_FILL_TIMES, links.to, 1, span);
    a->gap = c->op.kind == TG_OP_IDLE ? list(c, TG_FILL_GAPS, TG_WRITTEN, links.from, 0, 0)
                                      : list(c, TG_FILL_NUMBERS, TG_WRITTEN, links.from, 1, 1);
    a->time = list(c, TG_FILL_TIMES, TG_READ, c->shape.rows, span, 0);
    if (c->shape.rows % 2) a->stretch = list(c, TG_FILL_POSITIVE, TG_READ, c->shape.rows, 1, 0);
    a->index = linked(c, TG_FILL_INDEX, links);
    a->step = step(c);
}

static void mitigate(tg_case *c)
{
    const tg_row nodes = c->shape.rows;
    const int width = c->shape.width[0];
    tg_links links = links_from(c, nodes * c->op.slots, 1);
    links.holes = true;
    tg_mitigate_args *a = &c->op.mitigate;
    a->y = output(c, nodes, width, c->op.slots + 2);
    a->state = input(c, nodes, width);
    a->now = doubled(c, TG_FILL_TIMES, nodes, 1, 2 * TG_CASE_SPAN);
    a->since = doubled(c, TG_FILL_TIMES, nodes, 1, TG_CASE_SPAN);
    a->similar_state = input(c, links.to, width);
    a->similar_since = doubled(c, TG_FILL_TIMES, links.to, 1, TG_CASE_SPAN);
    a->similar = linked(c, TG_FILL_INDEX, links);
    a->step = step(c);
}

/* The extreme is three years in seconds: float32 would lose the whole phase, and float64 loses 1e-8. */
static void encode(tg_case *c)
{
    const tg_row count = c->shape.rows;
    const int width = c->shape.width[0];
    const double longest = has(c, TG_CASE_EXTREME) ? 1e8 : 30;
    const tg_tensor gap =
        has(c, TG_CASE_DIRECT) ? (tg_tensor){0} : list(c, TG_FILL_GAPS, TG_READ, count, longest, 0);
    const tg_tensor weight = filled(c, TG_FILL_FREQUENCIES, 1, width, 1), bias = input(c, 1, width);
    if (c->op.kind == TG_OP_ENCODE) {
        c->op.encode = (tg_encode_args){output(c, count, width, 1), gap, weight, bias};
        return;
    }
    c->op.accumulate = true;
    c->op.encode_grad = (tg_encode_grad_args){output(c, 1, width, count + 1),
                                              output(c, 1, width, count + 1),
                                              input(c, count, width),
                                              gap,
                                              weight,
                                              bias};
}

static void gru(tg_case *c)
{
    const tg_links links = links_from(c, c->shape.rows, 1);
    const int width = c->shape.width[0];
    tg_gru_args *a = &c->op.gru;
    a->own = filled(c, TG_FILL_NUMBERS, links.from, 3 * width, has(c, TG_CASE_EXTREME) ? 100 : 1);
    a->shared = input(c, links.to, 3 * width);
    a->hidden = input(c, links.to, width);
    a->state = input(c, links.to, width);
    a->y = output(c, links.from, width, 3);
    a->gates = output(c, links.from, 3 * width, 3);
    a->index = linked(c, TG_FILL_INDEX, links);
}

static void gru_grad(tg_case *c)
{
    const tg_links links = links_from(c, c->shape.rows, 1);
    const int width = c->shape.width[0];
    tg_gru_grad_args *a = &c->op.gru_grad;
    a->gates = input(c, links.from, 3 * width);
    a->hidden = input(c, links.to, width);
    a->state = input(c, links.to, width);
    a->d_own = output(c, links.from, 3 * width, 3);
    a->d_shared = output(c, links.to, 3 * width, most_members(links));
    a->d_hidden = output(c, links.to, width, most_members(links));
    a->dy = input(c, links.from, width);
    a->starts = linked(c, TG_FILL_STARTS, links);
    a->members = linked(c, TG_FILL_MEMBERS, links);
}

tg_case_rules tg_time_cases = {
    [TG_OP_IDLE] = idle,         [TG_OP_IDLE_SHARE] = idle,    [TG_OP_MITIGATE] = mitigate,
    [TG_OP_ENCODE] = encode,     [TG_OP_ENCODE_GRAD] = encode, [TG_OP_GRU] = gru,
    [TG_OP_GRU_GRAD] = gru_grad,
};
