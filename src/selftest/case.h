/* The table of op cases, and how one is run on a backend and checked. `tgpipe selftest` holds a device to the
 * CPU with it, and the unit tests hold every backend to a float64 specification. */
#pragma once

#include "api/options.h"
#include "nn/backend.h"
#include "selftest/operand.h"

typedef enum {
    TG_CASE_ACCUMULATE = 1 << 0,
    TG_CASE_TRANSPOSED = 1 << 1,
    TG_CASE_BIAS = 1 << 2,
    TG_CASE_STRIDED = 1 << 3, /* views whose rows begin on 16 bytes if their width allows */
    TG_CASE_SKEWED = 1 << 4,  /* views whose rows don't */
    TG_CASE_PADDED = 1 << 5,  /* TG_NO_ROW, padded edges or padded events */
    TG_CASE_HUB = 1 << 6,
    TG_CASE_DROPOUT = 1 << 7,
    TG_CASE_EXTREME = 1 << 8,   /* gaps, scores or gate inputs */
    TG_CASE_DIRECT = 1 << 9,    /* without what is optional: a gap, an index, a norm's bias, momentum */
    TG_CASE_BITS = 1 << 10,     /* rows that aren't numbers */
    TG_CASE_REPEATED = 1 << 11, /* one row with a stride of 0 */
    TG_CASE_TIED = 1 << 12,     /* many edges share the extreme */
    TG_CASE_LABELLED = 1 << 13  /* a loss with truths and weights */
} tg_case_flag;

typedef struct {
    tg_op_kind kind;
    tg_row rows;
    int width[TG_PARTS]; /* per head: a product's outputs and inputs, attention's parts, or just one */
    int heads;
    unsigned flags;
    int variant;
} tg_case_shape;

/* In the order of the kinds. */
extern const tg_case_shape tg_case_shapes[];
extern const int tg_case_count;

/* One array for each operand of a case. */
typedef struct {
    void *of[TG_OPERANDS];
} tg_arrays;

typedef struct {
    tg_case_shape shape;
    char name[160];
    tg_op op; /* unbound: a tensor's `array` is 1 plus its place in `operands` */
    tg_operand operands[TG_OPERANDS];
    int operand_count;
    tg_arrays start; /* on the host: what each array holds before the op */
    tg_arena arena;
} tg_case;

/* A case goes through `run` once, and then through `replay` under other steps: with another key, rate and
 * count of events, then out of training and on an integer clock, and last under the first step again. */
enum { TG_ROUNDS = 4, TG_CASE_SPAN = 3000 /* of the times in most cases */ };

/* Every array after each round, on the host. */
typedef struct {
    tg_arrays after[TG_ROUNDS];
    tg_arena arena;
} tg_outcome;

/* Builds a case of the table. Destroy it whatever the status. */
tg_status tg_case_create(tg_case *c, int number);
void tg_case_destroy(tg_case *c);

/* The op on these arrays. */
tg_op tg_case_bind(const tg_case *c, const tg_arrays *arrays);

/* Fills an outcome with what each round starts from. Destroy it whatever the status. */
tg_status tg_outcome_create(tg_outcome *outcome, const tg_case *c);
void tg_outcome_destroy(tg_outcome *outcome);

/* Creates the outcome on a backend. Not collective. A failure of the device ends the job. */
tg_status tg_case_run(const tg_case *c, tg_backend *backend, const tg_comm *comm, tg_outcome *outcome);

/* Fails, naming the place, if a result is NaN or further from `expected` than rounding explains, if anything
 * but a result has changed, or if the last round lacks the bits of the first. Raises `*worst` to the largest
 * error, as a share of its allowance. */
tg_status tg_case_compare(const tg_case *c, const tg_outcome *found, const tg_outcome *expected,
                          tg_precision precision, double *worst);

/* ---- For this folder ---- */

/* Sets the op and the operands from the shape. */
void tg_case_declare(tg_case *c);
