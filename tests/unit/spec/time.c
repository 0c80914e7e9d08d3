/* The ops on time and memory. */
#include "family.h"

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

static double span_between(const tg_step *step, double stretch, uint64_t now, uint64_t since)
{
    const double units = time_between(step->clock, now, since) / (step->time_unit * (1 + stretch));
    return step->log_time ? asinh(units) : units;
}

static void idle(const tg_op *op)
{
    const tg_idle_args a = op->idle;
    const tg_step *step = a.step.data;
    for (tg_row row = 0; row < a.gap.rows; row++) {
        const uint64_t now = ((const uint64_t *)a.time.data)[row / op->repeats];
        const double stretch = a.stretch.data ? item(a.stretch, row / op->repeats, 0) : 0;
        *spec_at(a.gap, row) = span_between(step, stretch, now, time_in(a.since, tg_index_at(a.index, row)));
        if (op->kind == TG_OP_IDLE_SHARE) *spec_at(a.gap, row) /= 1 + span_between(step, stretch, now, 0);
    }
}

static void mitigate(const tg_op *op)
{
    const tg_mitigate_args a = op->mitigate;
    const tg_step *step = a.step.data;
    for (tg_row node = 0; node < a.y.rows; node++)
        for (int i = 0; i < a.y.columns; i++) {
            const uint64_t since = time_in(a.since, node);
            double sum = 0, count = 0;
            for (int place = 0; place < op->slots; place++) {
                const tg_row similar_node = tg_index_at(a.similar, (int64_t)node * op->slots + place);
                if (similar_node == TG_NO_ROW || time_in(a.similar_since, similar_node) <= since) continue;
                sum += item(a.similar_state, similar_node, i);
                count++;
            }
            const bool blended =
                count > 0 && time_between(step->clock, time_in(a.now, node), since) > step->idle_limit;
            const double own = item(a.state, node, i);
            spec_at(a.y, node)[i] =
                blended ? step->own_share * own + (1.0 - step->own_share) * sum / count : own;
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
    const double r = sigmoid(own[i] + shared[i]);
    return (gates){r, sigmoid(own[z] + shared[z]), tanh(own[n] + shared[n] + r * hidden[i])};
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
            spec_at(a.gates, row)[i] = g.r;
            spec_at(a.gates, row)[a.y.columns + i] = g.z;
            spec_at(a.gates, row)[2 * a.y.columns + i] = g.n;
        }
}

static void gru_row_grad(const tg_gru_grad_args *a, tg_row node, tg_row row)
{
    const int width = a->dy.columns;
    for (int i = 0; i < width; i++) {
        const gates g = {item(a->gates, row, i), item(a->gates, row, width + i),
                         item(a->gates, row, 2 * width + i)};
        const double dy = item(a->dy, row, i), dn = dy * (1 - g.z) * (1 - g.n * g.n);
        const double d[] = {dn * item(a->hidden, node, i) * g.r * (1 - g.r),
                            dy * (item(a->state, node, i) - g.n) * g.z * (1 - g.z), dn};
        for (int gate = 0; gate < 3; gate++) {
            spec_at(a->d_own, row)[gate * width + i] = d[gate];
            spec_at(a->d_shared, node)[gate * width + i] += d[gate];
        }
        spec_at(a->d_hidden, node)[i] += dn * g.r;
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

spec_rules spec_time = {
    [TG_OP_IDLE] = idle,         [TG_OP_IDLE_SHARE] = idle,         [TG_OP_MITIGATE] = mitigate,
    [TG_OP_ENCODE] = encode,     [TG_OP_ENCODE_GRAD] = encode_grad, [TG_OP_GRU] = gru,
    [TG_OP_GRU_GRAD] = gru_grad,
};
