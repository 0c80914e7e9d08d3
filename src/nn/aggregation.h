/* The scalar mathematics of AGGREGATE and LSTM. Compiled as C and as CUDA. */
#pragma once

#include "nn/scalar.h"

#define TG_STD_EPSILON 1e-5F

/* What a sum over `edges` edges is multiplied by. */
TG_SCALAR float tg_aggregate_scale(tg_reduction kind, tg_row edges)
{
    if (kind == TG_REDUCE_SUM) return 1;
    return 1 / (float)(kind == TG_REDUCE_WITH_OWN ? edges + 1 : edges ? edges : 1);
}

TG_SCALAR bool tg_reduction_is_linear(tg_reduction kind)
{
    return kind < TG_REDUCE_MAX;
}

/* The more extreme of two. A NaN in `x` gets through. */
TG_SCALAR float tg_extreme(tg_reduction kind, float best, float x)
{
    return (kind == TG_REDUCE_MAX ? best >= x : best <= x) ? best : x;
}

/* How the result y of a reduction that isn't linear changes with one of its inputs. */
TG_SCALAR float tg_aggregate_slope(tg_reduction kind, float x, float y, float saved, float scale)
{
    if (kind == TG_REDUCE_STD) return scale * (x - saved) / y;
    return x == y ? 1 / saved : 0;
}

/* One unit of an LSTM cell, from the rows of its two products. */
typedef struct {
    float input, forget, fresh, output;
} tg_lstm_gates;

TG_SCALAR tg_lstm_gates tg_lstm_gates_at(const float *input, const float *hidden, int width, int i)
{
    tg_lstm_gates gates;
    gates.input = tg_sigmoid(input[i] + hidden[i]);
    gates.forget = tg_sigmoid(input[width + i] + hidden[width + i]);
    gates.fresh = tg_tanh(input[2 * width + i] + hidden[2 * width + i]);
    gates.output = tg_sigmoid(input[3 * width + i] + hidden[3 * width + i]);
    return gates;
}

TG_SCALAR float tg_lstm_cell(tg_lstm_gates gates, float cell)
{
    return gates.forget * cell + gates.input * gates.fresh;
}

/* The gradients of the gates' inputs, and of the earlier cell. */
typedef struct {
    tg_lstm_gates gates;
    float cell;
} tg_lstm_slopes;

TG_SCALAR tg_lstm_slopes tg_lstm_gradient(tg_lstm_gates gates, float cell, float d_state, float d_cell)
{
    const float squashed = tg_tanh(tg_lstm_cell(gates, cell));
    d_cell += d_state * gates.output * (1 - squashed * squashed);
    tg_lstm_slopes d;
    d.gates.input = d_cell * gates.fresh * gates.input * (1 - gates.input);
    d.gates.forget = d_cell * cell * gates.forget * (1 - gates.forget);
    d.gates.fresh = d_cell * gates.input * (1 - gates.fresh * gates.fresh);
    d.gates.output = d_state * squashed * gates.output * (1 - gates.output);
    d.cell = d_cell * gates.forget;
    return d;
}

/* A target's edge number `place`, or TG_NO_ROW if it has no more than that. */
TG_SCALAR tg_row tg_edge_at(tg_tensor starts, tg_row target, int place)
{
    const tg_row edge = tg_index_at(starts, target) + place;
    return edge < tg_index_at(starts, target + 1) ? edge : (tg_row)TG_NO_ROW;
}
