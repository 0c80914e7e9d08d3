/* Every policy is a priority in one heap, over one chained hash table. */
#include "store/cache.h"

#include <assert.h>

const char *const tg_cache_names[] = {[TG_CACHE_NONE] = "none",
                                      [TG_CACHE_LRU] = "lru",
                                      [TG_CACHE_LFU] = "lfu",
                                      [TG_CACHE_FIFO] = "fifo",
                                      [TG_CACHE_STATIC] = "static",
                                      [TG_CACHE_LOOKAHEAD] = "lookahead",
                                      NULL};

enum { NO_ENTRY = 0, WINDOW = 32, TICK_BITS = 44, MOST_USES = (1 << 19) - 1 };
_Static_assert((int)TG_LOOKAHEAD_STEPS < (int)WINDOW, "the announced steps fit a mask");

/* Numbered from 1, so that zeroed memory is an empty table. */
typedef struct tg_cache_entry {
    int64_t key;
    tg_row next;       /* in its bucket, or among the free */
    tg_row slot, rank; /* TG_NO_ROW, or its slot and its place in the heap */
    uint32_t needed;   /* bit (step % WINDOW) for each announced step that has yet to be served it */
    uint32_t uses;     /* since it got its slot */
} entry;

typedef struct tg_cache_rank {
    uint64_t priority;
    tg_row entry;
} rank;

void tg_cache_create(tg_cache *cache, tg_cache_policy policy, tg_row slots, tg_row keys, tg_arena *arena)
{
    const int64_t pending = policy == TG_CACHE_LOOKAHEAD ? (TG_LOOKAHEAD_STEPS + 1) * (int64_t)keys : 0;
    *cache = (tg_cache){.policy = policy, .slots = slots, .shift = 63};
    while (((int64_t)1 << (64 - cache->shift)) < slots + pending / 4) cache->shift--;
    cache->buckets = tg_arena_take(arena, (int64_t)1 << (64 - cache->shift), sizeof *cache->buckets);
    cache->entries = tg_arena_take(arena, slots + pending + 2, sizeof(entry));
    cache->heap = tg_arena_take(arena, slots, sizeof(rank));
    cache->filled_by = tg_arena_take(arena, slots, sizeof *cache->filled_by);
}

/* ---- The table ---- */

/* What points at the key's entry, or would. */
static tg_row *link_to(const tg_cache *cache, int64_t key)
{
    tg_row *link = &cache->buckets[(uint64_t)key * 0x9e3779b97f4a7c15U >> cache->shift];
    while (*link != NO_ENTRY && cache->entries[*link].key != key) link = &cache->entries[*link].next;
    return link;
}

static entry *entry_of(tg_cache *cache, int64_t key)
{
    tg_row *link = link_to(cache, key);
    if (*link != NO_ENTRY) return &cache->entries[*link];
    const tg_row number = cache->free_entry != NO_ENTRY ? cache->free_entry : ++cache->entry_count;
    if (number == cache->free_entry) cache->free_entry = cache->entries[number].next;
    cache->entries[number] = (entry){.key = key, .slot = TG_NO_ROW};
    *link = number;
    return &cache->entries[number];
}

static void drop_if_unwanted(tg_cache *cache, entry *e)
{
    if (e->slot != TG_NO_ROW || e->needed) return;
    *link_to(cache, e->key) = e->next;
    e->next = cache->free_entry;
    cache->free_entry = (tg_row)(e - cache->entries);
}

/* ---- The heap ---- */

static void put(tg_cache *cache, int64_t place, rank r)
{
    cache->heap[place] = r;
    cache->entries[r.entry].rank = (tg_row)place;
}

static void set_priority(tg_cache *cache, entry *e, uint64_t priority)
{
    const rank *heap = cache->heap;
    int64_t place = e->rank;
    for (; place && heap[(place - 1) / 2].priority > priority; place = (place - 1) / 2)
        put(cache, place, heap[(place - 1) / 2]);
    for (int64_t child; (child = 2 * place + 1) < cache->used; place = child) {
        child += child + 1 < cache->used && heap[child + 1].priority < heap[child].priority;
        if (heap[child].priority >= priority) break;
        put(cache, place, heap[child]);
    }
    put(cache, place, (rank){priority, (tg_row)(e - cache->entries)});
}

/* Of an entry that is being used, or announced, now. The lowest goes first. */
static uint64_t priority_of(tg_cache *cache, const entry *e)
{
    const uint64_t tick = (uint64_t)++cache->tick & (((uint64_t)1 << TICK_BITS) - 1);
    if (cache->policy == TG_CACHE_LFU || cache->policy == TG_CACHE_COUNTER)
        return (uint64_t)e->uses << TICK_BITS | tick;
    if (!e->needed) return tick;
    const uint64_t twice = (uint64_t)e->needed << WINDOW | e->needed;
    const int64_t next_use = cache->served + __builtin_ctzll(twice >> cache->served % WINDOW);
    return UINT64_MAX - (uint64_t)next_use;
}

/* ---- The policies ---- */

void tg_cache_announce(tg_cache *cache, const int64_t *keys, tg_row count)
{
    if (cache->policy != TG_CACHE_LOOKAHEAD) return;
    assert(cache->announced - cache->served <= TG_LOOKAHEAD_STEPS);
    const uint32_t bit = 1U << cache->announced++ % WINDOW;
    for (tg_row i = 0; i < count; i++) {
        entry *e = entry_of(cache, keys[i]);
        const bool soonest = !e->needed;
        e->needed |= bit;
        if (soonest && e->slot != TG_NO_ROW) set_priority(cache, e, priority_of(cache, e));
    }
}

static void take_free_slot(tg_cache *cache, entry *e)
{
    e->slot = e->rank = cache->used++;
    cache->filled_by[e->slot] = TG_NO_ROW;
}

static void take_lowest_slot(tg_cache *cache, entry *e)
{
    entry *victim = &cache->entries[cache->heap[0].entry];
    e->slot = victim->slot;
    e->rank = 0;
    if (cache->policy == TG_CACHE_COUNTER) e->uses = (uint32_t)tg_min(victim->uses + 1, MOST_USES);
    victim->slot = TG_NO_ROW;
    drop_if_unwanted(cache, victim);
}

/* The slot that a missed key is to fill, or TG_NO_ROW. */
static tg_row admit(tg_cache *cache, int64_t key)
{
    entry *e = entry_of(cache, key);
    e->uses = 1;
    if (cache->policy == TG_CACHE_STATIC) {
        /* it has a slot already, or never will */
    } else if (cache->used < cache->slots) {
        take_free_slot(cache, e);
    } else if (cache->policy != TG_CACHE_LOOKAHEAD || priority_of(cache, e) > cache->heap[0].priority) {
        take_lowest_slot(cache, e);
    }
    const tg_row slot = e->slot;
    if (slot != TG_NO_ROW && cache->policy != TG_CACHE_STATIC) set_priority(cache, e, priority_of(cache, e));
    drop_if_unwanted(cache, e);
    return slot;
}

/* The slot that holds the key's row, or TG_NO_ROW. */
static tg_row use(tg_cache *cache, int64_t key)
{
    const tg_row number = *link_to(cache, key);
    if (number == NO_ENTRY) return TG_NO_ROW;
    entry *e = &cache->entries[number];
    e->needed &= ~(1U << cache->served % WINDOW);
    if (e->slot == TG_NO_ROW || !e->uses) return TG_NO_ROW;
    e->uses += e->uses < MOST_USES;
    if (cache->policy != TG_CACHE_FIFO && cache->policy != TG_CACHE_STATIC)
        set_priority(cache, e, priority_of(cache, e));
    return e->slot;
}

void tg_cache_serve(tg_cache *cache, const int64_t *keys, tg_row count, tg_row *found, tg_row *fill)
{
    assert(cache->slots > 0);
    for (tg_row i = 0; i < count; i++) found[i] = use(cache, keys[i]);
    for (tg_row i = 0; i < count; i++) {
        const tg_row slot = fill[i] = found[i] == TG_NO_ROW ? admit(cache, keys[i]) : TG_NO_ROW;
        if (slot == TG_NO_ROW) continue;
        /* An earlier miss of this step may have been given the slot, and lost it again. */
        const tg_row earlier = cache->filled_by[slot];
        if (earlier >= 0 && earlier < i && fill[earlier] == slot) fill[earlier] = TG_NO_ROW;
        cache->filled_by[slot] = i;
    }
    cache->served++;
}

void tg_cache_pin(tg_cache *cache, tg_cache *counter)
{
    assert(cache->policy == TG_CACHE_STATIC && !cache->used);
    while (counter->used) {
        if (counter->used <= cache->slots)
            take_free_slot(cache, entry_of(cache, counter->entries[counter->heap[0].entry].key));
        const rank last = counter->heap[--counter->used];
        counter->entries[last.entry].rank = 0;
        if (counter->used) set_priority(counter, &counter->entries[last.entry], last.priority);
    }
}
