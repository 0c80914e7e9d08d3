/* The ops that models are made of, and all that a backend has to compute. Compiled as C and as CUDA.
 *
 * Arrays are row-major float32 on the device unless an op says otherwise. In each op the results come first.
 * An `index` is one tg_row per row, in which padding has TG_NO_ROW; GATHER makes that a row of zeros. Its
 * inverse is `starts` and `members`: the rows that point at r are members[starts[r]] up to members[starts[r +
 * 1]], ascending. Sums follow that order, so no backend needs atomics. */
#pragma once

#include "base/time.h"

/* A view of an array. An operand that is left out is all zero. It has no padding, so ops compare as bytes. */
typedef struct {
    void *data;
    tg_row rows;
    int32_t columns, stride; /* in items */
    /* From these a program fills in `data` and `rows` for each step. Backends ignore them. */
    int16_t array, dim;
    int64_t offset;
} tg_tensor;

/* An optimizer's settings, each of which does nothing at 0. */
typedef struct {
    float momentum;
    float penalty;   /* this much of a weight is added to its gradient */
    float shrinkage; /* this much of a weight, times the rate, is taken off it */
    float clip_norm;
    bool nesterov;
} tg_descent;

/* The numbers that change with every step. They live on the device, since a captured graph freezes arguments.
 */
typedef struct {
    tg_clock clock;
    uint64_t key;                              /* of this epoch's random draws */
    bool training;                             /* else dropout is off */
    tg_row events;                             /* this rank's, without padding */
    float event_weight;                        /* 1 / the step's events on all ranks */
    float rate;                                /* the learning rate */
    float first_correction, second_correction; /* Adam's 1 - beta^t */
    tg_descent descent;
    /* For MITIGATE. */
    tg_time first_time; /* of the step's events on all ranks */
    double idle_limit;
    float own_share;
} tg_step;

/* Whether a node whose memory has that time is idle. */
TG_SCALAR bool tg_is_idle(const tg_step *step, tg_time since)
{
    return tg_clock_gap(step->clock, step->first_time, since) > step->idle_limit;
}

typedef enum {
    TG_OP_ZERO,
    TG_OP_GATHER,
    TG_OP_SCATTER,
    TG_OP_SEGMENT_SUM,
    TG_OP_PRODUCT,
    TG_OP_OUTER,
    TG_OP_COLUMN_SUM,
    TG_OP_IDLE,
    TG_OP_ENCODE,
    TG_OP_ENCODE_GRAD,
    TG_OP_GRU,
    TG_OP_GRU_GRAD,
    TG_OP_ATTEND,
    TG_OP_ATTEND_GRAD,
    TG_OP_SPREAD,
    TG_OP_NORM,
    TG_OP_NORM_GRAD,
    TG_OP_SCORE,
    TG_OP_SCORE_GRAD,
    TG_OP_LOSS,
    TG_OP_LENGTH,
    TG_OP_SGD,
    TG_OP_ADAM,
    TG_OP_RMSPROP,
    TG_OP_ADAGRAD,
    TG_OP_FROM_FLOAT16,
    TG_OP_FROM_UINT8,
    TG_OP_MITIGATE,
    TG_OP_KINDS
} tg_op_kind;

/* ZERO: y = 0.
 * GATHER: y[i] = x[index[i]], or += with `accumulate`. A plain copy keeps every bit, so rows may hold times.
 * SCATTER: y[index[i]] = x[i], likewise, for distinct indices; TG_NO_ROW is skipped.
 * COLUMN_SUM: the one row y = the sum of x's rows, or += with `accumulate`.
 * LENGTH: the one item y = the Euclidean length of the one row x.
 * FROM_FLOAT16, FROM_UINT8: y[i] = the packed row x[i], as floats. */
typedef struct {
    tg_tensor y, x, index;
} tg_rows_args;

/* y[r] = the sum of x's rows that are members of r, or += with `accumulate`: the gradient of GATHER. */
typedef struct {
    tg_tensor y, x, starts, members;
} tg_segment_sum_args;

/* y = x weight^T + bias, or x weight with `transposed`, or += (and no bias) with `accumulate`. With several
 * `heads`, x and y are cut into that many blocks of columns and the weight into blocks of rows. */
typedef struct {
    tg_tensor y, x, weight, bias;
} tg_product_args;

/* d_weight += left^T right, cut into `heads` like PRODUCT. */
typedef struct {
    tg_tensor d_weight, left, right;
} tg_outer_args;

/* gap[i] (double) = time[i] (tg_time) - the tg_time that starts at since[index[i]]. */
typedef struct {
    tg_tensor gap, time, since, index, step;
} tg_idle_args;

/* y[n] = state[n]; but for an idle node, own_share state[n] + (1 - own_share) (the mean state of those of its
 * peers whose time is later than its own), if it has any such. A node has `heads` places in the index
 * `peers`. Times are as IDLE's. */
typedef struct {
    tg_tensor y, state, since, peer_state, peer_since, peers, step;
} tg_mitigate_args;

/* y[i] = cos(weight gap[i] + bias), with the phase in float64. Without `gap` (double), it is zero. */
typedef struct {
    tg_tensor y, gap, weight, bias;
} tg_encode_args;

typedef struct {
    tg_tensor d_weight, d_bias; /* += */
    tg_tensor dy, gap, weight, bias;
} tg_encode_grad_args;

/* A GRU cell whose products are done: for row i of node n = index[i], the input's is own[i] + shared[n] and
 * the state's is hidden[n], each in PyTorch's order (reset, update, new). Every row has a node. */
typedef struct {
    tg_tensor y, own, shared, hidden, state, index;
} tg_gru_args;

typedef struct {
    tg_tensor d_own, d_shared, d_hidden, dy, own, shared, hidden, state, starts, members;
} tg_gru_grad_args;

/* Edge j's input is x_j = [part 0, part 1, part 2, 1, zeros], where a part is table[index[j]], or table[j]
 * without an index, or nothing. The 1 carries the biases of Key and Value. */
enum { TG_PARTS = 3 };
typedef struct {
    tg_tensor table, index;
} tg_part;

/* Attention with Key and Value moved off the edges. Target t has edges starts[t] up to starts[t + 1], and
 * `query` and `mix` have one block as wide as x_j for each of the `heads`:
 *     mix = sum of w_j x_j,  w = dropout(a),  a = softmax(LeakyReLU(query . x_j)).
 * `saved` keeps three blocks per edge, one column a head: w, a, and the LeakyReLU's slope. Dropout is drawn
 * for subject[t] (uint64). `target` is the index from edges to targets. */
typedef struct {
    tg_tensor mix, saved, query, starts, target, subject, step;
    tg_part part[TG_PARTS];
} tg_attend_args;

/* d_score is the gradient of query . x_j, per edge and head. */
typedef struct {
    tg_tensor d_query, d_score, d_mix, saved, starts;
    tg_part part[TG_PARTS];
} tg_attend_grad_args;

/* The gradient of one part of ATTEND. dx[r] = (or += with `accumulate`) the sum, over the edges j that are
 * members of r and over the `heads`, of w_j d_mix[target[j]] + d_score_j query[target[j]]. Without `starts`,
 * r's one edge is r. `d_mix` and `query` are the part's columns in the first head; the next head's are stride
 * / heads further. */
typedef struct {
    tg_tensor dx, d_mix, query, saved, d_score, target, starts, members;
} tg_spread_args;

/* active = ReLU(dropout(x)), drawn for subject[i]; y = LayerNorm(active). */
typedef struct {
    tg_tensor y, active, x, gain, bias, subject, step;
} tg_norm_args;

typedef struct {
    tg_tensor dx, d_gain, d_bias; /* the last two += */
    tg_tensor dy, active, gain;
} tg_norm_grad_args;

/* logit[c] = weight . ReLU(source[c / C] + candidate[c]) + bias, where each source has C = `heads`
 * candidates. */
typedef struct {
    tg_tensor logit, source, candidate, weight, bias;
} tg_score_args;

typedef struct {
    tg_tensor d_source, d_candidate, d_weight, d_bias; /* the last two += */
    tg_tensor d_logit, source, candidate, weight;
} tg_score_grad_args;

/* This rank's share of the mean binary cross-entropy of the positives plus that of the negatives. An event
 * has `heads` logits, its positive first. Padding gets no gradient. */
typedef struct {
    tg_tensor loss, d_logit, logit, step;
} tg_loss_args;

/* SGD, ADAM, RMSPROP, ADAGRAD: one step on one long row, as nn/optimizer.h has it. `first` is ADAM's mean of
 * the gradients, or the momentum that SGD and RMSPROP may have; all but SGD keep squares in `second`. With
 * their `length`, the gradients are clipped. */
typedef struct {
    tg_tensor weights, first, second, gradients, length, step;
} tg_optimize_args;

enum { TG_OPERANDS = sizeof(tg_attend_args) / sizeof(tg_tensor) };

typedef struct {
    tg_op_kind kind;
    int32_t heads;
    float dropout;
    uint16_t purpose; /* of the dropout's draws */
    bool accumulate, transposed;
    union {
        tg_tensor operand[TG_OPERANDS];
        tg_rows_args rows;
        tg_segment_sum_args segment_sum;
        tg_product_args product;
        tg_outer_args outer;
        tg_idle_args idle;
        tg_mitigate_args mitigate;
        tg_encode_args encode;
        tg_encode_grad_args encode_grad;
        tg_gru_args gru;
        tg_gru_grad_args gru_grad;
        tg_attend_args attend;
        tg_attend_grad_args attend_grad;
        tg_spread_args spread;
        tg_norm_args norm;
        tg_norm_grad_args norm_grad;
        tg_score_args score;
        tg_score_grad_args score_grad;
        tg_loss_args loss;
        tg_optimize_args optimize;
    };
} tg_op;

/* An op with every byte zero but its kind. An initialiser clears only the member of the union that it names.
 */
TG_SCALAR tg_op tg_op_of(tg_op_kind kind)
{
    tg_op op;
    memset(&op, 0, sizeof op);
    op.kind = kind;
    op.heads = 1;
    return op;
}

const char *tg_op_name(tg_op_kind kind);

/* How many of its first operands an op writes. */
int tg_op_results(tg_op_kind kind);

TG_SCALAR tg_tensor tg_tensor_of(const void *data, tg_row rows, int32_t columns)
{
    const tg_tensor tensor = {(void *)data, rows, columns, columns, 0, 0, 0};
    return tensor;
}

TG_SCALAR float *tg_at(tg_tensor tensor, int64_t row)
{
    return (float *)tensor.data + row * tensor.stride;
}

TG_SCALAR tg_row tg_index_at(tg_tensor index, int64_t row)
{
    return ((const tg_row *)index.data)[row];
}

TG_SCALAR const float *tg_part_at(tg_part part, tg_row edge)
{
    return tg_at(part.table, part.index.data ? tg_index_at(part.index, edge) : edge);
}

TG_SCALAR const tg_step *tg_step_in(tg_tensor step)
{
    return (const tg_step *)step.data;
}

TG_SCALAR uint64_t tg_subject_at(tg_tensor subject, tg_row row)
{
    return ((const uint64_t *)subject.data)[row];
}

TG_SCALAR double tg_gap_at(tg_tensor gap, tg_row row)
{
    return gap.data ? ((const double *)gap.data)[row] : 0.0;
}
