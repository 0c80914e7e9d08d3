/* Device, managed and pinned memory. An allocation starts as poison, between canaries and guard pages:
 *
 *     guard pages | canary | the bytes asked for | canary, under 256 bytes | guard pages
 *
 * Device memory is closed to all access except while queued work runs. */
#pragma once

#include "process.h"

namespace emulator
{

/* NaN as a float and, doubled, as a double. As an index it is far out of range, where -1 could pass for "no
 * row". */
constexpr uint32_t poison = 0x7ffbadad;
void fill_with_poison(void *start, size_t bytes);

enum class Space { pageable, pinned, managed, device };

/* Guard pages and freed allocations count as the space that they belong to. */
Space space_of(const void *address);

/* Whether the range lies within one live allocation. Explains if not, calling it `what`. */
bool check_range(const char *what, const void *start, size_t bytes);

/* For the calling thread, at least. Both are cheap when nothing changes. */
void open_device_memory();
void close_device_memory();

/* Fatal if the kernel that just ran wrote next to an allocation. */
void check_canaries();

} // namespace emulator
