/* What the phases of a plan are written in, so that one text serves a CPU and a GPU.
 *
 * On a GPU, all threads of a block go through a phase together. So outside the bodies of the loops below, a
 * phase writes nothing, and branches only on what all threads see alike. On a CPU one thread goes through it,
 * and a loop may wake more. Each primitive is complete when it returns, and its result doesn't depend on the
 * threads.
 *
 *     TG_FOR(threads, i, count)         the body for each i, in any order; none may read what another writes
 *     TG_FOR_UNEVEN(threads, i, count)  the same, for items that take long, and not equally long
 *     TG_FOR_TASKS(threads, i, count)   a few independent items, which may use the primitives themselves
 *     TG_ONCE                           the body, by one thread
 *
 * This file has the CPU's, and cuda/kernels/primitives.cuh the GPU's. */
#pragma once

#include "base/distinct.h"
#include "plan/contents.h"

#ifndef __CUDACC__
#include <omp.h>

#define TG_PLANNING static inline
#define TG_PRAGMA(text) _Pragma(#text)

/* Fewer items aren't worth waking a team for. */
enum { TG_FEW_ITEMS = 1024, TG_UNEVEN_TURN = 32 };

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define TG_FOR(threads, i, count)                                                                            \
    TG_PRAGMA(omp parallel for schedule(static) num_threads(threads) if ((count) > TG_FEW_ITEMS))            \
    for (tg_row i = 0; i < (count); i++)
#define TG_FOR_UNEVEN(threads, i, count)                                                                             \
    TG_PRAGMA(omp parallel for schedule(dynamic, TG_UNEVEN_TURN) num_threads(threads) if ((count) > TG_UNEVEN_TURN)) \
    for (tg_row i = 0; i < (count); i++)
#define TG_FOR_TASKS(threads, i, count)                                                                      \
    TG_PRAGMA(omp parallel for schedule(dynamic) num_threads(threads))                                       \
    for (int i = 0; i < (count); i++)
#define TG_ONCE
/* NOLINTEND(bugprone-macro-parentheses) */

/* Within a loop: which of its threads this is. */
static inline int tg_thread(void)
{
    return omp_get_thread_num();
}

/* Empties a set, for at most `most` keys. */
static inline void tg_clear(tg_distinct *set, tg_row most)
{
    tg_distinct_reset(set, most);
}

/* Adds the keys to the set in their order, and gives each its number there, or TG_NO_ROW if its id is
 * negative. Unless `firsts` is NULL, firsts[n] becomes the place of the key that brought a new number n. */
void tg_number(tg_distinct *set, const tg_key *keys, tg_row count, tg_row *numbers, tg_row *firsts);

/* Replaces each of the values, and the one after them, by the sum of those before it. Returns that of all. */
tg_row tg_scan(tg_row *values, tg_row count);

/* Makes the inverse, as nn/op.h defines it, of an index from `from` rows to `to` rows: a stable sort. */
void tg_invert(tg_map map, tg_row from, tg_row to);
#endif
