/* Streams, fences, copies, and how a failure sticks. */
#include "cuda/gpu.cuh"

#include <stdio.h>

void tg_gpu_fail(tg_gpu *gpu, const char *what, const char *cause)
{
    if (!gpu->failed) snprintf(gpu->failure, sizeof gpu->failure, "the GPU failed (%s): %s", what, cause);
    gpu->failed = true;
}

bool tg_gpu_ok(tg_gpu *gpu, cudaError_t result, const char *what)
{
    if (result == cudaErrorMemoryAllocation)
        tg_gpu_fail(gpu, what,
                    "out of memory; free the card, or use {placement} pinned or a lower {batch-size}");
    else if (result != cudaSuccess)
        tg_gpu_fail(gpu, what, cudaGetErrorString(result));
    return result == cudaSuccess;
}

bool tg_gpu_ok(tg_gpu *gpu, cublasStatus_t result, const char *what)
{
    if (result == CUBLAS_STATUS_ALLOC_FAILED) return tg_gpu_ok(gpu, cudaErrorMemoryAllocation, what);
    if (result != CUBLAS_STATUS_SUCCESS) tg_gpu_fail(gpu, what, cublasGetStatusString(result));
    return result == CUBLAS_STATUS_SUCCESS;
}

static tg_status status_of(tg_backend *backend)
{
    tg_gpu *gpu = tg_gpu_of(backend);
    gpu->reported = gpu->failed;
    return gpu->failed ? tg_fail(TG_FAILED, "%s", tg_host->spell_options(gpu->failure).text) : TG_OK;
}

static void abandon(tg_backend *backend)
{
    tg_gpu *gpu = tg_gpu_of(backend);
    tg_gpu_fail(gpu, "waiting for it", "it did not finish its work in time");
    gpu->reported = true;
}

static void copy(tg_backend *backend, tg_queue queue, void *to, const void *from, size_t bytes)
{
    tg_gpu *gpu = tg_gpu_of(backend);
    if (gpu->failed || !bytes) return;
    tg_gpu_ok(gpu, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu->queues[queue].stream), "copying");
}

static tg_fence mark(tg_backend *backend, tg_queue queue)
{
    tg_gpu *gpu = tg_gpu_of(backend);
    tg_gpu_queue &q = gpu->queues[queue];
    const tg_fence fence = {queue, ++q.marked};
    if (!gpu->failed)
        tg_gpu_ok(gpu, cudaEventRecord(q.events[fence.number % TG_GPU_EVENTS], q.stream), "marking");
    return fence;
}

static bool reached(tg_backend *backend, tg_fence fence)
{
    tg_gpu *gpu = tg_gpu_of(backend);
    tg_gpu_queue &q = gpu->queues[fence.queue];
    if (gpu->failed || fence.number <= q.reached) return true;
    const cudaError_t result = cudaEventQuery(q.events[fence.number % TG_GPU_EVENTS]);
    if (result == cudaErrorNotReady) {
        tg_gpu_check_peers(gpu);
        return gpu->failed;
    }
    if (tg_gpu_ok(gpu, result, "running queued work")) q.reached = fence.number;
    return true;
}

static void follow(tg_backend *backend, tg_queue queue, tg_fence fence)
{
    tg_gpu *gpu = tg_gpu_of(backend);
    const tg_gpu_queue &other = gpu->queues[fence.queue];
    if (gpu->failed || fence.number <= other.reached) return;
    tg_gpu_ok(gpu,
              cudaStreamWaitEvent(gpu->queues[queue].stream, other.events[fence.number % TG_GPU_EVENTS], 0),
              "ordering streams");
}

void tg_gpu_drain(tg_gpu *gpu)
{
    const double since = tg_host->seconds();
    for (int queue = 0; queue < TG_QUEUES; queue++) {
        const tg_fence fence = mark(&gpu->backend, static_cast<tg_queue>(queue));
        while (!reached(&gpu->backend, fence))
            if (!tg_host->idle(gpu->comm, since, "the GPU")) abandon(&gpu->backend);
    }
}

void tg_gpu_queues_create(tg_gpu *gpu)
{
    gpu->backend.status = status_of;
    gpu->backend.abandon = abandon;
    gpu->backend.copy = copy;
    gpu->backend.mark = mark;
    gpu->backend.reached = reached;
    gpu->backend.follow = follow;

    /* The host and the other ranks wait for sampling and rows, which are small, so they go ahead of a step's
     * kernels. */
    int usual = 0, urgent = 0;
    tg_gpu_ok(gpu, cudaDeviceGetStreamPriorityRange(&usual, &urgent), "creating streams");
    for (int queue = 0; queue < TG_QUEUES && !gpu->failed; queue++) {
        tg_gpu_queue &q = gpu->queues[queue];
        const int priority = queue == TG_QUEUE_STEP ? usual : urgent;
        tg_gpu_ok(gpu, cudaStreamCreateWithPriority(&q.stream, cudaStreamNonBlocking, priority),
                  "creating streams");
        for (cudaEvent_t &event : q.events)
            if (!gpu->failed)
                tg_gpu_ok(gpu, cudaEventCreateWithFlags(&event, cudaEventDisableTiming), "creating events");
    }
}

void tg_gpu_queues_destroy(tg_gpu *gpu)
{
    for (tg_gpu_queue &q : gpu->queues) {
        for (cudaEvent_t event : q.events)
            if (event) tg_gpu_ok(gpu, cudaEventDestroy(event), "destroying events");
        if (q.stream) tg_gpu_ok(gpu, cudaStreamDestroy(q.stream), "destroying streams");
    }
}
