/* The linker sends the library's allocations here (--wrap). Those of HDF5, Jansson and the C library pass by.
 */
#include <errno.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "client.h"

static atomic_long left = -1;
static atomic_bool failed;

void fail_allocation_after(long count)
{
    left = count;
    failed = false;
}

bool has_failed_allocation(void)
{
    return atomic_load(&failed);
}

static bool is_to_fail(void)
{
    if (left < 0 || left-- != 0) return false;
    errno = ENOMEM;
    failed = true;
    return true;
}

// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,cert-dcl37-c,cert-dcl51-cpp)
#define WRAP(type, name, failure, parameters, arguments)                                                     \
    type __real_##name parameters, __wrap_##name parameters;                                                 \
    type __wrap_##name parameters                                                                            \
    {                                                                                                        \
        return is_to_fail() ? failure : __real_##name arguments;                                             \
    }

typedef void *address;
typedef char *text;
WRAP(address, malloc, NULL, (size_t bytes), (bytes))
WRAP(address, calloc, NULL, (size_t count, size_t size), (count, size))
WRAP(address, realloc, NULL, (address old, size_t bytes), (old, bytes))
WRAP(address, reallocarray, NULL, (address old, size_t count, size_t size), (old, count, size))
WRAP(int, posix_memalign, ENOMEM, (address * memory, size_t alignment, size_t bytes),
     (memory, alignment, bytes))
WRAP(address, mmap, MAP_FAILED, (address at, size_t bytes, int access, int flags, int file, off_t offset),
     (at, bytes, access, flags, file, offset))
WRAP(text, strdup, NULL, (const char *old), (old))
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,cert-dcl37-c,cert-dcl51-cpp)
