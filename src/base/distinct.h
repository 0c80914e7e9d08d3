/* Numbers the distinct keys of a step in order of first appearance: an open-addressed hash set. */
#pragma once

#include "base/arena.h"

/* An id with a second word: a node and a time, say, or an event and its source. */
typedef struct {
    int64_t id;
    uint64_t with;
} tg_key;

TG_SCALAR tg_key tg_key_of(int64_t id, uint64_t with)
{
    const tg_key key = {id, with};
    return key;
}

TG_SCALAR bool tg_keys_equal(tg_key a, tg_key b)
{
    return a.id == b.id && a.with == b.with;
}

typedef struct {
    tg_key *keys; /* by number */
    tg_row count;
    tg_row *slots; /* a key's number plus one */
    int shift;
} tg_distinct;

void tg_distinct_create(tg_distinct *set, tg_row capacity, tg_arena *arena);

/* Empties the set, for at most `most` keys, which is within its capacity. */
void tg_distinct_reset(tg_distinct *set, tg_row most);

/* A table for so many keys has 2 to this power of slots, and is at most half full. */
TG_SCALAR int tg_distinct_bits(tg_row keys)
{
    int bits = 1;
    while (((int64_t)1 << bits) < 2 * (int64_t)keys) bits++;
    return bits;
}

/* The slots in which a key is looked for: the first, and the one after another. */
TG_SCALAR uint64_t tg_distinct_first_slot(const tg_distinct *set, tg_key key)
{
    return ((uint64_t)key.id * 0x9e3779b97f4a7c15U + (key.with ^ key.with >> 32) * 0xd6e8feb86659fd93U) >>
           set->shift;
}

TG_SCALAR uint64_t tg_distinct_next_slot(const tg_distinct *set, uint64_t slot)
{
    return (slot + 1) & (UINT64_MAX >> set->shift);
}

/* The slot that has the key, or the empty one that would. */
static inline tg_row *tg_distinct_slot(const tg_distinct *set, tg_key key)
{
    for (uint64_t slot = tg_distinct_first_slot(set, key);; slot = tg_distinct_next_slot(set, slot)) {
        const tg_row number = set->slots[slot] - 1;
        if (number < 0 || tg_keys_equal(set->keys[number], key)) return &set->slots[slot];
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
