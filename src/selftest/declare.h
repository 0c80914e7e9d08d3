/* From a case's shape to the operands of its op: the words in which each family of ops says that. */
#pragma once

#include <assert.h>

#include "selftest/case.h"

/* Each kind has its rule in one family. */
typedef void (*const tg_case_rules[TG_OP_KINDS])(tg_case *c);
extern tg_case_rules tg_row_cases, tg_time_cases, tg_edge_cases, tg_unit_cases;

static inline bool has(const tg_case *c, tg_case_flag flag)
{
    return c->shape.flags & flag;
}

static inline tg_tensor declare(tg_case *c, tg_operand operand)
{
    assert(c->operand_count < TG_OPERANDS);
    c->operands[c->operand_count++] = operand;
    return (tg_tensor){.rows = operand.rows,
                       .columns = operand.columns,
                       .stride = tg_operand_stride(&operand),
                       .array = (int16_t)c->operand_count,
                       .offset = operand.margin};
}

static inline int margin_of(const tg_case *c)
{
    return has(c, TG_CASE_SKEWED) ? 1 : has(c, TG_CASE_STRIDED) ? 4 : 0;
}

static inline tg_tensor filled(tg_case *c, tg_filling filling, tg_row rows, int columns, double scale)
{
    return declare(c, (tg_operand){filling, TG_READ, rows, columns, margin_of(c), .scale = scale});
}

static inline tg_tensor input(tg_case *c, tg_row rows, int columns)
{
    return filled(c, has(c, TG_CASE_BITS) ? TG_FILL_BITS : TG_FILL_NUMBERS, rows, columns, 1);
}

static inline tg_tensor result(tg_case *c, tg_access access, tg_row rows, int columns, int terms)
{
    return declare(
        c, (tg_operand){TG_FILL_NUMBERS, access, rows, columns, margin_of(c), .scale = 1, .terms = terms});
}

/* A result that is added to if the op accumulates. */
static inline tg_tensor output(tg_case *c, tg_row rows, int columns, int terms)
{
    return result(c, c->op.accumulate ? TG_UPDATED : TG_WRITTEN, rows, columns, terms);
}

/* One item a row, and no margin. */
static inline tg_tensor list(tg_case *c, tg_filling filling, tg_access access, tg_row rows, double scale,
                             int terms)
{
    return declare(c, (tg_operand){filling, access, rows, 1, .scale = scale, .terms = terms});
}

static inline tg_tensor step(tg_case *c)
{
    return list(c, TG_FILL_STEP, TG_READ, 1, 0, 0);
}

static inline tg_tensor subjects(tg_case *c)
{
    return list(c, TG_FILL_SUBJECTS, TG_READ, c->shape.rows, 0, 0);
}

/* From `from` rows to fewer, some of which nothing points at. */
static inline tg_links links_from(const tg_case *c, tg_row from, int seed)
{
    return (tg_links){has(c, TG_CASE_HUB) ? TG_LINK_HUB : TG_LINK_RANDOM, from, from / 3 + 2, .seed = seed};
}

/* The index, the starts or the members, with the rows that a program gives them. */
static inline tg_tensor linked(tg_case *c, tg_filling filling, tg_links links)
{
    tg_tensor tensor = declare(c, tg_operand_of_links(filling, links));
    tensor.rows = filling == TG_FILL_STARTS ? links.to : links.from;
    return tensor;
}

static inline int most_members(tg_links links)
{
    return links.pattern == TG_LINK_HUB ? links.from / 2 + 16 : 16;
}

/* Items of eight bytes, in which the op sees floats. */
static inline tg_tensor doubled(tg_case *c, tg_filling filling, tg_row rows, int items, double scale)
{
    tg_tensor view = declare(c, (tg_operand){filling, TG_READ, rows, items, 1, .scale = scale});
    view.columns *= 2;
    view.stride *= 2;
    return view;
}
