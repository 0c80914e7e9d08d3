/* Builds, runs and checks an op case. */
#include "selftest/case.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

#include "base/names.h"
#include "base/random.h"
#include "selftest/declare.h"

static void name_case(tg_case *c)
{
    static const char *const words[] = {"accumulate", "transposed", "bias",    "strided", "skewed",
                                        "padded",     "hub",        "dropout", "extreme", "direct",
                                        "bits",       "repeated",   "tied",    "labelled"};
    const char *chosen[TG_COUNT(words) + 2] = {""};
    for (int i = 0, count = 1; i < TG_COUNT(words); i++)
        if (c->shape.flags >> i & 1) chosen[count++] = words[i];
    char flags[48];
    tg_names_join(chosen, ", ", flags, sizeof flags);
    const tg_case_shape *s = &c->shape;
    snprintf(c->name, sizeof c->name, "%s (%d rows, widths %d/%d/%d, heads %d, variant %d%s)",
             tg_op_name(s->kind), s->rows, s->width[0], s->width[1], s->width[2], s->heads, s->variant,
             flags);
}

void tg_case_declare(tg_case *c)
{
    static tg_case_rules *const families[] = {&tg_row_cases, &tg_time_cases, &tg_edge_cases, &tg_unit_cases};
    c->op = tg_op_of(c->shape.kind);
    c->op.heads = c->shape.heads;
    c->op.variant = c->shape.variant;
    c->op.accumulate = has(c, TG_CASE_ACCUMULATE);
    c->op.transposed = has(c, TG_CASE_TRANSPOSED);
    c->op.dropout = has(c, TG_CASE_DROPOUT) ? 0.3F : 0;
    c->op.purpose = TG_DRAW_DROPOUT + 1;
    for (int i = 0; i < TG_COUNT(families); i++)
        if ((*families[i])[c->op.kind]) (*families[i])[c->op.kind](c);
    assert(c->operand_count);
}

static tg_arrays take_arrays(const tg_case *c, tg_arena *arena)
{
    tg_arrays arrays = {0};
    for (int k = 0; k < c->operand_count; k++)
        arrays.of[k] = tg_arena_take(arena, 1, tg_operand_bytes(&c->operands[k]));
    return arrays;
}

tg_status tg_case_create(tg_case *c, int number)
{
    *c = (tg_case){.shape = tg_case_shapes[number]};
    name_case(c);
    tg_case_declare(c);
    c->start = take_arrays(c, &c->arena);
    const tg_status status = tg_arena_status(&c->arena, c->name);
    const uint64_t seed = tg_mix_pair((uint64_t)c->shape.rows, (uint64_t)c->shape.width[0]);
    for (int k = 0; !status && k < c->operand_count; k++)
        tg_operand_fill(&c->operands[k], tg_mix_pair(seed, (uint64_t)k), c->start.of[k]);
    return status;
}

void tg_case_destroy(tg_case *c)
{
    tg_arena_release(&c->arena);
}

static tg_step step_of(const tg_case *c, int round)
{
    const int turn = round % (TG_ROUNDS - 1);

    const tg_row padding = c->shape.flags & TG_CASE_PADDED ? 1 + 3 * turn : 0;
    return (tg_step){.clock = {tg_seeded_clock().origin, .integer = turn == 2},
                     .time_unit = turn ? 0.75 * turn : 1,
                     .log_time = turn == 1,
                     .key = tg_mix((uint64_t)turn + 1),
                     .training = turn != 2,
                     .events = (tg_row)tg_max(0, c->shape.rows - padding),
                     .event_weight = 1 / (float)(turn + 1),
                     .rate = 0.3F / (float)(turn + 1),
                     .first_correction = 0.3F * (float)(turn + 1),
                     .second_correction = 0.2F * (float)(turn + 1),
                     .descent = {.momentum = 0.9F / (float)(turn + 1),
                                 .penalty = turn == 1 ? 0.2F : 0,
                                 .shrinkage = turn == 2 ? 0.5F : 0,
                                 .clip_norm = turn ? 0.05F * (float)turn : 2,
                                 .nesterov = turn == 1},
                     .idle_limit = TG_CASE_SPAN / (2.0 + turn),
                     .own_share = 0.9F / (float)(turn + 1)};
}

tg_op tg_case_bind(const tg_case *c, const tg_arrays *arrays)
{
    tg_op op = c->op;
    for (tg_tensor *tensor = op.operand; tensor < op.operand + TG_OPERANDS; tensor++) {
        const int k = tensor->array - 1;
        if (k >= 0)
            tensor->data = (char *)arrays->of[k] + tensor->offset * tg_operand_item_size(&c->operands[k]);
    }
    return op;
}

/* ---- Running ---- */

tg_status tg_outcome_create(tg_outcome *outcome, const tg_case *c)
{
    *outcome = (tg_outcome){0};
    for (int round = 0; round < TG_ROUNDS; round++) outcome->after[round] = take_arrays(c, &outcome->arena);
    const tg_status status = tg_arena_status(&outcome->arena, c->name);
    for (int round = 0; !status && round < TG_ROUNDS; round++)
        for (int k = 0; k < c->operand_count; k++) {
            const tg_step step = step_of(c, round);
            const void *from = c->operands[k].filling == TG_FILL_STEP ? &step : c->start.of[k];
            memcpy(outcome->after[round].of[k], from, tg_operand_bytes(&c->operands[k]));
        }
    return status;
}

void tg_outcome_destroy(tg_outcome *outcome)
{
    tg_arena_release(&outcome->arena);
}

static void copy_arrays(const tg_case *c, tg_backend *backend, const tg_comm *comm, const tg_arrays *to,
                        const tg_arrays *from)
{
    for (int k = 0; k < c->operand_count; k++) {
        const size_t bytes = tg_operand_bytes(&c->operands[k]);
        if (bytes) tg_backend_copy_now(backend, comm, to->of[k], from->of[k], bytes);
    }
}

tg_status tg_case_run(const tg_case *c, tg_backend *backend, const tg_comm *comm, tg_outcome *outcome)
{
    tg_arena arena = {.allocator = &backend->memory[TG_PLACE_DEVICE]};
    const tg_arrays device = take_arrays(c, &arena);
    tg_op op = {0};
    tg_status status = tg_outcome_create(outcome, c);
    if (!status) status = tg_arena_status(&arena, c->name);
    if (!status) op = tg_case_bind(c, &device);
    if (!status) status = backend->prepare(backend, &op, 1);
    for (int round = 0; !status && round < TG_ROUNDS; round++) {
        copy_arrays(c, backend, comm, &device, &outcome->after[round]);
        (round ? backend->replay : backend->run)(backend, &op, 1);
        copy_arrays(c, backend, comm, &outcome->after[round], &device);
    }
    tg_arena_release(&arena);
    return status;
}

/* ---- Judging ---- */

typedef struct {
    const tg_case *c;
    const tg_operand *operand;
    const char *start, *found, *expected;
} comparison;

static double value_at(const comparison *x, const char *array, int64_t i)
{
    return tg_operand_has_floats(x->operand) ? ((const float *)array)[i] : ((const double *)array)[i];
}

/* Terms are of size 1, so a sum of n is of size sqrt(n) unless it is seen to be larger. Added in any order,
 * its roundings walk about sqrt(n) / 4 units in the last place of that; the allowance is 8 times as much, and
 * 16 units more for exp, the cosine and the like. TF32 cuts each factor to 11 bits, and bf16 to 8, whatever
 * the order. */
static double allowance_of(const comparison *x, int64_t items, tg_precision precision)
{
    const double root = sqrt(x->operand->terms);
    double size = root;
    for (int64_t i = 0; i < items; i++) size = fmax(size, fabs(value_at(x, x->expected, i)));
    const bool product = x->c->op.kind == TG_OP_PRODUCT || x->c->op.kind == TG_OP_WEIGHT_GRAD;
    return size * ((16 + 2 * root) * FLT_EPSILON + (!product || precision == TG_FP32 ? 0
                                                    : precision == TG_TF32           ? 0x1p-9
                                                                                     : 0x1p-6));
}

static tg_status mismatch(const comparison *x, int64_t i, const char *expected)
{
    const int stride = tg_operand_stride(x->operand);
    return tg_fail(TG_FAILED, "row %lld, column %lld is %.9g and not %.9g", (long long)(i / stride),
                   (long long)(i % stride - x->operand->margin), value_at(x, x->found, i),
                   value_at(x, expected, i));
}

static tg_status compare_result(const comparison *x, tg_precision precision, double *worst)
{
    const tg_operand *operand = x->operand;
    const int64_t items = (int64_t)(operand->rows - operand->padding) * tg_operand_stride(operand);
    const size_t size = tg_operand_item_size(operand);
    const double allowance = allowance_of(x, items, precision);
    const uint32_t poison = TG_POISON;
    for (int64_t i = 0; i < items; i++) {
        const size_t at = (size_t)i * size;
        if (operand->margin && tg_operand_in_margin(operand, i)) {
            if (memcmp(x->found + at, x->start + at, size) != 0) return mismatch(x, i, x->start);
        } else if (!operand->terms) {
            if (memcmp(x->found + at, x->expected + at, size) != 0 ||
                !memcmp(x->found + at, &poison, sizeof poison))
                return mismatch(x, i, x->expected);
        } else {
            const double share = fabs(value_at(x, x->found, i) - value_at(x, x->expected, i)) / allowance;
            if (!(share <= 1)) return mismatch(x, i, x->expected);
            if (share > *worst) *worst = share;
        }
    }
    return TG_OK;
}

static tg_status compare_operand(const tg_case *c, int k, int round, const tg_outcome *found,
                                 const tg_outcome *expected, tg_precision precision, double *worst)
{
    const comparison x = {c, &c->operands[k], c->start.of[k], found->after[round].of[k],
                          expected->after[round].of[k]};
    const size_t bytes = tg_operand_bytes(x.operand);
    if (x.operand->filling == TG_FILL_STEP) return TG_OK;
    if (x.operand->access == TG_READ)
        return memcmp(x.found, x.start, bytes) ? tg_fail(TG_FAILED, "this input has changed") : TG_OK;
    if (round < TG_ROUNDS - 1) return compare_result(&x, precision, worst);
    return memcmp(x.found, found->after[0].of[k], bytes)
               ? tg_fail(TG_FAILED, "the bits differ from round 0's")
               : TG_OK;
}

tg_status tg_case_compare(const tg_case *c, const tg_outcome *found, const tg_outcome *expected,
                          tg_precision precision, double *worst)
{
    for (int round = 0; round < TG_ROUNDS; round++)
        for (int place = 0; place < TG_OPERANDS; place++) {
            const int k = c->op.operand[place].array - 1;
            if (k >= 0 && compare_operand(c, k, round, found, expected, precision, worst))
                return tg_fail(TG_FAILED, "%s, round %d, operand %d: %s", c->name, round, place,
                               tg_message());
        }
    return TG_OK;
}
