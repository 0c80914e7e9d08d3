/* The checksum of a checkpoint's array: a sum over its 32-bit words, each mixed with its place. So the ranks
 * can add theirs in any order, and a change to any one word changes it. */
#pragma once

#include <string.h>

#include "base/random.h"

#define TG_CHECKSUM "checksum" /* the attribute */

/* The share of `count` rows, from row `first` on. */
static inline uint64_t tg_checksum_of(const void *rows, int64_t first, int64_t count, size_t row_bytes)
{
    const uint64_t width = row_bytes / sizeof(uint32_t), before = (uint64_t)first * width;
    uint64_t sum = 0;
    for (uint64_t i = 0; i < (uint64_t)count * width; i++) {
        uint32_t word;
        memcpy(&word, (const char *)rows + i * sizeof word, sizeof word);
        sum += tg_mix(tg_mix(before + i + 1) + word);
    }
    return sum;
}
