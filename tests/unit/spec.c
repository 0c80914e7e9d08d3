#include "spec.h"

#include <math.h>

#include "base/random.h"
#include "unit.h"

/* Item `i` of a row, where an operand that is left out and TG_NO_ROW give zero. */
static double item(tg_tensor tensor, int64_t row, int64_t i)
{
    return tensor.data && row != TG_NO_ROW ? spec_at(tensor, row)[i] : 0;
}

static void clear(tg_tensor y)
{
    for (tg_row row = 0; row < y.rows; row++)
        for (int i = 0; i < y.columns; i++) spec_at(y, row)[i] = 0;
}

static double sigmoid(double x)
{
    return 0.5 + 0.5 * tanh(x / 2);
}

/* Unit u has the 16 bits number u % 8 of Philox's block number u / 8. */
static double dropout_factor(const tg_op *op, tg_tensor step, tg_tensor subjects, tg_row row, int unit)
{
    const tg_step *s = step.data;
    if (!s->training || op->dropout == 0) return 1;
    const uint64_t subject = ((const uint64_t *)subjects.data)[row];
    const tg_random_block block = tg_random(s->key, op->purpose, subject, (uint32_t)unit / 8);
    const uint32_t bits = block.word[unit % 8 / 2] >> 16 * (unit % 2) & 0xffff;
    return bits / 65536.0 < op->dropout ? 0 : 1 / (1 - (double)op->dropout);
}

/* ---- Rows and products ---- */

static void zero(const tg_op *op)
{
    clear(op->rows.y);
}

static void gather(const tg_op *op)
{
    const tg_rows_args a = op->rows;
    for (tg_row row = 0; row < a.y.rows; row++)
        for (int i = 0; i < a.y.columns; i++) {
            const double x = item(a.x, tg_index_at(a.index, row), i);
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

static void outer(const tg_op *op)
{
    const tg_outer_args a = op->outer;
    const int outputs = a.d_weight.rows / op->heads, inputs = a.d_weight.columns;
    for (tg_row row = 0; row < a.left.rows; row++)
        for (int o = 0; o < a.d_weight.rows; o++)
            for (int i = 0; i < inputs; i++)
                spec_at(a.d_weight, o)[i] +=
                    item(a.left, row, o) * item(a.right, row, o / outputs * inputs + i);
}

/* ---- Time and memory ---- */

/* Ordinals count the doubles outwards from zero, which is at 2^63. */
static double real_stamp(uint64_t ordinal)
{
    const uint64_t middle = (uint64_t)1 << 63, bits = ordinal < middle ? middle - ordinal : ordinal - middle;
    double size;
    memcpy(&size, &bits, sizeof size);
    return ordinal < middle ? -size : size;
}

static uint64_t time_in(tg_tensor times, tg_row row)
{
    uint64_t time;
    memcpy(&time, tg_at(times, row), sizeof time);
    return time;
}

static double time_between(tg_clock clock, uint64_t now, uint64_t since)
{
    return clock.integer ? (double)((long double)now - (long double)since)
                         : real_stamp(clock.origin + now) - real_stamp(clock.origin + since);
}

static void idle(const tg_op *op)
{
    const tg_idle_args a = op->idle;
    const tg_clock clock = ((const tg_step *)a.step.data)->clock;
    for (tg_row row = 0; row < a.gap.rows; row++)
        *spec_at(a.gap, row) = time_between(clock, ((const uint64_t *)a.time.data)[row],
                                            time_in(a.since, tg_index_at(a.index, row)));
}

static void mitigate(const tg_op *op)
{
    const tg_mitigate_args a = op->mitigate;
    const tg_step *step = a.step.data;
    for (tg_row node = 0; node < a.y.rows; node++)
        for (int i = 0; i < a.y.columns; i++) {
            const uint64_t since = time_in(a.since, node);
            double sum = 0, count = 0;
            for (int place = 0; place < op->heads; place++) {
                const tg_row peer = tg_index_at(a.peers, (int64_t)node * op->heads + place);
                if (peer == TG_NO_ROW || time_in(a.peer_since, peer) <= since) continue;
                sum += item(a.peer_state, peer, i);
                count++;
            }
            const bool blended =
                count > 0 && time_between(step->clock, step->first_time, since) > step->idle_limit;
            const double own = item(a.state, node, i);
            spec_at(a.y, node)[i] =
                blended ? step->own_share * own + (1.0 - step->own_share) * sum / count : own;
        }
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

static void encode(const tg_op *op)
{
    const tg_encode_args a = op->encode;
    for (tg_row row = 0; row < a.y.rows; row++)
        for (int i = 0; i < a.y.columns; i++)
            spec_at(a.y, row)[i] = cos(item(a.weight, 0, i) * item(a.gap, row, 0) + item(a.bias, 0, i));
}

static void encode_grad(const tg_op *op)
{
    const tg_encode_grad_args a = op->encode_grad;
    for (tg_row row = 0; row < a.dy.rows; row++)
        for (int i = 0; i < a.dy.columns; i++) {
            const double gap = item(a.gap, row, 0);
            const double d_phase = -item(a.dy, row, i) * sin(item(a.weight, 0, i) * gap + item(a.bias, 0, i));
            spec_at(a.d_weight, 0)[i] += d_phase * gap;
            spec_at(a.d_bias, 0)[i] += d_phase;
        }
}

typedef struct {
    double r, z, n;
} gates;

static gates gates_of(const double *own, const double *shared, const double *hidden, int width, int i)
{
    const int z = width + i, n = 2 * width + i;
    const double r = sigmoid(own[i] + shared[i] + hidden[i]);
    return (gates){r, sigmoid(own[z] + shared[z] + hidden[z]), tanh(own[n] + shared[n] + r * hidden[n])};
}

static void gru(const tg_op *op)
{
    const tg_gru_args a = op->gru;
    for (tg_row row = 0; row < a.y.rows; row++)
        for (int i = 0; i < a.y.columns; i++) {
            const tg_row node = tg_index_at(a.index, row);
            const gates g = gates_of(spec_at(a.own, row), spec_at(a.shared, node), spec_at(a.hidden, node),
                                     a.y.columns, i);
            spec_at(a.y, row)[i] = (1 - g.z) * g.n + g.z * item(a.state, node, i);
        }
}

static void gru_row_grad(const tg_gru_grad_args *a, tg_row node, tg_row row)
{
    const int width = a->dy.columns;
    for (int i = 0; i < width; i++) {
        const gates g =
            gates_of(spec_at(a->own, row), spec_at(a->shared, node), spec_at(a->hidden, node), width, i);
        const double dy = item(a->dy, row, i), dn = dy * (1 - g.z) * (1 - g.n * g.n);
        const double d[] = {dn * item(a->hidden, node, 2 * width + i) * g.r * (1 - g.r),
                            dy * (item(a->state, node, i) - g.n) * g.z * (1 - g.z), dn};
        for (int gate = 0; gate < 3; gate++) {
            spec_at(a->d_own, row)[gate * width + i] = d[gate];
            spec_at(a->d_shared, node)[gate * width + i] += d[gate];
            spec_at(a->d_hidden, node)[gate * width + i] += gate == 2 ? dn * g.r : d[gate];
        }
    }
}

static void gru_grad(const tg_op *op)
{
    const tg_gru_grad_args *a = &op->gru_grad;
    clear(a->d_shared);
    clear(a->d_hidden);
    for (tg_row node = 0; node < a->d_shared.rows; node++)
        for (tg_row m = tg_index_at(a->starts, node); m < tg_index_at(a->starts, node + 1); m++)
            gru_row_grad(a, node, tg_index_at(a->members, m));
}

/* ---- Attention ---- */

static double edge_input(const tg_part *parts, tg_row edge, int i)
{
    for (const tg_part *part = parts; part < parts + TG_PARTS; i -= part++->table.columns)
        if (i < part->table.columns)
            return item(part->table, part->index.data ? tg_index_at(part->index, edge) : edge, i);
    return i == 0;
}

static double dot_edge(const tg_part *parts, tg_row edge, const double *vector, int span)
{
    double sum = 0;
    for (int i = 0; i < span; i++) sum += vector[i] * edge_input(parts, edge, i);
    return sum;
}

static void attend_head(const tg_op *op, tg_row target, int head)
{
    const tg_attend_args *a = &op->attend;
    const tg_row first = tg_index_at(a->starts, target), end = tg_index_at(a->starts, target + 1);
    const int heads = op->heads, span = a->mix.columns / heads, block = head * span;
    double total = 0;
    for (tg_row j = first; j < end; j++) {
        const double score = dot_edge(a->part, j, spec_at(a->query, target) + block, span);
        const double slope = spec_at(a->saved, j)[2 * heads + head] = score > 0 ? 1 : 0.2;
        total += spec_at(a->saved, j)[heads + head] = exp(slope * score);
    }
    for (tg_row j = first; j < end; j++) {
        double *saved = spec_at(a->saved, j);
        saved[heads + head] /= total;
        saved[head] =
            saved[heads + head] * dropout_factor(op, a->step, a->subject, target, (j - first) * heads + head);
        for (int i = 0; i < span; i++)
            spec_at(a->mix, target)[block + i] += saved[head] * edge_input(a->part, j, i);
    }
}

static void attend(const tg_op *op)
{
    clear(op->attend.mix);
    for (tg_row target = 0; target < op->attend.mix.rows; target++)
        for (int head = 0; head < op->heads; head++) attend_head(op, target, head);
}

static void attend_head_grad(const tg_op *op, tg_row target, int head)
{
    const tg_attend_grad_args *a = &op->attend_grad;
    const tg_row first = tg_index_at(a->starts, target), end = tg_index_at(a->starts, target + 1);
    const int heads = op->heads, span = a->d_mix.columns / heads, block = head * span;
    const double *d_mix = spec_at(a->d_mix, target) + block;
    double total = 0;
    for (tg_row j = first; j < end; j++) total += item(a->saved, j, head) * dot_edge(a->part, j, d_mix, span);
    for (tg_row j = first; j < end; j++) {
        const double *saved = spec_at(a->saved, j);
        const double d_score = spec_at(a->d_score, j)[head] =
            saved[2 * heads + head] *
            (saved[head] * dot_edge(a->part, j, d_mix, span) - saved[heads + head] * total);
        for (int i = 0; i < span; i++)
            spec_at(a->d_query, target)[block + i] += d_score * edge_input(a->part, j, i);
    }
}

static void attend_grad(const tg_op *op)
{
    clear(op->attend_grad.d_query);
    for (tg_row target = 0; target < op->attend_grad.d_mix.rows; target++)
        for (int head = 0; head < op->heads; head++) attend_head_grad(op, target, head);
}

static void spread_edge(const tg_op *op, tg_row row, tg_row edge)
{
    const tg_spread_args *a = &op->spread;
    const tg_row target = tg_index_at(a->target, edge);
    for (int head = 0; target != TG_NO_ROW && head < op->heads; head++)
        for (int i = 0; i < a->dx.columns; i++)
            spec_at(a->dx, row)[i] +=
                item(a->saved, edge, head) * item(a->d_mix, target, a->d_mix.stride / op->heads * head + i) +
                item(a->d_score, edge, head) * item(a->query, target, a->query.stride / op->heads * head + i);
}

static void spread(const tg_op *op)
{
    const tg_spread_args a = op->spread;
    if (!op->accumulate) clear(a.dx);
    for (tg_row row = 0; row < a.dx.rows; row++) {
        if (!a.starts.data)
            spread_edge(op, row, row);
        else
            for (tg_row m = tg_index_at(a.starts, row); m < tg_index_at(a.starts, row + 1); m++)
                spread_edge(op, row, tg_index_at(a.members, m));
    }
}

/* ---- From embeddings to weights ---- */

typedef struct {
    double mean, deviation;
} moments;

static moments moments_of(const double *x, int width)
{
    double mean = 0, variance = 0;
    for (int i = 0; i < width; i++) mean += x[i] / width;
    for (int i = 0; i < width; i++) variance += (x[i] - mean) * (x[i] - mean) / width;
    return (moments){mean, sqrt(variance + 1e-5)};
}

static void norm(const tg_op *op)
{
    const tg_norm_args a = op->norm;
    for (tg_row row = 0; row < a.y.rows; row++) {
        double *active = spec_at(a.active, row);
        for (int i = 0; i < a.y.columns; i++)
            active[i] = fmax(0, item(a.x, row, i) * dropout_factor(op, a.step, a.subject, row, i));
        const moments m = moments_of(active, a.y.columns);
        for (int i = 0; i < a.y.columns; i++)
            spec_at(a.y, row)[i] =
                (active[i] - m.mean) / m.deviation * item(a.gain, 0, i) + item(a.bias, 0, i);
    }
}

static void norm_grad(const tg_op *op)
{
    const tg_norm_grad_args a = op->norm_grad;
    const int width = a.dx.columns;
    for (tg_row row = 0; row < a.dx.rows; row++) {
        const double *active = spec_at(a.active, row), *dy = spec_at(a.dy, row), *gain = a.gain.data;
        const moments m = moments_of(active, width);
        double d_mean = 0, d_variance = 0;
        for (int i = 0; i < width; i++) {
            spec_at(a.d_gain, 0)[i] += dy[i] * (active[i] - m.mean) / m.deviation;
            spec_at(a.d_bias, 0)[i] += dy[i];
            d_mean -= dy[i] * gain[i] / m.deviation;
            d_variance -=
                dy[i] * gain[i] * (active[i] - m.mean) / (2 * m.deviation * m.deviation * m.deviation);
        }
        for (int i = 0; i < width; i++) {
            const double d =
                dy[i] * gain[i] / m.deviation + (d_mean + 2 * d_variance * (active[i] - m.mean)) / width;
            spec_at(a.dx, row)[i] = active[i] > 0 ? d / (1 - (double)op->dropout) : 0;
        }
    }
}

static void score(const tg_op *op)
{
    const tg_score_args a = op->score;
    for (tg_row row = 0; row < a.logit.rows; row++) {
        double sum = item(a.bias, 0, 0);
        for (int i = 0; i < a.weight.columns; i++)
            sum += item(a.weight, 0, i) *
                   fmax(0, item(a.source, row / op->heads, i) + item(a.candidate, row, i));
        *spec_at(a.logit, row) = sum;
    }
}

static void score_grad(const tg_op *op)
{
    const tg_score_grad_args a = op->score_grad;
    clear(a.d_source);
    for (tg_row row = 0; row < a.candidate.rows; row++) {
        const double d_logit = item(a.d_logit, row, 0);
        *spec_at(a.d_bias, 0) += d_logit;
        for (int i = 0; i < a.weight.columns; i++) {
            const double sum = item(a.source, row / op->heads, i) + item(a.candidate, row, i);
            spec_at(a.d_weight, 0)[i] += d_logit * fmax(0, sum);
            spec_at(a.d_candidate, row)[i] = sum > 0 ? d_logit * item(a.weight, 0, i) : 0;
            spec_at(a.d_source, row / op->heads)[i] += item(a.d_candidate, row, i);
        }
    }
}

static void loss(const tg_op *op)
{
    const tg_loss_args a = op->loss;
    const tg_step *step = a.step.data;
    clear(a.loss);
    clear(a.d_logit);
    for (tg_row row = 0; row < step->events * op->heads; row++) {
        const double x = item(a.logit, row, 0);
        const int label = row % op->heads == 0;
        const double weight = step->event_weight / (label ? 1.0 : op->heads - 1);
        *spec_at(a.loss, 0) += weight * (log1p(exp(x)) - label * x);
        *spec_at(a.d_logit, row) = weight * (sigmoid(x) - label);
    }
}

static void length(const tg_op *op)
{
    clear(op->rows.y);
    double *y = spec_at(op->rows.y, 0);
    for (int i = 0; i < op->rows.x.columns; i++) *y = hypot(*y, item(op->rows.x, 0, i));
}

static void optimize(const tg_op *op)
{
    const tg_optimize_args a = op->optimize;
    const tg_step *step = a.step.data;
    const tg_descent d = step->descent;
    const double clip = a.length.data ? fmin(1, d.clip_norm / (item(a.length, 0, 0) + 1e-6)) : 1;
    for (int i = 0; i < a.weights.columns; i++) {
        const double w = item(a.weights, 0, i), g = clip * item(a.gradients, 0, i) + d.penalty * w;
        double m = item(a.first, 0, i), v = item(a.second, 0, i), direction = g;
        if (op->kind == TG_OP_RMSPROP) direction = g / (sqrt(v = 0.99 * v + 0.01 * g * g) + 1e-8);
        if (op->kind == TG_OP_ADAGRAD) direction = g / (sqrt(v += g * g) + 1e-10);
        if (op->kind == TG_OP_ADAM) {
            m = 0.9 * m + 0.1 * g;
            v = 0.999 * v + 0.001 * g * g;
            direction = m / step->first_correction / (sqrt(v / step->second_correction) + 1e-8);
        } else if (a.first.data) {
            m = d.momentum * m + direction;
            direction = d.nesterov ? direction + d.momentum * m : m;
        }
        if (a.first.data) spec_at(a.first, 0)[i] = m;
        if (a.second.data) spec_at(a.second, 0)[i] = v;
        spec_at(a.weights, 0)[i] -= step->rate * (direction + d.shrinkage * w);
    }
}

void spec_run(const tg_op *op)
{
    static void (*const rules[TG_OP_KINDS])(const tg_op *) = {[TG_OP_ZERO] = zero,
                                                              [TG_OP_GATHER] = gather,
                                                              [TG_OP_SCATTER] = scatter,
                                                              [TG_OP_SEGMENT_SUM] = segment_sum,
                                                              [TG_OP_PRODUCT] = product,
                                                              [TG_OP_OUTER] = outer,
                                                              [TG_OP_COLUMN_SUM] = column_sum,
                                                              [TG_OP_IDLE] = idle,
                                                              [TG_OP_ENCODE] = encode,
                                                              [TG_OP_ENCODE_GRAD] = encode_grad,
                                                              [TG_OP_GRU] = gru,
                                                              [TG_OP_GRU_GRAD] = gru_grad,
                                                              [TG_OP_ATTEND] = attend,
                                                              [TG_OP_ATTEND_GRAD] = attend_grad,
                                                              [TG_OP_SPREAD] = spread,
                                                              [TG_OP_NORM] = norm,
                                                              [TG_OP_NORM_GRAD] = norm_grad,
                                                              [TG_OP_SCORE] = score,
                                                              [TG_OP_SCORE_GRAD] = score_grad,
                                                              [TG_OP_LOSS] = loss,
                                                              [TG_OP_LENGTH] = length,
                                                              [TG_OP_SGD] = optimize,
                                                              [TG_OP_ADAM] = optimize,
                                                              [TG_OP_RMSPROP] = optimize,
                                                              [TG_OP_ADAGRAD] = optimize,
                                                              [TG_OP_FROM_FLOAT16] = unpack,
                                                              [TG_OP_FROM_UINT8] = unpack,
                                                              [TG_OP_MITIGATE] = mitigate};
    rules[op->kind](op);
}

tg_op spec_widen(const tg_case *c, const tg_arrays *arrays, tg_arrays *wide, tg_arena *arena)
{
    tg_op op = tg_case_bind(c, arrays);
    *wide = (tg_arrays){0};
    for (tg_tensor *tensor = op.operand; tensor < op.operand + TG_OPERANDS; tensor++) {
        const int k = tensor->array - 1;
        if (k < 0 || !tg_operand_has_floats(&c->operands[k])) continue;
        const int64_t items = tg_operand_items(&c->operands[k]);
        double *copy = wide->of[k] = unit_take(arena, items + tensor->offset, sizeof *copy);
        for (int64_t i = 0; i < items; i++) copy[i] = ((const float *)arrays->of[k])[i];
        tensor->data = copy + tensor->offset;
    }
    return op;
}
