/* A set of nodes that can be drawn from, in two bits a node. Every rank has all of it. */
#pragma once

#include "base/arena.h"
#include "comm/comm.h"

typedef struct {
    uint64_t *words;
    int64_t *before; /* per word: the members in earlier words */
    int64_t word_count, size;
} tg_pool;

/* Gives a pool, which starts zeroed, room for so many nodes. The caller checks the arena's status. */
void tg_pool_reserve(tg_pool *pool, tg_node nodes, tg_arena *arena);

static inline void tg_pool_add(tg_pool *pool, tg_node node)
{
    pool->words[node / 64] |= (uint64_t)1 << node % 64;
}

static inline bool tg_pool_has(const tg_pool *pool, tg_node node)
{
    return pool->words[node / 64] >> node % 64 & 1;
}

/* Collective. Unites what the ranks have added. They may add more, and finish again. */
void tg_pool_finish(tg_pool *pool, const tg_comm *comm);

/* The members, ascending, for an index below `size`. */
tg_node tg_pool_member(const tg_pool *pool, int64_t index);
