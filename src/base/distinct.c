#include "base/distinct.h"

#include <string.h>

void tg_distinct_create(tg_distinct *set, tg_row capacity, tg_arena *arena)
{
    *set = (tg_distinct){.keys = tg_arena_take(arena, capacity, sizeof(tg_key))};
    set->slots = tg_arena_take(arena, (int64_t)1 << tg_distinct_bits(capacity), sizeof *set->slots);
}

void tg_distinct_reset(tg_distinct *set, tg_row most)
{
    const int bits = tg_distinct_bits(most);
    memset(set->slots, 0, sizeof *set->slots << bits);
    set->shift = 64 - bits;
    set->count = 0;
}

int tg_key_compare(const void *first, const void *second)
{
    const tg_key *a = first, *b = second;
    return a->id != b->id ? (a->id > b->id) - (a->id < b->id) : (a->with > b->with) - (a->with < b->with);
}
