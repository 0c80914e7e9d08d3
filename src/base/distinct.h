/* Numbers the distinct keys of a step in order of first appearance: an open-addressed hash set. */
#pragma once

#include "base/arena.h"

/* An id with a second word: a node and a time, say, or an event and its source. */
typedef struct {
    int64_t id;
    uint64_t with;
} tg_key;

typedef struct {
    tg_key *keys; /* by number */
    tg_row count;
    tg_row *slots; /* a key's number plus one */
    int shift;
} tg_distinct;

void tg_distinct_create(tg_distinct *set, tg_row capacity, tg_arena *arena);

/* Empties the set, for at most `most` keys, which is within its capacity. */
void tg_distinct_reset(tg_distinct *set, tg_row most);

/* The slot that has the key, or the empty one that would. */
static inline tg_row *tg_distinct_slot(const tg_distinct *set, tg_key key)
{
    const uint64_t mixed =
        (uint64_t)key.id * 0x9e3779b97f4a7c15U + (key.with ^ key.with >> 32) * 0xd6e8feb86659fd93U;
    for (uint64_t slot = mixed >> set->shift;; slot = (slot + 1) & (UINT64_MAX >> set->shift)) {
        const tg_row number = set->slots[slot] - 1;
        if (number < 0 || (set->keys[number].id == key.id && set->keys[number].with == key.with))
            return &set->slots[slot];
    }
}

/* The key's number, or TG_NO_ROW. */
static inline tg_row tg_distinct_find(const tg_distinct *set, tg_key key)
{
    return *tg_distinct_slot(set, key) - 1;
}

/* The key's number, which is the count before the call if it is new. */
static inline tg_row tg_distinct_add(tg_distinct *set, tg_key key)
{
    tg_row *slot = tg_distinct_slot(set, key);
    if (*slot) return *slot - 1;
    set->keys[set->count] = key;
    *slot = ++set->count;
    return set->count - 1;
}

/* For qsort and bsearch: by id, and then by the second word. */
int tg_key_compare(const void *first, const void *second);
