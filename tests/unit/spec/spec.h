/* What the ops compute, in plain float64 and with none of the product's arithmetic. */
#pragma once

#include "selftest/case.h"

/* Runs an op whose tensors of floats hold doubles instead, all but those that hold times. */
void spec_run(const tg_op *op);

static inline double *spec_at(tg_tensor tensor, int64_t row)
{
    return (double *)tensor.data + row * tensor.stride;
}

/* A case's op in that form, on copies of the floats in `arrays`. The copies are listed in `wide`. */
tg_op spec_widen(const tg_case *c, const tg_arrays *arrays, tg_arrays *wide, tg_arena *arena);
