/* A seeded permutation that is computed item by item, and so takes no memory. */
#pragma once

#include "base/random.h"

/* Where `index` goes among the numbers below `count`: a Feistel network on the next even number of bits,
 * applied until its result is in range. */
static inline int64_t tg_shuffled(uint64_t key, int64_t index, int64_t count)
{
    enum { ROUNDS = 6 };
    int half = 2;
    while (half < 32 && (uint64_t)count > (uint64_t)1 << 2 * half) half++;
    const uint64_t mask = ((uint64_t)1 << half) - 1;
    uint64_t value = (uint64_t)index;
    do {
        for (uint64_t round = 0; round < ROUNDS; round++)
            value =
                (value & mask) << half | ((value >> half ^ tg_mix_pair(key + round, value & mask)) & mask);
    } while (value >= (uint64_t)count);
    return (int64_t)value;
}
