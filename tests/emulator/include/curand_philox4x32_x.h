/* A stand-in for the one function that tgpipe takes from cuRAND: the Philox4x32-10 block of Salmon, Moraes,
 * Dror and Shaw (SC 2011). It shares no code with the host's, so comparing the backends tests something. */
#pragma once

#include "cuda_runtime.h"

inline uint4 curand_Philox4x32_10(uint4 counter, uint2 key)
{
    for (int round = 0; round < 10; round++) {
        const uint64_t first = uint64_t{0xD2511F53} * counter.x, second = uint64_t{0xCD9E8D57} * counter.z;
        counter = make_uint4(uint32_t(second >> 32) ^ counter.y ^ key.x, uint32_t(second),
                             uint32_t(first >> 32) ^ counter.w ^ key.y, uint32_t(first));
        key = make_uint2(key.x + 0x9E3779B9U, key.y + 0xBB67AE85U);
    }
    return counter;
}
