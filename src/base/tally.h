/* Counts distinct 64-bit hashes in bounded memory: exactly up to TG_EXACT_TALLY of them, and beyond that from
 * a sample, to about 0.1%. `tg_tally tally = {0}` is an empty one. */
#pragma once

#include "base/status.h"

enum { TG_EXACT_TALLY = 1 << 21 };

typedef struct {
    uint64_t *slots;
    int64_t size, held;
    int level; /* one hash in 2^level is held */
} tg_tally;

tg_status tg_tally_add(tg_tally *tally, uint64_t hash);

static inline int64_t tg_tally_count(const tg_tally *tally)
{
    return tally->held << tally->level;
}

/* Frees its memory, and leaves it empty. */
void tg_tally_clear(tg_tally *tally);
