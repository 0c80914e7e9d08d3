/* An op of the specification, whose gradients are held to central differences. */
#pragma once

#include "spec.h"

/* Truncation is then about 1e-12, and rounding 1e-10, of what is differentiated. */
#define NUDGE 1e-6

typedef struct {
    const tg_case *c;
    tg_op forward;
    tg_tensor dy; /* the objective is dy . y */
    tg_arena arena;
} probe;

tg_tensor zeros_like(probe *p, tg_tensor x);
tg_tensor random_like(probe *p, tg_tensor x, uint64_t seed);

/* The starts or the members of an index. */
tg_tensor inverse(probe *p, tg_tensor index, tg_filling filling);

/* An op with the forward op's settings. */
tg_op backward(const probe *p, tg_op_kind kind);

/* Fails unless `dx` is the objective's gradient by the operand x, along some random directions. */
void assert_gradient(probe *p, tg_tensor x, tg_tensor dx);
