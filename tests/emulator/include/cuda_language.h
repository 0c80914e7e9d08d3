/* What nvcc adds to C++, for the host compiler. Included by cuda_runtime.h. */
#pragma once

#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <type_traits>

#define __global__
#define __device__
#define __host__
#define __forceinline__ inline __attribute__((always_inline))
#define __noinline__
#define __launch_bounds__(...)
#define __grid_constant__ &/* one copy for all threads; write it after the type */

/* All fibers share one system thread, so thread-local storage is common to a block, and it is a region that
 * the emulator can find and fill with NaN. A named section would not do: GCC ignores it in templates. */
#define __shared__ __attribute__((used)) thread_local

struct alignas(8) uint2 {
    unsigned x, y;
};

struct uint3 {
    unsigned x, y, z;
};

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

struct alignas(16) float4 {
    float x, y, z, w;
};

struct dim3 {
    unsigned x, y, z; // NOLINT(misc-non-private-member-variables-in-classes)
    constexpr dim3(unsigned nx = 1, unsigned ny = 1, unsigned nz = 1) : x(nx), y(ny), z(nz) {}
};

inline uint2 make_uint2(unsigned x, unsigned y)
{
    return {x, y};
}

inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w)
{
    return {x, y, z, w};
}

inline float4 make_float4(float x, float y, float z, float w)
{
    return {x, y, z, w};
}

inline float rsqrtf(float x)
{
    return 1.0F / sqrtf(x);
}

template <class A, class B, class T = std::common_type_t<A, B>> T min(A a, B b)
{
    if constexpr (std::is_floating_point_v<T>) return fmin(T(a), T(b));
    return T(a) < T(b) ? T(a) : T(b);
}

template <class A, class B, class T = std::common_type_t<A, B>> T max(A a, B b)
{
    if constexpr (std::is_floating_point_v<T>) return fmax(T(a), T(b));
    return T(a) > T(b) ? T(a) : T(b);
}

inline int __clz(int x)
{
    return x ? __builtin_clz(unsigned(x)) : 32;
}

/* Threads change only at barriers, so nothing comes between a load and a store. There are none for reals. */
template <class T, class = std::enable_if_t<std::is_integral_v<T>>> T atomicAdd(T *place, T value)
{
    return (*place += value) - value;
}

inline int atomicMin(int *place, int value)
{
    const int old = *place;
    *place = min(old, value);
    return old;
}

inline int atomicCAS(int *place, int expected, int value)
{
    const int old = *place;
    if (old == expected) *place = value;
    return old;
}

namespace emulator
{

/* Where the running thread stands. */
struct Position {
    uint3 thread, block;
    dim3 block_size, grid_size;
};
extern __attribute__((visibility("hidden"))) Position position;

enum class WarpCall { sync, index, butterfly, down };

/* Waits for the lanes of `mask`, then gives the `bits` of the lane that `call` and `operand` select. */
uint64_t meet_warp(WarpCall call, unsigned mask, uint64_t bits, unsigned operand, int width);

/* Waits for the whole block, which must come to the same source line. */
void meet_block(const char *file, int line);

template <class T> T shuffle(WarpCall call, unsigned mask, T value, unsigned operand, int width)
{
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(uint64_t), "only numbers can be shuffled");
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    bits = meet_warp(call, mask, bits, operand, width);
    memcpy(&value, &bits, sizeof value);
    return value;
}

} // namespace emulator

static constexpr const uint3 &threadIdx = emulator::position.thread;
static constexpr const uint3 &blockIdx = emulator::position.block;
static constexpr const dim3 &blockDim = emulator::position.block_size;
static constexpr const dim3 &gridDim = emulator::position.grid_size;

inline void __syncthreads(const char *file = __builtin_FILE(), int line = __builtin_LINE())
{
    emulator::meet_block(file, line);
}

inline void __syncwarp(unsigned mask = ~0U)
{
    emulator::meet_warp(emulator::WarpCall::sync, mask, 0, 0, 32);
}

template <class T> T __shfl_sync(unsigned mask, T value, int lane, int width = 32)
{
    return emulator::shuffle(emulator::WarpCall::index, mask, value, lane, width);
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, int flipped, int width = 32)
{
    return emulator::shuffle(emulator::WarpCall::butterfly, mask, value, flipped, width);
}

template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned distance, int width = 32)
{
    return emulator::shuffle(emulator::WarpCall::down, mask, value, distance, width);
}
