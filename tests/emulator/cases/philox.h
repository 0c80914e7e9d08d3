/* Philox4x32-10 from two other sources. Each turns a four-word counter and a two-word key into a block. */
#pragma once

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

void philox_of_host(uint32_t *block, const uint32_t *key);
void philox_of_toolkit(uint32_t *block, const uint32_t *key);

#ifdef __cplusplus
}
#endif
