#include "graph/pool.h"

void tg_pool_reserve(tg_pool *pool, tg_node nodes, tg_arena *arena)
{
    if (nodes <= 64 * pool->word_count) return;
    const int64_t count = tg_max(tg_ceil_div(nodes, 64), 2 * pool->word_count);
    uint64_t *words = tg_arena_take(arena, count, sizeof *words);
    int64_t *before = tg_arena_take(arena, count, sizeof *before);
    if (!words || !before) return;
    for (int64_t i = 0; i < count; i++) {
        words[i] = i < pool->word_count ? pool->words[i] : 0;
        before[i] = i < pool->word_count ? pool->before[i] : pool->size;
    }
    *pool = (tg_pool){words, before, count, pool->size};
}

void tg_pool_finish(tg_pool *pool, const tg_comm *comm)
{
    tg_comm_or(comm, pool->words, pool->word_count);
    pool->size = 0;
    for (int64_t i = 0; i < pool->word_count; i++) {
        pool->before[i] = pool->size;
        pool->size += __builtin_popcountll(pool->words[i]);
    }
}

tg_node tg_pool_member(const tg_pool *pool, int64_t index)
{
    int64_t word = 0; /* the last with no more than `index` members before it */
    for (int64_t count = pool->word_count, half; count > 1; count -= half) {
        half = count / 2;
        word += pool->before[word + half] <= index ? half : 0;
    }
    uint64_t bits = pool->words[word];
    if (bits == UINT64_MAX) return 64 * word + index - pool->before[word]; /* the usual case */
    for (int64_t skipped = pool->before[word]; skipped < index; skipped++) bits &= bits - 1;
    return 64 * word + __builtin_ctzll(bits);
}
