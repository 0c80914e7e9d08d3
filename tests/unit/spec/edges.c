/* The ops that read a target's edges. */
#include "family.h"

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

static void add_edge_input_grad(const tg_op *op, tg_row row, tg_row edge)
{
    const tg_attend_input_grad_args *a = &op->attend_input_grad;
    const tg_row target = tg_index_at(a->target, edge);
    for (int head = 0; target != TG_NO_ROW && head < op->heads; head++)
        for (int i = 0; i < a->dx.columns; i++)
            spec_at(a->dx, row)[i] +=
                item(a->saved, edge, head) * item(a->d_mix, target, a->d_mix.stride / op->heads * head + i) +
                item(a->d_score, edge, head) * item(a->query, target, a->query.stride / op->heads * head + i);
}

static void attend_input_grad(const tg_op *op)
{
    const tg_attend_input_grad_args a = op->attend_input_grad;
    if (!op->accumulate) clear(a.dx);
    for (tg_row row = 0; row < a.dx.rows; row++) {
        if (!a.starts.data)
            add_edge_input_grad(op, row, row);
        else
            for (tg_row m = tg_index_at(a.starts, row); m < tg_index_at(a.starts, row + 1); m++)
                add_edge_input_grad(op, row, tg_index_at(a.members, m));
    }
}

static void gat_attend_head(const tg_op *op, tg_row target, int head)
{
    const tg_gat_attend_args *a = &op->gat_attend;
    const tg_row first = tg_index_at(a->starts, target), end = tg_index_at(a->starts, target + 1);
    const int width = a->y.columns / op->heads;
    double total = 0;
    for (tg_row j = first; j < end; j++) {
        const double score = item(a->own, target, head) + item(a->other, tg_index_at(a->index, j), head);
        const double slope = spec_at(a->saved, j)[op->heads + head] = score > 0 ? 1 : 0.2;
        total += spec_at(a->saved, j)[head] = exp(slope * score);
    }
    for (tg_row j = first; j < end; j++) spec_at(a->saved, j)[head] /= total;
    for (int i = head * width; i < (head + 1) * width; i++) {
        double sum = item(a->bias, 0, i);
        for (tg_row j = first; j < end; j++)
            sum += item(a->saved, j, head) * item(a->table, tg_index_at(a->index, j), i);
        spec_at(a->y, target)[i] = sum;
    }
}

static void gat_attend(const tg_op *op)
{
    for (tg_row target = 0; target < op->gat_attend.y.rows; target++)
        for (int head = 0; head < op->heads; head++) gat_attend_head(op, target, head);
}

/* The gradient of an edge's share. */
static double d_share(const tg_op *op, tg_row target, tg_row edge, int head)
{
    const tg_gat_attend_grad_args *a = &op->gat_attend_grad;
    const int width = a->dy.columns / op->heads;
    double sum = 0;
    for (int i = head * width; i < (head + 1) * width; i++)
        sum += item(a->dy, target, i) * item(a->table, tg_index_at(a->index, edge), i);
    return sum;
}

static void gat_attend_grad(const tg_op *op)
{
    const tg_gat_attend_grad_args a = op->gat_attend_grad;
    clear(a.d_own);
    for (tg_row target = 0; target < a.dy.rows; target++)
        for (int head = 0; head < op->heads; head++) {
            const tg_row first = tg_index_at(a.starts, target), end = tg_index_at(a.starts, target + 1);
            double mean = 0;
            for (tg_row j = first; j < end; j++)
                mean += item(a.saved, j, head) * d_share(op, target, j, head);
            for (tg_row j = first; j < end; j++)
                spec_at(a.d_own, target)[head] += spec_at(a.d_score, j)[head] =
                    item(a.saved, j, op->heads + head) * item(a.saved, j, head) *
                    (d_share(op, target, j, head) - mean);
        }
}

static void gat_input_grad(const tg_op *op)
{
    const tg_gat_input_grad_args a = op->gat_input_grad;
    if (!op->accumulate) clear(a.dx);
    for (tg_row row = 0; row < a.dx.rows; row++)
        for (tg_row m = tg_index_at(a.starts, row); m < tg_index_at(a.starts, row + 1); m++)
            for (int i = 0; i < a.dx.columns; i++) {
                const tg_row edge = tg_index_at(a.members, m);
                spec_at(a.dx, row)[i] += item(a.saved, edge, i * op->heads / a.dx.columns) *
                                         item(a.dy, tg_index_at(a.target, edge), i);
            }
}

/* ---- Aggregators ---- */

typedef struct {
    double y, saved;
} reduction;

static reduction reduce(const tg_op *op, tg_row target, int i)
{
    const tg_aggregate_args *a = &op->aggregate;
    const tg_row first = tg_index_at(a->starts, target), end = tg_index_at(a->starts, target + 1);
    const double count = end - first, sign = op->variant == TG_REDUCE_MIN ? -1 : 1;
    double sum = 0, squares = 0, best = -INFINITY, ties = 0;
    for (tg_row j = first; j < end; j++) {
        const double x = item(a->table, tg_index_at(a->index, j), i);
        sum += x;
        squares += x * x;
        if (sign * x > best) best = sign * x, ties = 0;
        ties += sign * x == best;
    }
    if (op->variant == TG_REDUCE_WITH_OWN)
        return (reduction){(sum + item(a->own, target, i)) / (count + 1), 0};
    if (first == end) return (reduction){0, 0};
    const double mean = sum / count;
    switch (op->variant) {
    case TG_REDUCE_SUM: return (reduction){sum, 0};
    case TG_REDUCE_MEAN: return (reduction){mean, 0};
    case TG_REDUCE_STD: return (reduction){sqrt(squares / count - mean * mean + 1e-5), mean};
    default: return (reduction){sign * best, ties};
    }
}

static void aggregate(const tg_op *op)
{
    const tg_aggregate_args a = op->aggregate;
    for (tg_row target = 0; target < a.y.rows; target++)
        for (int i = 0; i < a.y.columns; i++) {
            const reduction r = reduce(op, target, i);
            spec_at(a.y, target)[i] = r.y;
            if (a.saved.data) spec_at(a.saved, target)[i] = r.saved;
        }
}

/* How y[target] changes with one of its inputs, which is `row` of the table. */
static double reduction_slope(const tg_op *op, tg_row target, tg_row row, int i)
{
    const tg_aggregate_grad_args *a = &op->aggregate_grad;
    const double count = tg_index_at(a->edges, target + 1) - tg_index_at(a->edges, target);
    const double x = item(a->table, row, i), y = item(a->y, target, i), saved = item(a->saved, target, i);
    switch (op->variant) {
    case TG_REDUCE_SUM: return 1;
    case TG_REDUCE_MEAN: return 1 / count;
    case TG_REDUCE_WITH_OWN: return 1 / (count + 1);
    case TG_REDUCE_STD: return (x - saved) / (count * y);
    default: return x == y ? 1 / saved : 0;
    }
}

static void aggregate_grad(const tg_op *op)
{
    const tg_aggregate_grad_args a = op->aggregate_grad;
    if (!op->accumulate) clear(a.dx);
    for (tg_row row = 0; row < a.dx.rows; row++) {
        const tg_row first = a.starts.data ? tg_index_at(a.starts, row) : 0;
        const tg_row end = a.starts.data ? tg_index_at(a.starts, row + 1) : 1;
        for (tg_row m = first; m < end; m++) {
            const tg_row target = a.starts.data ? tg_index_at(a.target, tg_index_at(a.members, m)) : row;
            for (int i = 0; i < a.dx.columns; i++)
                spec_at(a.dx, row)[i] += item(a.dy, target, i) * reduction_slope(op, target, row, i);
        }
    }
}

/* One unit's gates, in PyTorch's letters, and its new cell. */
typedef struct {
    double i, f, g, o, c;
} cell;

static cell cell_of(const double *input, const double *hidden, const double *before, int width, int unit)
{
    double sums[4];
    for (int gate = 0; gate < 4; gate++)
        sums[gate] = input[gate * width + unit] + hidden[gate * width + unit];
    cell u = {sigmoid(sums[0]), sigmoid(sums[1]), tanh(sums[2]), sigmoid(sums[3]), 0};
    u.c = u.f * before[width + unit] + u.i * u.g;
    return u;
}

static void lstm(const tg_op *op)
{
    const tg_lstm_args a = op->lstm;
    const int width = a.y.columns / 2;
    for (tg_row target = 0; target < a.y.rows; target++) {
        const tg_row edge = tg_index_at(a.starts, target) + op->variant;
        double *y = spec_at(a.y, target);
        memcpy(y, spec_at(a.before, target), (size_t)a.y.columns * sizeof *y);
        for (int i = 0; edge < tg_index_at(a.starts, target + 1) && i < width; i++) {
            const cell u = cell_of(spec_at(a.input, edge), spec_at(a.hidden, target),
                                   spec_at(a.before, target), width, i);
            y[i] = u.o * tanh(u.c);
            y[width + i] = u.c;
        }
    }
}

static void lstm_grad(const tg_op *op)
{
    const tg_lstm_grad_args a = op->lstm_grad;
    const int width = a.dy.columns / 2;
    clear(a.d_hidden);
    for (tg_row target = 0; target < a.dy.rows; target++) {
        const tg_row edge = tg_index_at(a.starts, target) + op->variant;
        const double *dy = spec_at(a.dy, target), *before = spec_at(a.before, target);
        double *d_before = spec_at(a.d_before, target);
        memcpy(d_before, dy, (size_t)a.dy.columns * sizeof *dy);
        for (int i = 0; edge < tg_index_at(a.starts, target + 1) && i < width; i++) {
            const cell u = cell_of(spec_at(a.input, edge), spec_at(a.hidden, target), before, width, i);
            const double dc = dy[width + i] + dy[i] * u.o / pow(cosh(u.c), 2);
            const double d[] = {dc * u.g * u.i * (1 - u.i), dc * before[width + i] * u.f * (1 - u.f),
                                dc * u.i * (1 - u.g * u.g), dy[i] * tanh(u.c) * u.o * (1 - u.o)};
            for (int gate = 0; gate < 4; gate++)
                spec_at(a.d_input, edge)[gate * width + i] = spec_at(a.d_hidden, target)[gate * width + i] =
                    d[gate];
            d_before[i] = 0;
            d_before[width + i] = dc * u.f;
        }
    }
}

spec_rules spec_edges = {
    [TG_OP_ATTEND] = attend,
    [TG_OP_ATTEND_GRAD] = attend_grad,
    [TG_OP_ATTEND_INPUT_GRAD] = attend_input_grad,
    [TG_OP_GAT_ATTEND] = gat_attend,
    [TG_OP_GAT_ATTEND_GRAD] = gat_attend_grad,
    [TG_OP_GAT_INPUT_GRAD] = gat_input_grad,
    [TG_OP_AGGREGATE] = aggregate,
    [TG_OP_AGGREGATE_GRAD] = aggregate_grad,
    [TG_OP_LSTM] = lstm,
    [TG_OP_LSTM_GRAD] = lstm_grad,
};
