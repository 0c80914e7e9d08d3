/* What a CPU kernel is. The sources under kernels/ are compiled once for each instruction set, with TG_ISA
 * its name. */
#pragma once

#include <stdatomic.h>

#include "nn/op.h"

/* How many rows of a thread's share have been taken: from its front, and in the upper half from its back. */
typedef struct {
    _Alignas(64) _Atomic uint64_t taken;
} tg_share;

/* Every thread of an OpenMP team calls the kernel, each with its own `scratch`. */
typedef struct {
    int thread, threads;
    float *scratch;
    int64_t scratch_floats; /* the distance to the next thread's */
    float *shared;          /* the team's */
    tg_share *shares;       /* by thread; untouched when an op begins */
} tg_team;

typedef void tg_kernel(const tg_op *op, const tg_team *team);

typedef struct {
    tg_kernel *of[TG_OP_KINDS];
} tg_kernel_table;

extern const tg_kernel_table tg_kernels_baseline, tg_kernels_avx2, tg_kernels_avx512;

enum {
    TG_LINE_FLOATS = 16,            /* a cache line, and the widest vector */
    TG_MOST_TILED_WEIGHTS = 1 << 18 /* a larger matrix goes to BLAS, which blocks it for the caches */
};

/* The floats of scratch that each thread needs for an op, and that the team needs. */
int64_t tg_kernel_scratch(const tg_op *op);
int64_t tg_kernel_shared(const tg_op *op);
