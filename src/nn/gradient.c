/* Reverse-mode differentiation: each forward op's gradient, as further ops. Only what leads from a trained
 * weight to the loss is differentiated, so mail, stored state, raw features and a fixed encoding cost
 * nothing. */
#include "nn/net.h"

#include <assert.h>
#include <stdio.h>

typedef struct {
    tg_net *net;
    int16_t gradient_of[TG_MAX_ARRAYS]; /* 0 until some op has written to it */
} tape;

static bool learns(const tape *t, tg_tensor x)
{
    return t->net->arrays[x.array].learns;
}

/* The view of the gradient that matches the view x. */
static tg_tensor gradient(const tape *t, tg_tensor x)
{
    assert(t->gradient_of[x.array]);
    x.array = t->gradient_of[x.array];
    return x;
}

/* The same, for an op that is about to write it; `*accumulate` says whether that op must add. */
static tg_tensor claim(tape *t, tg_tensor x, bool *accumulate)
{
    *accumulate = true;
    if (t->gradient_of[x.array]) return gradient(t, x);

    tg_array array = t->net->arrays[x.array];
    char name[TG_NAME_SIZE];
    snprintf(name, sizeof name, "d %.*s", TG_NAME_SIZE - 3, array.name);
    array.storage = array.storage == TG_STORED_WEIGHTS ? TG_STORED_GRADIENTS : TG_STORED_SCRATCH;
    const tg_tensor whole = tg_net_add_array(t->net, name, array);
    t->gradient_of[x.array] = whole.array;
    if (array.storage == TG_STORED_GRADIENTS) return gradient(t, x); /* all zeroed together */

    if (x.dim == whole.dim && x.columns == whole.columns)
        *accumulate = false;
    else
        tg_net_add_op(t->net, TG_OP_ZERO)->rows.y = whole;
    return gradient(t, x);
}

/* For a fused op that can only overwrite, which must then be the array's one reader. */
static tg_tensor claim_alone(tape *t, tg_tensor x)
{
    assert(!t->gradient_of[x.array]);
    bool accumulate = false;
    return claim(t, x, &accumulate);
}

static tg_tensor claim_weight(tape *t, tg_tensor weight)
{
    assert(t->net->arrays[weight.array].storage == TG_STORED_WEIGHTS && learns(t, weight));
    bool accumulate = true;
    return claim(t, weight, &accumulate);
}

/* Appends an op with the forward op's settings. Claim its results first, since a claim may append an op too.
 */
static tg_op *emit(tape *t, tg_op_kind kind, const tg_op *forward, bool accumulate)
{
    tg_op *op = tg_net_add_op(t->net, kind);
    op->heads = forward->heads;
    op->dropout = forward->dropout;
    op->accumulate = accumulate;
    return op;
}

static void gather_gradient(tape *t, const tg_op *op)
{
    const tg_rows_args *a = &op->rows;
    if (!learns(t, a->x)) return;
    bool accumulate = false;
    const tg_tensor dx = claim(t, a->x, &accumulate);
    emit(t, TG_OP_SEGMENT_SUM, op, accumulate)->segment_sum = (tg_segment_sum_args){
        dx, gradient(t, a->y), tg_net_starts(t->net, a->index), tg_net_members(t->net, a->index)};
}

static void product_gradient(tape *t, const tg_op *op)
{
    const tg_product_args *a = &op->product;
    const tg_tensor dy = gradient(t, a->y);
    bool accumulate = false;
    if (learns(t, a->bias)) {
        const tg_tensor d_bias = claim(t, a->bias, &accumulate);
        emit(t, TG_OP_COLUMN_SUM, op, accumulate)->rows = (tg_rows_args){.y = d_bias, .x = dy};
    }
    if (learns(t, a->weight)) {
        const tg_tensor d_weight = claim_weight(t, a->weight);
        emit(t, TG_OP_OUTER, op, true)->outer =
            op->transposed ? (tg_outer_args){d_weight, a->x, dy} : (tg_outer_args){d_weight, dy, a->x};
    }
    if (learns(t, a->x)) {
        const tg_tensor dx = claim(t, a->x, &accumulate);
        tg_op *back = emit(t, TG_OP_PRODUCT, op, accumulate);
        back->product = (tg_product_args){.y = dx, .x = dy, .weight = a->weight};
        back->transposed = !op->transposed;
    }
}

static void encode_gradient(tape *t, const tg_op *op)
{
    const tg_encode_args *a = &op->encode;
    const tg_encode_grad_args args = {
        claim_weight(t, a->weight), claim_weight(t, a->bias), gradient(t, a->y), a->gap, a->weight, a->bias};
    emit(t, TG_OP_ENCODE_GRAD, op, true)->encode_grad = args;
}

static void gru_gradient(tape *t, const tg_op *op)
{
    const tg_gru_args *a = &op->gru;
    tg_gru_grad_args args = {.dy = gradient(t, a->y),
                             .own = a->own,
                             .shared = a->shared,
                             .hidden = a->hidden,
                             .state = a->state,
                             .starts = tg_net_starts(t->net, a->index),
                             .members = tg_net_members(t->net, a->index)};
    args.d_own = claim_alone(t, a->own);
    args.d_shared = claim_alone(t, a->shared);
    args.d_hidden = claim_alone(t, a->hidden);
    emit(t, TG_OP_GRU_GRAD, op, false)->gru_grad = args;
}

static void attend_gradient(tape *t, const tg_op *op)
{
    const tg_attend_args *a = &op->attend;
    tg_attend_grad_args args = {.d_mix = gradient(t, a->mix), .saved = a->saved, .starts = a->starts};
    args.d_query = claim_alone(t, a->query);
    args.d_score = tg_net_scratch(t->net, "d score", a->saved, op->heads);
    memcpy(args.part, a->part, sizeof args.part);
    emit(t, TG_OP_ATTEND_GRAD, op, false)->attend_grad = args;

    for (int p = 0, first = 0; p < TG_PARTS; first += a->part[p++].table.columns) {
        const tg_part part = a->part[p];
        if (!learns(t, part.table)) continue;
        bool accumulate = false;
        const tg_tensor dx = claim(t, part.table, &accumulate);
        emit(t, TG_OP_SPREAD, op, accumulate)->spread =
            (tg_spread_args){.dx = dx,
                             .d_mix = tg_columns(args.d_mix, first, dx.columns),
                             .query = tg_columns(a->query, first, dx.columns),
                             .saved = a->saved,
                             .d_score = args.d_score,
                             .target = a->target,
                             .starts = tg_net_starts(t->net, part.index),
                             .members = tg_net_members(t->net, part.index)};
    }
}

static void norm_gradient(tape *t, const tg_op *op)
{
    const tg_norm_args *a = &op->norm;
    tg_norm_grad_args args = {.dy = gradient(t, a->y), .active = a->active, .gain = a->gain};
    args.dx = claim_alone(t, a->x);
    args.d_gain = claim_weight(t, a->gain);
    args.d_bias = claim_weight(t, a->bias);
    emit(t, TG_OP_NORM_GRAD, op, false)->norm_grad = args;
}

static void score_gradient(tape *t, const tg_op *op)
{
    const tg_score_args *a = &op->score;
    tg_score_grad_args args = {.d_logit = gradient(t, a->logit),
                               .source = a->source,
                               .candidate = a->candidate,
                               .weight = a->weight};
    args.d_source = claim_alone(t, a->source);
    args.d_candidate = claim_alone(t, a->candidate);
    args.d_weight = claim_weight(t, a->weight);
    args.d_bias = claim_weight(t, a->bias);
    emit(t, TG_OP_SCORE_GRAD, op, false)->score_grad = args;
}

void tg_net_differentiate(tg_net *net, tg_tensor loss)
{
    static void (*const rules[TG_OP_KINDS])(tape *, const tg_op *) = {
        [TG_OP_GATHER] = gather_gradient, [TG_OP_PRODUCT] = product_gradient,
        [TG_OP_ENCODE] = encode_gradient, [TG_OP_GRU] = gru_gradient,
        [TG_OP_ATTEND] = attend_gradient, [TG_OP_NORM] = norm_gradient,
        [TG_OP_SCORE] = score_gradient};
    tape t = {.net = net};
    const int last = net->op_count - 1;
    net->scope[0] = '\0';

    const tg_tensor d_logits = claim_alone(&t, net->logits);
    tg_op *seed = tg_net_add_op(net, TG_OP_LOSS);
    seed->loss = (tg_loss_args){loss, d_logits, net->logits, net->step};
    seed->heads = net->candidates;

    for (int i = last; i >= 0; i--) {
        const tg_op *op = &net->ops[i];
        if (!t.gradient_of[op->operand[0].array]) continue;
        assert(rules[op->kind]);
        rules[op->kind](&t, op);
    }
}
