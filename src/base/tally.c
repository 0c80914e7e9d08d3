#include "base/tally.h"

#include <stdlib.h>

enum { FIRST_SLOTS = 8 };

/* The high bits choose the sample, and the low ones a slot. Zero marks a free slot. */
static void insert(tg_tally *tally, uint64_t hash)
{
    if (tally->level && hash >> (64 - tally->level)) return;
    uint64_t at = hash;
    const uint64_t mask = (uint64_t)tally->size - 1;
    while (tally->slots[at & mask] && tally->slots[at & mask] != hash) at++;
    tally->held += !tally->slots[at & mask];
    tally->slots[at & mask] = hash;
}

/* Doubles the slots, or at their limit halves the sample. Without memory it leaves none. */
static void make_room(tg_tally *tally)
{
    const bool full = tally->size / 2 >= TG_EXACT_TALLY;
    tg_tally next = {.size = full ? tally->size : tg_max(FIRST_SLOTS, 2 * tally->size),
                     .level = tally->level + full};
    next.slots = calloc((size_t)next.size, sizeof *next.slots);
    for (int64_t i = 0; next.slots && tally->slots && i < tally->size; i++)
        if (tally->slots[i]) insert(&next, tally->slots[i]);
    free(tally->slots);
    *tally = next;
}

tg_status tg_tally_add(tg_tally *tally, uint64_t hash)
{
    if (!tally->slots || tally->held > tally->size / 2) make_room(tally);
    if (!tally->slots) return tg_fail(TG_FAILED, "not enough memory to count repeats");
    insert(tally, hash ? hash : 1);
    return TG_OK;
}

void tg_tally_clear(tg_tally *tally)
{
    free(tally->slots);
    *tally = (tg_tally){0};
}
