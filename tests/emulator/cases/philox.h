/* Philox4x32-10 from two other sources. Each turns a counter of four words into its block, under two of key.
 */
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
