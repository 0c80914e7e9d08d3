/* The specification's gradient ops against central differences of its forward ops. */
#include "spec/probe.h"
#include "unit.h"

/* The gradient of x, from `dy` of the rows that `index` took from it. */
static void check_gathered(probe *p, tg_tensor x, tg_tensor dy, tg_tensor index)
{
    const tg_tensor dx = zeros_like(p, x);
    tg_op op = backward(p, index.data ? TG_OP_SEGMENT_SUM : x.stride ? TG_OP_GATHER : TG_OP_COLUMN_SUM);
    if (index.data)
        op.segment_sum = (tg_segment_sum_args){dx, dy, inverse(p, index, TG_FILL_STARTS),
                                               inverse(p, index, TG_FILL_MEMBERS)};
    else
        op.rows = (tg_rows_args){.y = dx, .x = dy};
    spec_run(&op);
    assert_gradient(p, x, dx);
}

static void check_bias(probe *p, tg_tensor bias)
{
    bias.stride = 0;
    if (bias.data) check_gathered(p, bias, p->dy, (tg_tensor){0});
}

static void check_gather(probe *p)
{
    check_gathered(p, p->forward.rows.x, p->dy, p->forward.rows.index);
}

static void check_product(probe *p)
{
    const tg_product_args a = p->forward.product;
    const bool transposed = p->forward.transposed;
    tg_op op = backward(p, TG_OP_WEIGHT_GRAD);
    op.weight_grad =
        (tg_weight_grad_args){zeros_like(p, a.weight), transposed ? a.x : p->dy, transposed ? p->dy : a.x};
    spec_run(&op);
    assert_gradient(p, a.weight, op.weight_grad.d_weight);

    op = backward(p, TG_OP_PRODUCT);
    op.product = (tg_product_args){.y = zeros_like(p, a.x), .x = p->dy, .weight = a.weight};
    op.transposed = !transposed;
    spec_run(&op);
    assert_gradient(p, a.x, op.product.y);
    check_bias(p, a.bias);
}

static void check_encode(probe *p)
{
    const tg_encode_args a = p->forward.encode;
    tg_op op = backward(p, TG_OP_ENCODE_GRAD);
    op.encode_grad =
        (tg_encode_grad_args){zeros_like(p, a.weight), zeros_like(p, a.bias), p->dy, a.gap, a.weight, a.bias};
    spec_run(&op);
    assert_gradient(p, a.weight, op.encode_grad.d_weight);
    assert_gradient(p, a.bias, op.encode_grad.d_bias);
}

static void check_gru(probe *p)
{
    const tg_gru_args a = p->forward.gru;
    tg_op op = backward(p, TG_OP_GRU_GRAD);
    op.gru_grad = (tg_gru_grad_args){zeros_like(p, a.own),
                                     zeros_like(p, a.shared),
                                     zeros_like(p, a.hidden),
                                     p->dy,
                                     a.gates,
                                     a.hidden,
                                     a.state,
                                     inverse(p, a.index, TG_FILL_STARTS),
                                     inverse(p, a.index, TG_FILL_MEMBERS)};
    spec_run(&op);
    assert_gradient(p, a.own, op.gru_grad.d_own);
    assert_gradient(p, a.shared, op.gru_grad.d_shared);
    assert_gradient(p, a.hidden, op.gru_grad.d_hidden);
}

static tg_tensor columns_from(tg_tensor x, int first)
{
    x.data = spec_at(x, 0) + first;
    return x;
}

static void check_attend(probe *p)
{
    tg_attend_args *a = &p->forward.attend;
    a->query = random_like(p, a->query, 3); /* the case's own gives scores of exactly zero, at the kink */
    spec_run(&p->forward);
    const tg_tensor d_score = zeros_like(p, a->saved);
    tg_op op = backward(p, TG_OP_ATTEND_GRAD);
    op.attend_grad = (tg_attend_grad_args){
        zeros_like(p, a->query), d_score, p->dy, a->saved, a->starts, {a->part[0], a->part[1], a->part[2]}};
    spec_run(&op);
    assert_gradient(p, a->query, op.attend_grad.d_query);

    for (int k = 0, first = 0; k < TG_PARTS; first += a->part[k++].table.columns) {
        const tg_part part = a->part[k];
        if (!part.table.data) continue;
        op = backward(p, TG_OP_ATTEND_INPUT_GRAD);
        op.attend_input_grad = (tg_attend_input_grad_args){zeros_like(p, part.table),
                                                           columns_from(p->dy, first),
                                                           columns_from(a->query, first),
                                                           a->saved,
                                                           d_score,
                                                           a->target,
                                                           inverse(p, part.index, TG_FILL_STARTS),
                                                           inverse(p, part.index, TG_FILL_MEMBERS)};
        spec_run(&op);
        assert_gradient(p, part.table, op.attend_input_grad.dx);
    }
}

static void check_gat_attend(probe *p)
{
    tg_gat_attend_args *a = &p->forward.gat_attend;
    a->own = random_like(p, a->own, 3); /* off the kink, likewise */
    spec_run(&p->forward);
    tg_tensor d_score = zeros_like(p, a->saved);
    d_score.columns = p->forward.heads;
    tg_op op = backward(p, TG_OP_GAT_ATTEND_GRAD);
    op.gat_attend_grad = (tg_gat_attend_grad_args){
        zeros_like(p, a->own), d_score, p->dy, a->saved, a->table, a->starts, a->index};
    spec_run(&op);
    assert_gradient(p, a->own, op.gat_attend_grad.d_own);
    check_gathered(p, a->other, d_score, a->index);
    check_bias(p, a->bias);

    op = backward(p, TG_OP_GAT_INPUT_GRAD);
    op.gat_input_grad = (tg_gat_input_grad_args){zeros_like(p, a->table),
                                                 p->dy,
                                                 a->saved,
                                                 a->target,
                                                 inverse(p, a->index, TG_FILL_STARTS),
                                                 inverse(p, a->index, TG_FILL_MEMBERS)};
    spec_run(&op);
    assert_gradient(p, a->table, op.gat_input_grad.dx);
}

/* A tie of two rows is a kink. The ties that are left are of edges to one row, which hubs make common. */
static void check_aggregate(probe *p)
{
    tg_aggregate_args *a = &p->forward.aggregate;
    a->table = random_like(p, a->table, 3);
    spec_run(&p->forward);
    tg_op op = backward(p, TG_OP_AGGREGATE_GRAD);
    op.aggregate_grad = (tg_aggregate_grad_args){zeros_like(p, a->table),
                                                 p->dy,
                                                 a->y,
                                                 a->saved,
                                                 a->table,
                                                 a->starts,
                                                 a->target,
                                                 inverse(p, a->index, TG_FILL_STARTS),
                                                 inverse(p, a->index, TG_FILL_MEMBERS)};
    spec_run(&op);
    assert_gradient(p, a->table, op.aggregate_grad.dx);
    if (!a->own.data) return;

    op.aggregate_grad =
        (tg_aggregate_grad_args){.dx = zeros_like(p, a->own), .dy = p->dy, .edges = a->starts};
    spec_run(&op);
    assert_gradient(p, a->own, op.aggregate_grad.dx);
}

static void check_lstm(probe *p)
{
    const tg_lstm_args a = p->forward.lstm;
    tg_op op = backward(p, TG_OP_LSTM_GRAD);
    op.lstm_grad = (tg_lstm_grad_args){zeros_like(p, a.input),
                                       zeros_like(p, a.hidden),
                                       zeros_like(p, a.before),
                                       p->dy,
                                       a.input,
                                       a.hidden,
                                       a.before,
                                       a.starts};
    spec_run(&op);
    assert_gradient(p, a.input, op.lstm_grad.d_input);
    assert_gradient(p, a.hidden, op.lstm_grad.d_hidden);
    assert_gradient(p, a.before, op.lstm_grad.d_before);
}

static void check_activate(probe *p)
{
    const tg_activate_args a = p->forward.activate;
    tg_op op = backward(p, TG_OP_ACTIVATE_GRAD);
    op.activate = (tg_activate_args){zeros_like(p, a.x), a.x, p->dy, a.subject, a.step};
    spec_run(&op);
    assert_gradient(p, a.x, op.activate.y);
}

static void check_multiply(probe *p)
{
    const tg_multiply_args a = p->forward.multiply;
    tg_op op = backward(p, TG_OP_MULTIPLY);
    op.multiply = (tg_multiply_args){zeros_like(p, a.left), p->dy, a.right};
    spec_run(&op);
    assert_gradient(p, a.left, op.multiply.y);

    op.variant = 0;
    op.multiply.right = a.left;
    spec_run(&op);
    assert_gradient(p, a.right, op.multiply.y);
}

static void check_norm(probe *p)
{
    const tg_norm_args a = p->forward.norm;
    tg_op op = backward(p, TG_OP_NORM_GRAD);
    op.norm_grad = (tg_norm_grad_args){zeros_like(p, a.x),
                                       zeros_like(p, a.gain),
                                       a.bias.data ? zeros_like(p, a.bias) : a.bias,
                                       p->dy,
                                       a.active.data ? a.active : a.x,
                                       a.gain};
    spec_run(&op);
    assert_gradient(p, a.x, op.norm_grad.dx);
    assert_gradient(p, a.gain, op.norm_grad.d_gain);
    if (a.bias.data) assert_gradient(p, a.bias, op.norm_grad.d_bias);
}

static void check_score(probe *p)
{
    const tg_score_args a = p->forward.score;
    tg_op op = backward(p, TG_OP_SCORE_GRAD);
    op.score_grad = (tg_score_grad_args){zeros_like(p, a.source),
                                         zeros_like(p, a.candidate),
                                         zeros_like(p, a.weight),
                                         zeros_like(p, a.bias),
                                         p->dy,
                                         a.source,
                                         a.candidate,
                                         a.weight};
    spec_run(&op);
    assert_gradient(p, a.source, op.score_grad.d_source);
    assert_gradient(p, a.candidate, op.score_grad.d_candidate);
    assert_gradient(p, a.weight, op.score_grad.d_weight);
    assert_gradient(p, a.bias, op.score_grad.d_bias);
}

static void check_loss(probe *p)
{
    *spec_at(p->dy, 0) = 1;
    assert_gradient(p, p->forward.loss.logit, p->forward.loss.d_logit);
}

/* Left out: what isn't a number, gaps that a nudge would turn by whole cycles, and cases so large that some
 * unit is within a nudge of its kink. */
static void gradient_ops_match_finite_differences(void **state)
{
    (void)state;
    static void (*const checks[TG_OP_KINDS])(probe *) = {[TG_OP_GATHER] = check_gather,
                                                         [TG_OP_PRODUCT] = check_product,
                                                         [TG_OP_ENCODE] = check_encode,
                                                         [TG_OP_GRU] = check_gru,
                                                         [TG_OP_ATTEND] = check_attend,
                                                         [TG_OP_NORM] = check_norm,
                                                         [TG_OP_SCORE] = check_score,
                                                         [TG_OP_LOSS] = check_loss,
                                                         [TG_OP_GAT_ATTEND] = check_gat_attend,
                                                         [TG_OP_AGGREGATE] = check_aggregate,
                                                         [TG_OP_LSTM] = check_lstm,
                                                         [TG_OP_ACTIVATE] = check_activate,
                                                         [TG_OP_MULTIPLY] = check_multiply};
    int checked[TG_OP_KINDS] = {0};
    for (int number = 0; number < tg_case_count; number++) {
        const tg_case_shape shape = tg_case_shapes[number];
        if (!checks[shape.kind] || shape.flags & (TG_CASE_BITS | TG_CASE_EXTREME) || shape.rows > 1000)
            continue;
        tg_case c;
        tg_outcome start;
        tg_arrays wide;
        assert_ok(tg_case_create(&c, number));
        assert_ok(tg_outcome_create(&start, &c));
        probe p = {.c = &c};
        p.forward = spec_widen(&c, &start.after[0], &wide, &p.arena);
        p.forward.accumulate = false;
        p.dy = random_like(&p, p.forward.operand[0], 0);
        spec_run(&p.forward);
        checks[shape.kind](&p);
        checked[shape.kind] += shape.rows > 1;
        tg_arena_release(&p.arena);
        tg_outcome_destroy(&start);
        tg_case_destroy(&c);
    }
    for (tg_op_kind kind = 0; kind < TG_OP_KINDS; kind++) assert_true(!checks[kind] || checked[kind]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(gradient_ops_match_finite_differences)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
