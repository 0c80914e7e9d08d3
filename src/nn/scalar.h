/* The scalar mathematics of the ops, written once for both backends. Compiled as C and as CUDA. */
#pragma once

#include <math.h>

#include "base/element.h"
#include "base/random.h"
#include "nn/op.h"

#define TG_LEAKY_SLOPE 0.2F
#define TG_NORM_EPSILON 1e-5F
#define TG_TURNS_PER_RADIAN 0.15915494309189535

/* Unlike fmaxf, this lets a NaN through to the loss, where it is noticed. */
TG_SCALAR float tg_relu(float x)
{
    return x < 0 ? 0 : x;
}

/* On a CPU, e^x to 3e-7 of its value where x is within 87 of 0, and constant beyond. A library's vector exp
 * is a call, which spills every register of the loop around it. */
TG_SCALAR float tg_exp(float x)
{
#ifdef __CUDACC__
    return expf(x);
#else
    x = copysignf(fabsf(x) > 87 ? 87 : fabsf(x), x);
    const float shift = 0x1.8p23F + 127,
                shifted = x * 1.44269504F + shift; /* its last bits are an exponent */
    const float twos = shifted - shift, rest = x - twos * 0.693359375F + twos * 2.12194440e-4F;
    uint32_t bits;
    float power;
    memcpy(&bits, &shifted, sizeof bits);
    bits <<= 23;
    memcpy(&power, &bits, sizeof power);
    float series = 1.0F / 720;
    series = series * rest + 1.0F / 120;
    series = series * rest + 1.0F / 24;
    series = series * rest + 1.0F / 6;
    series = series * rest + 1.0F / 2;
    series = series * rest + 1;
    return (series * rest + 1) * power;
#endif
}

TG_SCALAR float tg_sigmoid(float x)
{
    return 1 / (1 + tg_exp(-x));
}

/* The absolute error is under 2e-7. */
TG_SCALAR float tg_tanh(float x)
{
    return 2 * tg_sigmoid(2 * x) - 1;
}

TG_SCALAR float tg_softplus(float x)
{
    return tg_relu(x) + log1pf(expf(-fabsf(x)));
}

/* asinh(x), to 3e-7 of the larger of 1 and its value, for |x| up to 1e18. It is x near 0, and a signed
 * logarithm far from it. Unlike a library's, it vectorises. */
TG_SCALAR float tg_asinh(float x)
{
    const float argument = fabsf(x) + sqrtf(x * x + 1);
    uint32_t bits;
    float fraction; /* from the root of a half to the root of 2 */
    memcpy(&bits, &argument, sizeof bits);
    const uint32_t twos = (bits - 0x3f3504f3U) >> 23;
    bits -= twos << 23;
    memcpy(&fraction, &bits, sizeof fraction);
    const float ratio = (fraction - 1) / (fraction + 1), square = ratio * ratio;
    float series = 2.0F / 7;
    series = series * square + 2.0F / 5;
    series = series * square + 2.0F / 3;
    series = series * square + 2;
    return copysignf(series * ratio + (float)(int32_t)twos * 0.693147181F, x);
}

/* One item of SCALE. */
TG_SCALAR float tg_scaled(float x, float center, float factor, float limit, bool compresses)
{
    const float z = (x - center) * factor, above = z < -limit ? -limit : z,
                clipped = above > limit ? limit : above;
    return compresses ? tg_asinh(clipped) : clipped;
}

/* The span from `earlier` to `later`, as a model reads it. */
TG_SCALAR double tg_step_span(const tg_step *step, float stretch, tg_time later, tg_time earlier)
{
    const double units = tg_clock_gap(step->clock, later, earlier) / (step->time_unit * (1.0 + stretch));
    return step->log_time ? asinh(units) : units;
}

/* cos(2 pi turns), to 3e-7. Whole turns come off in float64, where a phase of days still has its fraction.
 * A library's cosine would reduce the angle a second time, so what is left is the sine's series on a quarter
 * turn. */
TG_SCALAR float tg_cos_turns(double turns)
{
    const float x = 6.28318531F * (0.25F - fabsf((float)(turns - rint(turns)))), square = x * x;
    float series = -1.0F / 39916800.0F;
    series = series * square + 1.0F / 362880;
    series = series * square - 1.0F / 5040;
    series = series * square + 1.0F / 120;
    series = series * square - 1.0F / 6;
    return series * square * x + x;
}

/* The slope of the cosine at that phase, per radian. */
TG_SCALAR float tg_cos_slope_turns(double turns)
{
    return tg_cos_turns(turns + 0.25);
}

/* One unit of a GRU cell, from the rows of its products, each of three blocks of `width`. */
typedef struct {
    float reset, update, fresh;
} tg_gru_gates;

TG_SCALAR float tg_gru_gate(const float *own, const float *shared, int column)
{
    return tg_sigmoid(own[column] + shared[column]);
}

TG_SCALAR float tg_gru_fresh(const float *own, const float *shared, int column, float reset, float hidden)
{
    return tg_tanh(own[column] + shared[column] + reset * hidden);
}

TG_SCALAR tg_gru_gates tg_gru_gates_at(const float *gates, int width, int i)
{
    const tg_gru_gates unit = {gates[i], gates[width + i], gates[2 * width + i]};
    return unit;
}

TG_SCALAR float tg_gru_output(tg_gru_gates gates, float state)
{
    return gates.fresh + gates.update * (state - gates.fresh);
}

/* The gradients of the three gates' inputs. That of `hidden` is `fresh` times the reset gate. */
TG_SCALAR tg_gru_gates tg_gru_gradient(tg_gru_gates gates, float state, float hidden, float dy)
{
    tg_gru_gates d;
    d.fresh = dy * (1 - gates.update) * (1 - gates.fresh * gates.fresh);
    d.update = dy * (state - gates.fresh) * gates.update * (1 - gates.update);
    d.reset = d.fresh * hidden * gates.reset * (1 - gates.reset);
    return d;
}

/* A block of random bits decides eight units, with 16 bits each. */
enum { TG_UNITS_PER_DRAW = 8 };

typedef struct {
    uint64_t key;
    uint32_t purpose, threshold; /* a unit whose bits are below the threshold is dropped */
    float scale;
} tg_dropout;

TG_SCALAR float tg_dropout_scale(float share)
{
    return 1 / (1 - share);
}

TG_SCALAR tg_dropout tg_dropout_of(float share, uint32_t purpose, const tg_step *step)
{
    if (!step->training) share = 0;
    const tg_dropout dropout = {step->key, purpose, (uint32_t)ceilf(share * 65536), tg_dropout_scale(share)};
    return dropout;
}

/* The bits that decide `unit` of `subject`, and the seven others of its group. */
TG_RANDOM tg_random_block tg_dropout_draw(tg_dropout dropout, uint64_t subject, int unit)
{
    return tg_random(dropout.key, dropout.purpose, subject, (uint32_t)unit / TG_UNITS_PER_DRAW);
}

/* A word has the bits of two units. */
TG_SCALAR uint32_t tg_half_of(uint32_t word, int unit)
{
    return unit & 1 ? word >> 16 : word & 0xffff;
}

/* The words are chosen by comparison, so that on a GPU they stay in registers. */
TG_SCALAR uint32_t tg_unit_bits(tg_random_block draw, int unit)
{
    const uint32_t low = unit & 2 ? draw.word[1] : draw.word[0],
                   high = unit & 2 ? draw.word[3] : draw.word[2];
    return tg_half_of(unit & 4 ? high : low, unit);
}

TG_SCALAR float tg_kept_factor(tg_dropout dropout, uint32_t bits)
{
    return bits < dropout.threshold ? 0 : dropout.scale;
}

/* What `unit` is multiplied by. */
TG_SCALAR float tg_dropout_factor(tg_dropout dropout, tg_random_block draw, int unit)
{
    return tg_kept_factor(dropout, tg_unit_bits(draw, unit));
}

/* RANDOM_ROWS is uniform, in whole steps so that every backend has the same bits. */
TG_RANDOM tg_random_block tg_feature_draw(uint64_t subject, int unit)
{
    return tg_random(0, TG_DRAW_FEATURES, subject, (uint32_t)unit / TG_UNITS_PER_DRAW);
}

TG_SCALAR float tg_random_feature(tg_random_block draw, int unit)
{
    return (float)(2 * (int)tg_unit_bits(draw, unit) - 65535) * (1.7320508F / 65536);
}

TG_SCALAR tg_time tg_time_at(tg_tensor since, tg_row row)
{
    tg_time time;
    memcpy(&time, tg_at(since, row), sizeof time);
    return time;
}

/* One row of IDLE, or of IDLE_SHARE. */
TG_SCALAR void tg_idle_row(const tg_idle_args *idle, tg_row row, int repeats, bool share)
{
    const tg_step *step = tg_step_in(idle->step);
    const tg_time now = ((const tg_time *)idle->time.data)[row / repeats];
    const float stretch = idle->stretch.data ? *tg_at(idle->stretch, row / repeats) : 0;
    const double gap =
        tg_step_span(step, stretch, now, tg_time_at(idle->since, tg_index_at(idle->index, row)));
    if (share)
        *tg_at(idle->gap, row) = (float)(gap / (tg_step_span(step, stretch, now, 0) + 1));
    else
        ((double *)idle->gap.data)[row] = gap;
}

/* The similar node at one of a node's places, if it counts towards the node's blend, or TG_NO_ROW. */
TG_SCALAR tg_row tg_fresher_similar_node(const tg_mitigate_args *a, tg_row node, int places, int place)
{
    const tg_row similar_node = tg_index_at(a->similar, (int64_t)node * places + place);
    return similar_node != TG_NO_ROW &&
                   tg_time_at(a->similar_since, similar_node) > tg_time_at(a->since, node)
               ? similar_node
               : (tg_row)TG_NO_ROW;
}

TG_SCALAR float tg_blend(const tg_step *step, float own, float peers_sum, int similar)
{
    return similar ? step->own_share * own + (1 - step->own_share) * (peers_sum / (float)similar) : own;
}

TG_SCALAR tg_element tg_packed_element(tg_op_kind kind)
{
    return kind == TG_OP_FROM_FLOAT16 ? TG_FLOAT16 : TG_UINT8;
}
