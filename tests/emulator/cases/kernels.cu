/* Threads, barriers, shuffles, launches, and what a kernel may touch. */
#include "case.h"

#include <cmath>

constexpr unsigned all_lanes = 0xffffffff;

static __global__ void number_threads(int *numbers)
{
    const unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
    const unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    const unsigned number = block * blockDim.x * blockDim.y * blockDim.z + thread;
    __syncthreads();
    numbers[number] = int(number);
}

CASE(indices)
{
    const int count = 2 * 3 * 4 * 5 * 3 * 7;
    int *numbers = on_device<int>(count);
    OK(launch(number_threads, dim3(2, 3, 4), dim3(5, 3, 7), nullptr, numbers));
    const std::vector<int> got = download(numbers, count, nullptr);
    for (int i = 0; i < count; i++) EXPECT(got[i] == i);
}

/* A template, since those are where shared memory is hardest to poison. */
template <int threads>
__global__ void __launch_bounds__(threads) broadcast(float *out, bool barrier, bool write)
{
    __shared__ float value;
    if (threadIdx.x == 0 && (write || blockIdx.x != 1)) value = 7;
    if (barrier) __syncthreads();
    out[blockIdx.x * threads + threadIdx.x] = value;
}

CASE(shared_memory)
{
    static thread_local volatile int host_variable;
    host_variable = 5;
    float *out = on_device<float>(3072);
    OK(launch(broadcast<1024>, 3, 1024, nullptr, out, !PLANTED("no_barrier"), !PLANTED("uninitialised")));
    for (const float value : download(out, 3072, nullptr)) EXPECT(value == 7);
    EXPECT(host_variable == 5);
}

static __global__ void diverge(unsigned leaving, unsigned elsewhere, unsigned mask)
{
    if (threadIdx.x < leaving) return;
    if (threadIdx.x < elsewhere) { // NOLINT(bugprone-branch-clone)
        __syncthreads();
    } else {
        __syncthreads();
    }
    if (threadIdx.x >= 32) __shfl_xor_sync(mask, 1, 1);
}

CASE(convergence)
{
    const unsigned mask = PLANTED("missing_lanes") ? all_lanes : 0xff;
    OK(launch(diverge, 1, 40, nullptr, PLANTED("early_exit"), PLANTED("two_barriers"), mask));
    OK(cudaDeviceSynchronize());
}

struct Shuffled {
    double sum;
    float down;
    int third, neighbour;
};

static __global__ void shuffle_each_way(Shuffled *out, bool sync)
{
    static __shared__ int slots[64];
    const int i = int(threadIdx.x);
    double sum = i;
    for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(all_lanes, sum, step);
    const float down = __shfl_down_sync(all_lanes, float(i), 3, 8);
    const int third = __shfl_sync(i & 16 ? 0xffff0000 : 0xffff, i, 2, 16);
    slots[i] = i;
    if (sync) __syncwarp();
    out[i] = {sum, down, third, slots[i ^ 1]};
}

CASE(shuffles)
{
    auto *out = on_device<Shuffled>(64);
    OK(launch(shuffle_each_way, 1, 64, nullptr, out, !PLANTED("no_syncwarp")));
    const std::vector<Shuffled> got = download(out, 64, nullptr);
    for (int i = 0; i < 64; i++) {
        EXPECT(got[i].sum == (i < 32 ? 496 : 1520));
        EXPECT(got[i].down == float(i % 8 < 5 ? i + 3 : i));
        EXPECT(got[i].third == i / 16 * 16 + 2);
        EXPECT(got[i].neighbour == (i ^ 1));
    }
}

template <int bytes> struct Blob {
    char data[bytes];
};

template <int bytes> __global__ void take(Blob<bytes>) {}

CASE(launch_limits)
{
    cudaFuncAttributes attributes;
    OK(cudaFuncGetAttributes(&attributes, take<1>));
    const dim3 grid(PLANTED("empty_grid") ? 0 : 1, PLANTED("tall_grid") ? 65536 : 65535);
    OK(launch(take<1>, grid, 1, nullptr, Blob<1>{}));
    OK(launch(take<1>, 1, dim3(attributes.maxThreadsPerBlock / 2 + PLANTED("big_block"), 2), nullptr,
              Blob<1>{}));
    OK(launch(take<4096>, 1, 1, nullptr, Blob<4096>{}));
    if (PLANTED("big_arguments")) OK(launch(take<4097>, 1, 1, nullptr, Blob<4097>{}));
    OK(cudaDeviceSynchronize());
}

static __global__ void normalise(const float *__restrict__ in, float *__restrict__ out)
{
    const float4 v = *reinterpret_cast<const float4 *>(in);
    *reinterpret_cast<float4 *>(out) = make_float4(rsqrtf(v.x), min(v.y, 1.0F), max(v.z, NAN), v.w);
}

CASE(alignment)
{
    const float *in = upload(std::vector<float>(8, 4), nullptr);
    float *out = on_device<float>(4);
    OK(launch(normalise, 1, 1, nullptr, in + (PLANTED("misaligned") ? 2 : 4), out));
    EXPECT(download(out, 4, nullptr) == std::vector<float>({0.5, 1, 4, 4}));
}

static __global__ void move_through_shared(float *array, int from, int slot, int to)
{
    __shared__ float slots[4];
    slots[slot] = array[from];
    array[to] = slots[3];
}

CASE(bounds)
{
    float *array = upload(std::vector<float>(100, 1), nullptr);
    if (PLANTED("freed")) OK(cudaFree(array));
    const int from = PLANTED("far_read") ? 128 : 99, slot = PLANTED("shared_index") ? 4 : 3;
    const int to = PLANTED("write_after") ? 100 : PLANTED("write_before") ? -1 : 0;
    OK(launch(move_through_shared, 1, 1, nullptr, PLANTED("null") ? nullptr : array, from, slot, to));
    OK(cudaDeviceSynchronize());
    EXPECT(download(array, PLANTED("long_copy") ? 101 : 100, nullptr)[0] == 1);
}

struct Target {
    char step; /* followed by padding */
    float *array;
};

static __global__ void write_target(Target target)
{
    *target.array += float(target.step);
}

CASE(host_pointers)
{
    std::vector<float> pageable(1);
    float *mapped = pinned<float>(1), *managed;
    OK(cudaMallocManaged(&managed, sizeof(float)));
    OK(launch(fill<float>, 1, 1, nullptr, PLANTED("argument") ? pageable.data() : mapped, 1, 2.0F));
    OK(launch(fill<float>, 1, 1, nullptr, managed, 1, 3.0F));

    /* Leaves what looks like a host pointer in the first word: it is padding, and no cause for alarm. */
    Target target;
    const float *stale = pageable.data();
    memcpy(&target, &stale, sizeof(void *));
    target.step = 1;
    target.array = PLANTED("member") ? pageable.data() : managed;
    OK(launch(write_target, 1, 1, nullptr, target));
    OK(cudaDeviceSynchronize());
    EXPECT(*mapped == 2 && *managed == 4);
}
