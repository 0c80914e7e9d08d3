/* What the specification's families of ops share. */
#pragma once

#include <math.h>

#include "base/random.h"
#include "spec.h"

/* Each kind has its rule in one family. */
typedef void (*const spec_rules[TG_OP_KINDS])(const tg_op *op);
extern spec_rules spec_rows, spec_time, spec_edges, spec_units;

/* Item `i` of a row, where an operand that is left out and TG_NO_ROW give zero. */
static inline double item(tg_tensor tensor, int64_t row, int64_t i)
{
    return tensor.data && row != TG_NO_ROW ? spec_at(tensor, row)[i] : 0;
}

static inline void clear(tg_tensor y)
{
    for (tg_row row = 0; row < y.rows; row++)
        for (int i = 0; i < y.columns; i++) spec_at(y, row)[i] = 0;
}

static inline double sigmoid(double x)
{
    return 0.5 + 0.5 * tanh(x / 2);
}

/* Unit u has the 16 bits number u % 8 of Philox's block number u / 8. Returns them as a share of 2^16. */
static inline double unit_draw(uint64_t key, uint32_t purpose, tg_tensor subjects, tg_row row, int unit)
{
    const uint64_t subject = ((const uint64_t *)subjects.data)[row];
    const tg_random_block block = tg_random(key, purpose, subject, (uint32_t)unit / 8);
    return (block.word[unit % 8 / 2] >> 16 * (unit % 2) & 0xffff) / 65536.0;
}

static inline double dropout_factor(const tg_op *op, tg_tensor step, tg_tensor subjects, tg_row row, int unit)
{
    const tg_step *s = step.data;
    if (!s->training || op->dropout == 0) return 1;
    return unit_draw(s->key, op->purpose, subjects, row, unit) < op->dropout ? 0
                                                                             : 1 / (1 - (double)op->dropout);
}
