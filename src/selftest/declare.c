/* From a case's shape to the operands of its op. */
#include "selftest/case.h"

#include <assert.h>

#include "base/random.h"

enum { PADDED_EDGES = 37 };

static bool has(const tg_case *c, tg_case_flag flag)
{
    return c->shape.flags & flag;
}

static tg_tensor declare(tg_case *c, tg_operand operand)
{
    assert(c->operand_count < TG_OPERANDS);
    c->operands[c->operand_count++] = operand;
    return (tg_tensor){.rows = operand.rows,
                       .columns = operand.columns,
                       .stride = tg_operand_stride(&operand),
                       .array = (int16_t)c->operand_count,
                       .offset = operand.margin};
}

static int margin_of(const tg_case *c)
{
    return has(c, TG_CASE_SKEWED) ? 1 : has(c, TG_CASE_STRIDED) ? 4 : 0;
}

static tg_tensor filled(tg_case *c, tg_filling filling, tg_row rows, int columns, double scale)
{
    return declare(c, (tg_operand){filling, TG_READ, rows, columns, margin_of(c), .scale = scale});
}

static tg_tensor input(tg_case *c, tg_row rows, int columns)
{
    return filled(c, has(c, TG_CASE_BITS) ? TG_FILL_BITS : TG_FILL_NUMBERS, rows, columns, 1);
}

static tg_tensor result(tg_case *c, tg_access access, tg_row rows, int columns, int terms)
{
    return declare(
        c, (tg_operand){TG_FILL_NUMBERS, access, rows, columns, margin_of(c), .scale = 1, .terms = terms});
}

/* A result that is added to if the op accumulates. */
static tg_tensor output(tg_case *c, tg_row rows, int columns, int terms)
{
    return result(c, c->op.accumulate ? TG_UPDATED : TG_WRITTEN, rows, columns, terms);
}

/* One item a row, and no margin. */
static tg_tensor list(tg_case *c, tg_filling filling, tg_access access, tg_row rows, double scale, int terms)
{
    return declare(c, (tg_operand){filling, access, rows, 1, .scale = scale, .terms = terms});
}

static tg_tensor step(tg_case *c)
{
    return list(c, TG_FILL_STEP, TG_READ, 1, 0, 0);
}

static tg_tensor subjects(tg_case *c)
{
    return list(c, TG_FILL_SUBJECTS, TG_READ, c->shape.rows, 0, 0);
}

/* From `from` rows to fewer, some of which nothing points at. */
static tg_links links_from(const tg_case *c, tg_row from, int seed)
{
    return (tg_links){has(c, TG_CASE_HUB) ? TG_LINK_HUB : TG_LINK_RANDOM, from, from / 3 + 2, .seed = seed};
}

/* The index, the starts or the members, with the rows that a program gives them. */
static tg_tensor linked(tg_case *c, tg_filling filling, tg_links links)
{
    tg_tensor tensor = declare(c, tg_operand_of_links(filling, links));
    tensor.rows = filling == TG_FILL_STARTS ? links.to : links.from;
    return tensor;
}

static int most_members(tg_links links)
{
    return links.pattern == TG_LINK_HUB ? links.from / 2 + 16 : 16;
}

/* ---- Rows and products ---- */

static void rows(tg_case *c)
{
    const tg_row count = c->shape.rows;
    const int width = c->shape.width[0];
    tg_links links = links_from(c, count, 1);
    links.holes = has(c, TG_CASE_PADDED);
    tg_op *op = &c->op;
    switch (op->kind) {
    case TG_OP_ZERO: op->rows.y = output(c, count, width, 0); break;
    case TG_OP_GATHER:
        op->rows = (tg_rows_args){output(c, count, width, op->accumulate), input(c, links.to, width),
                                  linked(c, TG_FILL_INDEX, links)};
        break;
    case TG_OP_SCATTER:
        links.pattern = TG_LINK_DISTINCT;
        links.to = count + 5;
        op->rows = (tg_rows_args){result(c, TG_UPDATED, links.to, width, 0), input(c, count, width),
                                  linked(c, TG_FILL_INDEX, links)};
        break;
    case TG_OP_SEGMENT_SUM:
        op->segment_sum =
            (tg_segment_sum_args){output(c, links.to, width, most_members(links)), input(c, count, width),
                                  linked(c, TG_FILL_STARTS, links), linked(c, TG_FILL_MEMBERS, links)};
        break;
    default: op->rows = (tg_rows_args){.y = output(c, 1, width, count + 1), .x = input(c, count, width)};
    }
}

static void product(tg_case *c)
{
    const int heads = c->op.heads, outputs = c->shape.width[0], inputs = c->shape.width[1];
    tg_product_args *a = &c->op.product;
    a->y = output(c, c->shape.rows, heads * outputs, inputs + 1);
    a->x = input(c, c->shape.rows, heads * inputs);
    a->weight = c->op.transposed ? input(c, heads * inputs, outputs) : input(c, heads * outputs, inputs);
    if (has(c, TG_CASE_BIAS)) a->bias = input(c, 1, heads * outputs);
}

static void outer(tg_case *c)
{
    const int heads = c->op.heads, outputs = c->shape.width[0], inputs = c->shape.width[1];
    const tg_row count = c->shape.rows;
    c->op.accumulate = true;
    c->op.outer = (tg_outer_args){output(c, heads * outputs, inputs, count + 1),
                                  input(c, count, heads * outputs), input(c, count, heads * inputs)};
}

/* ---- Time and memory ---- */

/* Items of eight bytes, in which the op sees floats. */
static tg_tensor doubled(tg_case *c, tg_filling filling, tg_row rows, int items, double scale)
{
    tg_tensor view = declare(c, (tg_operand){filling, TG_READ, rows, items, 1, .scale = scale});
    view.columns *= 2;
    view.stride *= 2;
    return view;
}

static void idle(tg_case *c)
{
    const tg_links links = links_from(c, c->shape.rows, 1);
    const double span = has(c, TG_CASE_EXTREME) ? 1e18 : TG_CASE_SPAN;
    const tg_tensor since = doubled(c, TG_FILL_TIMES, links.to, 1, span);
    c->op.idle = (tg_idle_args){list(c, TG_FILL_GAPS, TG_WRITTEN, links.from, 0, 0),
                                list(c, TG_FILL_TIMES, TG_READ, links.from, span, 0), since,
                                linked(c, TG_FILL_INDEX, links), step(c)};
}

static void mitigate(tg_case *c)
{
    const tg_row nodes = c->shape.rows;
    const int width = c->shape.width[0];
    tg_links links = links_from(c, nodes * c->op.heads, 1);
    links.holes = true;
    tg_mitigate_args *a = &c->op.mitigate;
    a->y = output(c, nodes, width, c->op.heads + 2);
    a->state = input(c, nodes, width);
    a->since = doubled(c, TG_FILL_TIMES, nodes, 1, TG_CASE_SPAN);
    a->peer_state = input(c, links.to, width);
    a->peer_since = doubled(c, TG_FILL_TIMES, links.to, 1, TG_CASE_SPAN);
    a->peers = linked(c, TG_FILL_INDEX, links);
    a->step = step(c);
}

static void unpack(tg_case *c)
{
    const int width = c->shape.width[0],
              items = (int)tg_ceil_div(width, c->op.kind == TG_OP_FROM_UINT8 ? 8 : 4);
    c->op.rows.y = output(c, c->shape.rows, width, 0);
    c->op.rows.x = doubled(c, TG_FILL_PACKED, c->shape.rows, items, 0);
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
    const tg_tensor own =
        filled(c, TG_FILL_NUMBERS, links.from, 3 * width, has(c, TG_CASE_EXTREME) ? 100 : 1);
    const tg_tensor shared = input(c, links.to, 3 * width), hidden = input(c, links.to, 3 * width);
    const tg_tensor state = input(c, links.to, width);
    if (c->op.kind == TG_OP_GRU) {
        const tg_tensor y = output(c, links.from, width, 3), index = linked(c, TG_FILL_INDEX, links);
        c->op.gru = (tg_gru_args){y, own, shared, hidden, state, index};
        return;
    }
    tg_gru_grad_args *a = &c->op.gru_grad;
    *a = (tg_gru_grad_args){.own = own, .shared = shared, .hidden = hidden, .state = state};
    a->d_own = output(c, links.from, 3 * width, 3);
    a->d_shared = output(c, links.to, 3 * width, most_members(links));
    a->d_hidden = output(c, links.to, 3 * width, most_members(links));
    a->dy = input(c, links.from, width);
    a->starts = linked(c, TG_FILL_STARTS, links);
    a->members = linked(c, TG_FILL_MEMBERS, links);
}

/* ---- Attention ---- */

static tg_links edges_of(const tg_case *c)
{
    const tg_row padding = has(c, TG_CASE_PADDED) ? PADDED_EDGES : 0;
    return (tg_links){TG_LINK_RAGGED, tg_ragged_edges(c->shape.rows) + padding, c->shape.rows,
                      .padding = padding};
}

static tg_links part_links(const tg_case *c, int part)
{
    const tg_links edges = edges_of(c);
    tg_links links = links_from(c, edges.from, part);
    links.padding = edges.padding;
    return links;
}

/* So many columns a head. */
static tg_tensor per_edge(tg_case *c, tg_filling filling, tg_access access, int columns, int terms)
{
    const tg_links edges = edges_of(c);
    return declare(c, (tg_operand){filling, access, edges.from, columns * c->op.heads,
                                   .padding = edges.padding, .scale = 1, .terms = terms});
}

/* The last part has no index, as in a model. Returns the width of a head's block. */
static int declare_parts(tg_case *c, tg_part parts[TG_PARTS])
{
    int width = 1;
    for (int p = 0; p < TG_PARTS; width += c->shape.width[p++]) {
        if (!c->shape.width[p]) continue;
        const tg_links links = part_links(c, p);
        const bool direct = p == TG_PARTS - 1 || has(c, TG_CASE_DIRECT);
        parts[p].table = filled(c, TG_FILL_COARSE, direct ? links.from : links.to, c->shape.width[p], 1);
        if (!direct) parts[p].index = linked(c, TG_FILL_INDEX, links);
    }
    return (int)tg_round_up(width, 4);
}

/* The scores are exact, so no rounding can put one on the other side of the LeakyReLU's kink. */
static void attend(tg_case *c)
{
    const tg_links edges = edges_of(c);
    tg_attend_args *a = &c->op.attend;
    const int columns = c->op.heads * declare_parts(c, a->part);
    a->mix = output(c, edges.to, columns, 32);
    a->saved = per_edge(c, TG_FILL_NUMBERS, TG_WRITTEN, 3, 32);
    a->query = filled(c, TG_FILL_COARSE, edges.to, columns, has(c, TG_CASE_EXTREME) ? 16 : 0.25);
    a->starts = linked(c, TG_FILL_STARTS, edges);
    a->target = linked(c, TG_FILL_INDEX, edges);
    a->subject = subjects(c);
    a->step = step(c);
}

static void attend_grad(tg_case *c)
{
    const tg_links edges = edges_of(c);
    tg_attend_grad_args *a = &c->op.attend_grad;
    const int span = declare_parts(c, a->part);
    a->d_query = output(c, edges.to, c->op.heads * span, span + 32);
    a->d_score = per_edge(c, TG_FILL_NUMBERS, TG_WRITTEN, 1, span + 32);
    a->d_mix = input(c, edges.to, c->op.heads * span);
    a->saved = per_edge(c, TG_FILL_ATTENTION, TG_READ, 3, 0);
    a->starts = linked(c, TG_FILL_STARTS, edges);
}

/* A part's columns in the first head, with other parts' on both sides. */
static tg_tensor part_of_heads(tg_case *c)
{
    const int width = c->shape.width[0], span = (int)tg_round_up(margin_of(c) + width + 1, 4);
    tg_tensor view =
        declare(c, (tg_operand){TG_FILL_NUMBERS, TG_READ, c->shape.rows, c->op.heads * span, .scale = 1});
    view.offset = margin_of(c);
    view.columns = width;
    return view;
}

static void spread(tg_case *c)
{
    const tg_links links = part_links(c, 0);
    const bool direct = has(c, TG_CASE_DIRECT);
    tg_spread_args *a = &c->op.spread;
    a->dx = output(c, direct ? links.from : links.to, c->shape.width[0],
                   2 * c->op.heads * (direct ? 1 : most_members(links)));
    a->d_mix = part_of_heads(c);
    a->query = part_of_heads(c);
    a->saved = per_edge(c, TG_FILL_ATTENTION, TG_READ, 3, 0);
    a->d_score = per_edge(c, TG_FILL_NUMBERS, TG_READ, 1, 0);
    a->target = linked(c, TG_FILL_INDEX, edges_of(c));
    if (direct) return;
    a->starts = linked(c, TG_FILL_STARTS, links);
    a->members = linked(c, TG_FILL_MEMBERS, links);
}

/* ---- From embeddings to weights ---- */

/* A row of one or two may have next to no deviation, and dividing by that magnifies any rounding 300 times.
 * So such rows get numbers whose sums and products are exact, and activations that are far apart. */
static bool is_narrow(const tg_case *c)
{
    return c->shape.width[0] <= 2;
}

static tg_tensor norm_input(tg_case *c, tg_row rows)
{
    return filled(c, is_narrow(c) ? TG_FILL_COARSE : TG_FILL_NUMBERS, rows, c->shape.width[0], 1);
}

static void norm(tg_case *c)
{
    const tg_row count = c->shape.rows;
    const int width = c->shape.width[0];
    c->op.norm = (tg_norm_args){output(c, count, width, width),
                                output(c, count, width, 1),
                                norm_input(c, count),
                                input(c, 1, width),
                                input(c, 1, width),
                                subjects(c),
                                step(c)};
}

static void norm_grad(tg_case *c)
{
    const tg_row count = c->shape.rows;
    const int width = c->shape.width[0];
    c->op.norm_grad = (tg_norm_grad_args){output(c, count, width, width),
                                          result(c, TG_UPDATED, 1, width, count + 1),
                                          result(c, TG_UPDATED, 1, width, count + 1),
                                          norm_input(c, count),
                                          filled(c, TG_FILL_ACTIVE, count, width, is_narrow(c) ? 1000 : 1),
                                          norm_input(c, 1)};
}

static void score(tg_case *c)
{
    const tg_row events = c->shape.rows, count = events * c->op.heads;
    const int width = c->shape.width[0];
    const tg_tensor source = input(c, events, width), candidate = input(c, count, width);
    const tg_tensor weight = input(c, 1, width);
    if (c->op.kind == TG_OP_SCORE) {
        const tg_tensor logit = list(c, TG_FILL_NUMBERS, TG_WRITTEN, count, 1, width + 1);
        c->op.score = (tg_score_args){logit, source, candidate, weight, input(c, 1, 1)};
        return;
    }
    tg_score_grad_args *a = &c->op.score_grad;
    *a = (tg_score_grad_args){.source = source, .candidate = candidate, .weight = weight};
    a->d_source = output(c, events, width, c->op.heads);
    a->d_candidate = output(c, count, width, 1);
    a->d_weight = result(c, TG_UPDATED, 1, width, count + 1);
    a->d_bias = result(c, TG_UPDATED, 1, 1, count + 1);
    a->d_logit = list(c, TG_FILL_NUMBERS, TG_READ, count, 1, 0);
}

static void loss(tg_case *c)
{
    const tg_row count = c->shape.rows * c->op.heads;
    c->op.loss = (tg_loss_args){output(c, 1, 1, count + 1), output(c, count, 1, 1),
                                filled(c, TG_FILL_NUMBERS, count, 1, has(c, TG_CASE_EXTREME) ? 200 : 4),
                                .step = step(c)};
}

static void length(tg_case *c)
{
    const int count = c->shape.width[0];
    const double scale = has(c, TG_CASE_EXTREME) ? 1e30 : 1;
    c->op.rows = (tg_rows_args){.y = output(c, 1, 1, 1), .x = filled(c, TG_FILL_NUMBERS, 1, count, scale)};
}

static void optimize(tg_case *c)
{
    const int count = c->shape.width[0];
    tg_optimize_args *a = &c->op.optimize;
    a->weights = result(c, TG_UPDATED, 1, count, 1);
    a->gradients = input(c, 1, count);
    a->step = step(c);
    if (!has(c, TG_CASE_DIRECT)) a->length = filled(c, TG_FILL_POSITIVE, 1, 1, 1);
    if (c->op.kind == TG_OP_ADAM || (c->op.kind != TG_OP_ADAGRAD && !has(c, TG_CASE_DIRECT)))
        a->first = result(c, TG_UPDATED, 1, count, 1);
    if (c->op.kind == TG_OP_SGD) return;
    a->second = declare(c, (tg_operand){TG_FILL_POSITIVE, TG_UPDATED, 1, count, .scale = 1, .terms = 1});
}

void tg_case_declare(tg_case *c)
{
    static void (*const rules[TG_OP_KINDS])(tg_case *) = {[TG_OP_ZERO] = rows,
                                                          [TG_OP_GATHER] = rows,
                                                          [TG_OP_SCATTER] = rows,
                                                          [TG_OP_SEGMENT_SUM] = rows,
                                                          [TG_OP_PRODUCT] = product,
                                                          [TG_OP_OUTER] = outer,
                                                          [TG_OP_COLUMN_SUM] = rows,
                                                          [TG_OP_IDLE] = idle,
                                                          [TG_OP_ENCODE] = encode,
                                                          [TG_OP_ENCODE_GRAD] = encode,
                                                          [TG_OP_GRU] = gru,
                                                          [TG_OP_GRU_GRAD] = gru,
                                                          [TG_OP_ATTEND] = attend,
                                                          [TG_OP_ATTEND_GRAD] = attend_grad,
                                                          [TG_OP_SPREAD] = spread,
                                                          [TG_OP_NORM] = norm,
                                                          [TG_OP_NORM_GRAD] = norm_grad,
                                                          [TG_OP_SCORE] = score,
                                                          [TG_OP_SCORE_GRAD] = score,
                                                          [TG_OP_LOSS] = loss,
                                                          [TG_OP_LENGTH] = length,
                                                          [TG_OP_SGD] = optimize,
                                                          [TG_OP_ADAM] = optimize,
                                                          [TG_OP_RMSPROP] = optimize,
                                                          [TG_OP_ADAGRAD] = optimize,
                                                          [TG_OP_FROM_FLOAT16] = unpack,
                                                          [TG_OP_FROM_UINT8] = unpack,
                                                          [TG_OP_MITIGATE] = mitigate};
    c->op = tg_op_of(c->shape.kind);
    c->op.heads = c->shape.heads;
    c->op.accumulate = has(c, TG_CASE_ACCUMULATE);
    c->op.transposed = has(c, TG_CASE_TRANSPOSED);
    c->op.dropout = has(c, TG_CASE_DROPOUT) ? 0.3F : 0;
    c->op.purpose = TG_DRAW_DROPOUT + 1;
    rules[c->op.kind](c);
}
