/* What a CPU kernel is. The sources under kernels/ are compiled once for each instruction set, with TG_ISA
 * its name. */
#pragma once

#include <stdatomic.h>

#include "nn/op.h"

/* How many rows of a thread's share have been taken: from its front, and in the upper half from its back. */
typedef struct {
    _Alignas(64) _Atomic uint64_t taken;
} tg_share;

/* Every thread of an OpenMP team calls the kernel. A sum over rows is taken in `parts`, which are as many as
 * the threads that the team can have, so its bits don't depend on how many it has now. */
typedef struct {
    int thread, threads, parts;
    float *scratch; /* the first part's. A kernel that has no parts uses that of its thread's number */
    int64_t scratch_floats; /* the distance to the next */
    float *shared;          /* the team's */
    tg_share *shares;       /* by thread; untouched when an op begins */
} tg_team;

/* A sum over rows: this thread's parts, and a part's rows. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TG_EACH_PART(part, team)                                                                             \
    for (int part = (team)->thread; (part) < (team)->parts; (part) += (team)->threads)
/* NOLINTEND(bugprone-macro-parentheses) */
#define TG_EACH_ROW_OF(row, count, part, team)                                                               \
    for (int64_t row = (int64_t)(count) * (part) / (team)->parts,                                            \
                 end = (int64_t)(count) * ((part) + 1) / (team)->parts;                                      \
         (row) < end; (row)++)

typedef void tg_kernel(const tg_op *op, const tg_team *team);

typedef struct {
    tg_kernel *of[TG_OP_KINDS];
} tg_kernel_table;

extern const tg_kernel_table tg_kernels_baseline, tg_kernels_avx2, tg_kernels_avx512;

enum {
    TG_LINE_FLOATS = 16,            /* a cache line, and the widest vector */
    TG_MOST_TILED_WEIGHTS = 1 << 18 /* a larger matrix goes to BLAS, which blocks it for the caches */
};

/* The floats of scratch that each part needs for an op, and that the team needs. */
int64_t tg_kernel_scratch(const tg_op *op);
int64_t tg_kernel_shared(const tg_op *op);
