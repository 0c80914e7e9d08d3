/* The calls that add an op to a graph. Shapes are checked here, once, for every backend. */
#include "nn/net.h"

#include <assert.h>

#include "base/random.h"

/* Notes that the op's first result depends on a trained weight if any operand does, and returns that result.
 */
static tg_tensor finish(tg_net *net, const tg_op *op)
{
    tg_array *result = &net->arrays[op->operand[0].array];
    for (int i = 1; i < TG_OPERANDS; i++) result->learns |= net->arrays[op->operand[i].array].learns;
    return op->operand[0];
}

static bool maps(const tg_net *net, tg_tensor map, tg_tensor from, tg_tensor to)
{
    return map.dim == from.dim && tg_net_starts(net, map).dim == to.dim;
}

static void set_dropout(tg_net *net, tg_op *op, float dropout)
{
    op->dropout = dropout;
    op->purpose = (uint16_t)(TG_DRAW_DROPOUT + net->dropout_count++);
}

static tg_tensor gather(tg_net *net, tg_tensor y, tg_tensor x, tg_tensor map, bool accumulate)
{
    assert(y.columns == x.columns && maps(net, map, y, x));
    tg_op *op = tg_net_add_op(net, TG_OP_GATHER);
    op->rows = (tg_rows_args){y, x, map};
    op->accumulate = accumulate;
    return finish(net, op);
}

tg_tensor tg_net_gather(tg_net *net, const char *name, tg_tensor x, tg_tensor map)
{
    return gather(net, tg_net_scratch(net, name, map, x.columns), x, map, false);
}

void tg_net_gather_into(tg_net *net, tg_tensor y, tg_tensor x, tg_tensor map)
{
    gather(net, y, x, map, false);
}

void tg_net_gather_add(tg_net *net, tg_tensor y, tg_tensor x, tg_tensor map)
{
    gather(net, y, x, map, true);
}

static tg_op *product(tg_net *net, tg_product_args args, int heads, bool transposed)
{
    const tg_tensor narrow = transposed ? args.x : args.y, wide = transposed ? args.y : args.x;
    assert(args.y.dim == args.x.dim && narrow.columns == args.weight.rows && args.weight.rows % heads == 0);
    assert(wide.columns == heads * args.weight.columns &&
           (!args.bias.array || args.bias.columns == args.y.columns));
    (void)narrow, (void)wide;
    tg_op *op = tg_net_add_op(net, TG_OP_PRODUCT);
    op->product = args;
    op->heads = heads;
    op->transposed = transposed;
    finish(net, op);
    return op;
}

tg_tensor tg_net_linear(tg_net *net, const char *name, tg_tensor x, tg_tensor weight, tg_tensor bias)
{
    const tg_tensor y = tg_net_scratch(net, name, x, weight.rows);
    product(net, (tg_product_args){y, x, weight, bias}, 1, false);
    return y;
}

void tg_net_linear_add(tg_net *net, tg_tensor y, tg_tensor x, tg_tensor weight)
{
    product(net, (tg_product_args){.y = y, .x = x, .weight = weight}, 1, false)->accumulate = true;
}

tg_tensor tg_net_by_heads(tg_net *net, const char *name, tg_tensor x, tg_tensor weight, int heads,
                          bool transposed)
{
    const tg_tensor y = tg_net_scratch(net, name, x, transposed ? heads * weight.columns : weight.rows);
    product(net, (tg_product_args){.y = y, .x = x, .weight = weight}, heads, transposed);
    return y;
}

tg_tensor tg_net_unpack(tg_net *net, tg_tensor packed, int columns, tg_element element)
{
    assert(packed.columns == tg_packed_words(columns, element));
    if (element == TG_FLOAT32) return packed;
    const tg_tensor y = tg_net_scratch(net, "unpacked", packed, columns);
    tg_op *op = tg_net_add_op(net, element == TG_FLOAT16 ? TG_OP_FROM_FLOAT16 : TG_OP_FROM_UINT8);
    op->rows = (tg_rows_args){.y = y, .x = packed};
    return finish(net, op);
}

tg_tensor tg_net_mitigate(tg_net *net, tg_mitigate_args args, int places)
{
    assert(args.state.columns == args.peer_state.columns &&
           tg_net_starts(net, args.peers).dim == args.peer_state.dim);
    args.y = tg_net_scratch(net, "mitigated", args.state, args.state.columns);
    args.step = net->step;
    tg_op *op = tg_net_add_op(net, TG_OP_MITIGATE);
    op->mitigate = args;
    op->heads = places;
    return finish(net, op);
}

tg_tensor tg_net_idle(tg_net *net, tg_tensor time, tg_tensor since, tg_tensor map)
{
    assert(maps(net, map, time, since));
    const tg_tensor gap = tg_net_scratch(net, "idle", time, 1);
    net->arrays[gap.array].item_size = sizeof(double);
    tg_op *op = tg_net_add_op(net, TG_OP_IDLE);
    op->idle = (tg_idle_args){gap, time, since, map, net->step};
    return finish(net, op);
}

tg_tensor tg_net_encode(tg_net *net, const char *name, tg_tensor gap, tg_tensor weight, tg_tensor bias)
{
    assert(weight.columns == bias.columns);
    const tg_tensor y = tg_net_scratch(net, name, gap.array ? gap : weight, weight.columns);
    tg_op *op = tg_net_add_op(net, TG_OP_ENCODE);
    op->encode = (tg_encode_args){y, gap, weight, bias};
    return finish(net, op);
}

tg_tensor tg_net_gru(tg_net *net, tg_tensor own, tg_tensor shared, tg_tensor hidden, tg_tensor state,
                     tg_tensor map)
{
    assert(own.columns == 3 * state.columns && shared.columns == own.columns &&
           hidden.columns == own.columns);
    assert(maps(net, map, own, shared) && hidden.dim == shared.dim && state.dim == shared.dim);
    assert(!net->arrays[state.array].learns);
    const tg_tensor y = tg_net_scratch(net, "state", own, state.columns);
    tg_op *op = tg_net_add_op(net, TG_OP_GRU);
    op->gru = (tg_gru_args){y, own, shared, hidden, state, map};
    return finish(net, op);
}

tg_tensor tg_net_attend(tg_net *net, tg_tensor query, const tg_part parts[TG_PARTS], tg_tensor target,
                        tg_tensor subject, int heads, float dropout)
{
    const tg_tensor mix = tg_net_scratch(net, "mix", query, query.columns);
    const tg_tensor saved = tg_net_scratch(net, "attention", target, 3 * heads);
    tg_op *op = tg_net_add_op(net, TG_OP_ATTEND);
    op->attend = (tg_attend_args){.mix = mix,
                                  .saved = saved,
                                  .query = query,
                                  .starts = tg_net_starts(net, target),
                                  .target = target,
                                  .subject = subject,
                                  .step = net->step};
    int width = 1;
    for (int p = 0; p < TG_PARTS; p++) {
        const tg_part part = op->attend.part[p] = parts[p];
        assert(!part.table.array ||
               (part.index.array ? maps(net, part.index, target, part.table) : part.table.dim == target.dim));
        width += part.table.columns;
    }
    assert(op->attend.starts.dim == query.dim && query.columns % heads == 0 &&
           width <= query.columns / heads);
    (void)width;
    op->heads = heads;
    set_dropout(net, op, dropout);
    return finish(net, op);
}

tg_tensor tg_net_norm(tg_net *net, tg_tensor x, tg_tensor gain, tg_tensor bias, tg_tensor subject,
                      float dropout)
{
    assert(gain.columns == x.columns && bias.columns == x.columns);
    const tg_tensor y = tg_net_scratch(net, "normalised", x, x.columns);
    const tg_tensor active = tg_net_scratch(net, "active", x, x.columns);
    tg_op *op = tg_net_add_op(net, TG_OP_NORM);
    op->norm = (tg_norm_args){y, active, x, gain, bias, subject, net->step};
    set_dropout(net, op, dropout);
    return finish(net, op);
}

void tg_net_score(tg_net *net, tg_tensor logits, tg_tensor source, tg_tensor candidate, tg_tensor weight,
                  tg_tensor bias, int candidates)
{
    assert(logits.dim == candidate.dim && source.columns == weight.columns &&
           candidate.columns == weight.columns);
    tg_op *op = tg_net_add_op(net, TG_OP_SCORE);
    op->score = (tg_score_args){logits, source, candidate, weight, bias};
    op->heads = net->candidates = candidates;
    net->logits = finish(net, op);
}
