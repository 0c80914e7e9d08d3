/* The three kinds of memory. Running out is the caller's to report, with what it was for; it fails nothing
 * here. */
#include "cuda/gpu.cuh"

/* Any other failure is reported here, or the caller would report it as a lack of memory. */
static bool granted(tg_gpu *gpu, cudaError_t result)
{
    if (result == cudaErrorMemoryAllocation)
        cudaGetLastError(); /* or the next call would report it again */
    else if (!tg_gpu_ok(gpu, result, "allocating"))
        tg_host->fail(gpu->comm, gpu->backend.status(&gpu->backend));
    return result == cudaSuccess;
}

/* Waits, since the memory's first use may be on another queue. */
static void *cleared(tg_gpu *gpu, void *memory, size_t bytes)
{
    tg_gpu_ok(gpu, cudaMemsetAsync(memory, 0, bytes, tg_gpu_stream(gpu)), "clearing memory");
    tg_gpu_drain(gpu);
    return memory;
}

static void *take_device(void *context, size_t bytes)
{
    tg_gpu *gpu = static_cast<tg_gpu *>(context);
    void *memory = nullptr;
    return granted(gpu, cudaMalloc(&memory, bytes)) ? cleared(gpu, memory, bytes) : nullptr;
}

static void *take_managed(void *context, size_t bytes)
{
    tg_gpu *gpu = static_cast<tg_gpu *>(context);
    void *memory = nullptr;
    return granted(gpu, cudaMallocManaged(&memory, bytes)) ? cleared(gpu, memory, bytes) : nullptr;
}

/* With unified addressing, kernels reach it by the host's pointer. */
static void *take_pinned(void *context, size_t bytes)
{
    void *memory = nullptr;
    if (!granted(static_cast<tg_gpu *>(context), cudaHostAlloc(&memory, bytes, cudaHostAllocMapped)))
        return nullptr;
    return memset(memory, 0, bytes);
}

/* Freeing waits for the device without a deadline, so drain first; a device that has failed may never be
 * idle. */
template <cudaError_t (*release)(void *)> static void give_back(void *context, void *memory, size_t)
{
    tg_gpu *gpu = static_cast<tg_gpu *>(context);
    tg_gpu_drain(gpu);
    if (!gpu->failed) tg_gpu_ok(gpu, release(memory), "freeing memory");
}

/* Leaves room for what CUDA itself takes later: graphs, and cuBLAS's kernels as they are first used. */
static size_t free_bytes(tg_backend *backend)
{
    tg_gpu *gpu = tg_gpu_of(backend);
    size_t available = 0, total = 0;
    if (!tg_gpu_ok(gpu, cudaMemGetInfo(&available, &total), "asking for its free memory")) return 0;
    const size_t reserve = static_cast<size_t>(tg_min(static_cast<int64_t>(total / 16), int64_t{1} << 30));
    return available > reserve ? (available - reserve) / static_cast<size_t>(gpu->sharers) : 0;
}

void tg_gpu_allocators_create(tg_gpu *gpu)
{
    tg_allocator *memory = gpu->backend.memory;
    memory[TG_PLACE_DEVICE] = {"GPU memory", take_device, give_back<cudaFree>, gpu};
    memory[TG_PLACE_PINNED] = {"pinned host memory", take_pinned, give_back<cudaFreeHost>, gpu};
    memory[TG_PLACE_MANAGED] = {"managed memory", take_managed, give_back<cudaFree>, gpu};
    gpu->backend.free_bytes = free_bytes;
}
