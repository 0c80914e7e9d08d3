/* cuRAND's own function, compiled for the host from the toolkit's headers. */
#include "philox.h"

#include <cstring>
#include <vector_types.h>

#define QUALIFIERS static inline
#include <curand_philox4x32_x.h>

void philox_of_toolkit(uint32_t *block, const uint32_t *key)
{
    const uint4 bits = curand_Philox4x32_10({block[0], block[1], block[2], block[3]}, {key[0], key[1]});
    memcpy(block, &bits, sizeof bits);
}
