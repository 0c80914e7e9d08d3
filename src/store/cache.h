/* Which feature rows a rank keeps a copy of, and in which slot. This is the directory alone, on the host: it
 * is consulted when a step is planned, and the rows follow when that step runs. */
#pragma once

#include "base/arena.h"

typedef enum {
    TG_CACHE_NONE,
    TG_CACHE_LRU,
    TG_CACHE_LFU,
    TG_CACHE_FIFO,
    TG_CACHE_STATIC,    /* holds what tg_cache_pin chose (GNNLab: Yang et al., EuroSys 2022) */
    TG_CACHE_LOOKAHEAD, /* Belady's rule over the announced steps; LRU among rows that none of them needs */
    /* Not for rows: counts keys for tg_cache_pin. Exact until it is full, and from then on Space-Saving
     * (Metwally, Agrawal and El Abbadi, ICDT 2005). */
    TG_CACHE_COUNTER
} tg_cache_policy;
extern const char *const tg_cache_names[];

/* How many steps beyond the one being served may have been announced. */
enum { TG_LOOKAHEAD_STEPS = 16 };

/* The directory's share of a slot, roughly. */
enum { TG_CACHE_SLOT_BYTES = 80 };

typedef struct {
    tg_cache_policy policy;
    tg_row slots, used;
    struct tg_cache_entry *entries; /* of keys that have a slot, or that an announced step needs */
    tg_row *buckets, free_entry, entry_count;
    int shift;
    struct tg_cache_rank *heap; /* of the entries with slots: the next to go is first */
    tg_row *filled_by;          /* per slot: which miss of the current step fills it */
    int64_t tick, announced, served;
} tg_cache;

/* For steps of up to `keys` keys. The caller checks the arena's status. */
void tg_cache_create(tg_cache *cache, tg_cache_policy policy, tg_row slots, tg_row keys, tg_arena *arena);

/* Tells a lookahead cache the keys of the next step that it hasn't been told of. Every step is announced
 * before it is served, with the same keys. */
void tg_cache_announce(tg_cache *cache, const int64_t *keys, tg_row count);

/* Serves the next step's distinct keys. found[i] is the slot that holds key i, or TG_NO_ROW; for such a miss,
 * fill[i] is the slot to copy its row to once the step's hits have been read, or TG_NO_ROW. */
void tg_cache_serve(tg_cache *cache, const int64_t *keys, tg_row count, tg_row *found, tg_row *fill);

/* Gives the slots of an empty static cache to the keys that `counter` counted most often; each is filled when
 * it is first missed. Empties the counter. */
void tg_cache_pin(tg_cache *cache, tg_cache *counter);
