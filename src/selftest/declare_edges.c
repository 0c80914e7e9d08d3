/* The operands of the ops that read a target's edges. */
#include "selftest/declare.h"

enum { PADDED_EDGES = 37 };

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

/* ---- Attention ---- */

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

static void attend_input_grad(tg_case *c)
{
    const tg_links links = part_links(c, 0);
    const bool direct = has(c, TG_CASE_DIRECT);
    tg_attend_input_grad_args *a = &c->op.attend_input_grad;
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

static void gat_attend(tg_case *c)
{
    const tg_links edges = edges_of(c), links = part_links(c, 0);
    const int heads = c->op.heads, columns = heads * c->shape.width[0];
    const double scale = has(c, TG_CASE_EXTREME) ? 64 : 1;
    tg_gat_attend_args *a = &c->op.gat_attend;
    a->y = output(c, edges.to, columns, 32);
    a->saved = per_edge(c, TG_FILL_NUMBERS, TG_WRITTEN, 2, 32);
    a->table = input(c, links.to, columns);
    a->own = filled(c, TG_FILL_COARSE, edges.to, heads, scale);
    a->other = filled(c, TG_FILL_COARSE, links.to, heads, scale);
    if (has(c, TG_CASE_BIAS)) a->bias = input(c, 1, columns);
    a->starts = linked(c, TG_FILL_STARTS, edges);
    a->index = linked(c, TG_FILL_INDEX, links);
    a->target = linked(c, TG_FILL_INDEX, edges);
}

static void gat_attend_grad(tg_case *c)
{
    const tg_links edges = edges_of(c), links = part_links(c, 0);
    const int heads = c->op.heads, width = c->shape.width[0];
    tg_gat_attend_grad_args *a = &c->op.gat_attend_grad;
    a->d_own = output(c, edges.to, heads, width + 32);
    a->d_score = per_edge(c, TG_FILL_NUMBERS, TG_WRITTEN, 1, width + 32);
    a->dy = input(c, edges.to, heads * width);
    a->saved = per_edge(c, TG_FILL_SHARES, TG_READ, 2, 0);
    a->table = input(c, links.to, heads * width);
    a->starts = linked(c, TG_FILL_STARTS, edges);
    a->index = linked(c, TG_FILL_INDEX, links);
}

static void gat_input_grad(tg_case *c)
{
    const tg_links links = part_links(c, 0);
    const int columns = c->op.heads * c->shape.width[0];
    tg_gat_input_grad_args *a = &c->op.gat_input_grad;
    a->dx = output(c, links.to, columns, most_members(links));
    a->dy = input(c, c->shape.rows, columns);
    a->saved = per_edge(c, TG_FILL_SHARES, TG_READ, 2, 0);
    a->target = linked(c, TG_FILL_INDEX, edges_of(c));
    a->starts = linked(c, TG_FILL_STARTS, links);
    a->members = linked(c, TG_FILL_MEMBERS, links);
}

/* ---- Aggregators ---- */

static bool picks_one(const tg_case *c)
{
    return c->op.variant == TG_REDUCE_MAX || c->op.variant == TG_REDUCE_MIN;
}

static tg_tensor reduced(tg_case *c, tg_row rows)
{
    return filled(c, has(c, TG_CASE_TIED) ? TG_FILL_TIED : TG_FILL_NUMBERS, rows, c->shape.width[0], 1);
}

static void aggregate(tg_case *c)
{
    const tg_links edges = edges_of(c), links = part_links(c, 0);
    const int width = c->shape.width[0], terms = picks_one(c) ? 0 : 32;
    tg_aggregate_args *a = &c->op.aggregate;
    a->y = output(c, edges.to, width, terms);
    if (c->op.variant >= TG_REDUCE_MAX) a->saved = output(c, edges.to, width, terms);
    a->table = reduced(c, links.to);
    if (c->op.variant == TG_REDUCE_WITH_OWN) a->own = input(c, edges.to, width);
    a->starts = linked(c, TG_FILL_STARTS, edges);
    a->index = linked(c, TG_FILL_INDEX, links);
    a->target = linked(c, TG_FILL_INDEX, edges);
}

/* A direct case is the gradient of `own`. Only in a tied one does any edge have the extreme. */
static void aggregate_grad(tg_case *c)
{
    const tg_links edges = edges_of(c), links = part_links(c, 0);
    const int width = c->shape.width[0];
    const bool direct = has(c, TG_CASE_DIRECT);
    tg_aggregate_grad_args *a = &c->op.aggregate_grad;
    a->dx = output(c, direct ? edges.to : links.to, width, direct ? 2 : most_members(links));
    a->dy = input(c, edges.to, width);
    a->edges = linked(c, TG_FILL_STARTS, edges);
    if (direct) return;
    a->target = linked(c, TG_FILL_INDEX, edges);
    a->starts = linked(c, TG_FILL_STARTS, links);
    a->members = linked(c, TG_FILL_MEMBERS, links);
    if (c->op.variant < TG_REDUCE_MAX) return;
    a->y = picks_one(c) ? reduced(c, edges.to) : filled(c, TG_FILL_POSITIVE, edges.to, width, 1);
    a->saved = picks_one(c) ? filled(c, TG_FILL_POSITIVE, edges.to, width, 10) : input(c, edges.to, width);
    a->table = reduced(c, links.to);
}

static void lstm(tg_case *c)
{
    const tg_links edges = edges_of(c);
    const int width = c->shape.width[0];
    const tg_tensor by_edge =
        filled(c, TG_FILL_NUMBERS, edges.from, 4 * width, has(c, TG_CASE_EXTREME) ? 100 : 1);
    const tg_tensor hidden = input(c, edges.to, 4 * width), before = input(c, edges.to, 2 * width);
    const tg_tensor starts = linked(c, TG_FILL_STARTS, edges);
    if (c->op.kind == TG_OP_LSTM) {
        c->op.lstm = (tg_lstm_args){output(c, edges.to, 2 * width, 3), by_edge, hidden, before, starts};
        return;
    }
    tg_lstm_grad_args *a = &c->op.lstm_grad;
    *a = (tg_lstm_grad_args){.input = by_edge, .hidden = hidden, .before = before, .starts = starts};
    a->d_input = result(c, TG_UPDATED, edges.from, 4 * width, 3);
    a->d_hidden = output(c, edges.to, 4 * width, 3);
    a->d_before = output(c, edges.to, 2 * width, 3);
    a->dy = input(c, edges.to, 2 * width);
}

tg_case_rules tg_edge_cases = {
    [TG_OP_ATTEND] = attend,
    [TG_OP_ATTEND_GRAD] = attend_grad,
    [TG_OP_ATTEND_INPUT_GRAD] = attend_input_grad,
    [TG_OP_GAT_ATTEND] = gat_attend,
    [TG_OP_GAT_ATTEND_GRAD] = gat_attend_grad,
    [TG_OP_GAT_INPUT_GRAD] = gat_input_grad,
    [TG_OP_AGGREGATE] = aggregate,
    [TG_OP_AGGREGATE_GRAD] = aggregate_grad,
    [TG_OP_LSTM] = lstm,
    [TG_OP_LSTM_GRAD] = lstm,
};
