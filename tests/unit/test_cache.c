/* The cache's policies against scans of plain arrays. A shadow of the slots, filled as the cache says, shows
 * whether a hit is the row that was asked for. */
#include <stdlib.h>
#include <string.h>

#include "store/cache.h"
#include "unit.h"

enum { KEYS = 150, STEPS = 120, MOST_KEYS = 24, SEEDS = 3, EMPTY = -1 };
static const tg_row sizes[] = {1, 2, MOST_KEYS / 3, MOST_KEYS, KEYS / 2, KEYS};

typedef struct {
    int keys[STEPS][MOST_KEYS];
    tg_row counts[STEPS];
    bool has[STEPS][KEYS];
} trace;

/* Low keys are popular, and every other step favours a set that drifts. Some steps are empty. */
static void make_trace(trace *t, uint64_t seed)
{
    memset(t, 0, sizeof *t);
    int64_t draw = 0;
    for (int step = 0; step < STEPS; step++) {
        const int64_t count = unit_below(seed, draw++, MOST_KEYS + 1);
        while (t->counts[step] < count) {
            const int64_t bound = 1 + unit_below(seed, draw++, KEYS);
            const int key = (int)(unit_below(seed, draw++, bound) + (step % 2 ? step : 0)) % KEYS;
            if (!t->has[step][key]) t->keys[step][t->counts[step]++] = key;
            t->has[step][key] = true;
        }
    }
}

/* ---- The cache, and the rows that it has had copied ---- */

typedef struct {
    tg_cache cache;
    int shadow[KEYS]; /* by slot */
    tg_row found[MOST_KEYS];
    int hits;
    tg_arena arena;
} subject;

static void create(subject *s, tg_cache_policy policy, tg_row slots)
{
    *s = (subject){0};
    tg_cache_create(&s->cache, policy, slots, MOST_KEYS, &s->arena);
    assert_ok(tg_arena_status(&s->arena, "a cache"));
    for (int slot = 0; slot < KEYS; slot++) s->shadow[slot] = EMPTY;
}

/* The cache is given keys that differ beyond 32 bits. */
static void widen(const trace *t, int step, int64_t keys[MOST_KEYS])
{
    for (tg_row i = 0; i < t->counts[step]; i++) keys[i] = (int64_t)t->keys[step][i] << 33;
}

static void announce(subject *s, const trace *t, int step)
{
    int64_t keys[MOST_KEYS] = {0};
    widen(t, step, keys);
    tg_cache_announce(&s->cache, keys, t->counts[step]);
}

static void serve(subject *s, const trace *t, int step)
{
    int64_t keys[MOST_KEYS] = {0};
    tg_row fill[MOST_KEYS];
    bool filled[KEYS] = {0};
    widen(t, step, keys);
    tg_cache_serve(&s->cache, keys, t->counts[step], s->found, fill);
    for (tg_row i = 0; i < t->counts[step]; i++) {
        if (s->found[i] == TG_NO_ROW) continue;
        assert_true(s->found[i] >= 0 && s->found[i] < s->cache.slots);
        assert_int_equal(s->shadow[s->found[i]], t->keys[step][i]);
        assert_int_equal(fill[i], TG_NO_ROW);
        s->hits++;
    }
    for (tg_row i = 0; i < t->counts[step]; i++) {
        if (fill[i] == TG_NO_ROW) continue;
        assert_true(fill[i] >= 0 && fill[i] < s->cache.slots);
        assert_false(filled[fill[i]]); /* a device copies them in any order */
        filled[fill[i]] = true;
        s->shadow[fill[i]] = t->keys[step][i];
    }
}

static void list_held(const subject *s, bool held[KEYS])
{
    memset(held, 0, KEYS * sizeof *held);
    for (tg_row slot = 0; slot < s->cache.slots; slot++)
        if (s->shadow[slot] != EMPTY) held[s->shadow[slot]] = true;
}

/* ---- The model ---- */

typedef struct {
    tg_cache_policy policy;
    tg_row slots;
    const trace *trace;
    int step, announced;
    bool held[KEYS];
    int64_t clock, touched[KEYS], uses[KEYS];
} model;

/* The row of least worth goes first. */
static int64_t worth(const model *m, int key)
{
    for (int step = m->step + 1; m->policy == TG_CACHE_LOOKAHEAD && step < m->announced; step++)
        if (m->trace->has[step][key]) return INT64_MAX - step;
    return (m->policy == TG_CACHE_LFU ? m->uses[key] << 32 : 0) + m->touched[key];
}

static void model_miss(model *m, int key)
{
    m->touched[key] = ++m->clock;
    m->uses[key] = 1;
    int used = 0, least = EMPTY;
    for (int other = 0; other < KEYS; other++) {
        used += m->held[other];
        if (m->held[other] && (least == EMPTY || worth(m, other) < worth(m, least))) least = other;
    }
    m->held[key] = true;
    if (used < m->slots || least == EMPTY) return;
    m->held[m->policy == TG_CACHE_LOOKAHEAD && worth(m, key) < worth(m, least) ? key : least] = false;
}

static void model_step(model *m, const tg_row *found)
{
    const int *keys = m->trace->keys[m->step];
    const tg_row count = m->trace->counts[m->step];
    for (tg_row i = 0; i < count; i++) {
        assert_int_equal(found[i] != TG_NO_ROW, m->held[keys[i]]);
        m->uses[keys[i]]++;
        if (m->held[keys[i]] && m->policy != TG_CACHE_FIFO) m->touched[keys[i]] = ++m->clock;
    }
    for (tg_row i = 0; i < count; i++)
        if (found[i] == TG_NO_ROW) model_miss(m, keys[i]);
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static void list_worths(const model *m, int64_t worths[KEYS])
{
    for (int key = 0; key < KEYS; key++) worths[key] = m->held[key] ? worth(m, key) : 0;
    qsort(worths, KEYS, sizeof *worths, ascending);
}

/* Only rows that the same step needs next are of equal worth. Among those the cache may choose. */
static void compare_and_follow(model *m, const subject *s)
{
    int64_t wanted[KEYS], kept[KEYS];
    list_worths(m, wanted);
    list_held(s, m->held);
    list_worths(m, kept);
    assert_memory_equal(kept, wanted, sizeof wanted);
}

/* Returns the number of hits. */
static int check(const trace *t, tg_cache_policy policy, tg_row slots, int lead)
{
    subject s;
    create(&s, policy, slots);
    model m = {.policy = policy, .slots = slots, .trace = t};
    for (; m.step < STEPS; m.step++) {
        while (m.announced < tg_min(STEPS, m.step + 1 + lead)) announce(&s, t, m.announced++);
        serve(&s, t, m.step);
        model_step(&m, s.found);
        compare_and_follow(&m, &s);
    }
    tg_arena_release(&s.arena);
    return s.hits;
}

/* ---- Tests ---- */

static void lru_lfu_and_fifo_equal_the_model(void **state)
{
    (void)state;
    trace t;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        make_trace(&t, seed);
        for (tg_cache_policy policy = TG_CACHE_LRU; policy <= TG_CACHE_FIFO; policy++)
            for (int i = 0; i < TG_COUNT(sizes); i++) check(&t, policy, sizes[i], 0);
    }
}

static void lookahead_equals_the_model_and_beats_lru(void **state)
{
    (void)state;
    trace t;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        make_trace(&t, seed);
        for (int i = 0; i < TG_COUNT(sizes); i++) {
            const int lru = check(&t, TG_CACHE_LRU, sizes[i], 0);
            assert_int_equal(check(&t, TG_CACHE_LOOKAHEAD, sizes[i], 0), lru);
            assert_true(check(&t, TG_CACHE_LOOKAHEAD, sizes[i], 1) >= lru);
            const int hits = check(&t, TG_CACHE_LOOKAHEAD, sizes[i], TG_LOOKAHEAD_STEPS);
            assert_true(sizes[i] < KEYS ? hits > lru : hits == lru);
        }
    }
}

/* Finds what a static cache holds after a counter of the trace. Each such row must miss just once. */
static void pin(const trace *t, tg_row counted, tg_row slots, bool held[KEYS], int uses[KEYS])
{
    subject counter, s;
    create(&counter, TG_CACHE_COUNTER, counted);
    create(&s, TG_CACHE_STATIC, slots);
    for (int step = 0; step < STEPS; step++) serve(&counter, t, step);
    tg_cache_pin(&s.cache, &counter.cache);
    for (int step = 0; step < STEPS; step++) serve(&s, t, step);
    list_held(&s, held);
    int hits = 0;
    for (int key = 0; key < KEYS; key++) {
        uses[key] = 0;
        for (int step = 0; step < STEPS; step++) uses[key] += t->has[step][key];
        if (held[key]) hits += uses[key] - 1;
    }
    assert_int_equal(s.hits, hits);
    tg_arena_release(&counter.arena);
    tg_arena_release(&s.arena);
}

static void static_pins_the_most_frequent(void **state)
{
    (void)state;
    trace t;
    make_trace(&t, 0);
    for (int i = 0; i < TG_COUNT(sizes); i++) {
        bool held[KEYS];
        int uses[KEYS], pinned = 0, met = 0;
        pin(&t, KEYS, sizes[i], held, uses);
        for (int key = 0; key < KEYS; key++) {
            pinned += held[key];
            met += uses[key] > 0;
            for (int other = 0; other < KEYS; other++)
                assert_false(held[key] && !held[other] && uses[other] > uses[key]);
        }
        assert_int_equal(pinned, tg_min(met, sizes[i]));
    }
}

/* Key 0 comes only once the counter is full of others, and then in every step. */
static void a_full_counter_still_finds_a_frequent_key(void **state)
{
    (void)state;
    trace t = {0};
    for (int step = 0; step < STEPS; step++) {
        int *keys = t.keys[step];
        if (step >= STEPS / 2) keys[t.counts[step]++] = 0;
        keys[t.counts[step]++] = 1 + step % (KEYS / 3);
        for (tg_row i = 0; i < t.counts[step]; i++) t.has[step][keys[i]] = true;
    }
    bool held[KEYS];
    int uses[KEYS];
    pin(&t, MOST_KEYS / 3, 1, held, uses);
    assert_true(held[0]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(lru_lfu_and_fifo_equal_the_model),
                                       cmocka_unit_test(lookahead_equals_the_model_and_beats_lru),
                                       cmocka_unit_test(static_pins_the_most_frequent),
                                       cmocka_unit_test(a_full_counter_still_finds_a_frequent_key)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
