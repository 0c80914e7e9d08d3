#include "philox.h"

#include <Random123/philox.h>
#include <string.h>

void philox_of_random123(uint32_t *block, const uint32_t *key)
{
    const philox4x32_ctr_t counter = {{block[0], block[1], block[2], block[3]}};
    const philox4x32_key_t halves = {{key[0], key[1]}};
    const philox4x32_ctr_t bits = philox4x32(counter, halves);
    memcpy(block, bits.v, sizeof bits.v);
}
