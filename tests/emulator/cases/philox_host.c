#include "philox.h"

#include <string.h>

#include "base/random.h"

void philox_of_host(uint32_t *block, const uint32_t *key)
{
    const tg_random_block bits =
        tg_random((uint64_t)key[1] << 32 | key[0], block[3], (uint64_t)block[1] << 32 | block[0], block[2]);
    memcpy(block, bits.word, sizeof bits.word);
}
