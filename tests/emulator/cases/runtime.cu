/* Devices, memory, streams, events and graphs. */
#include "case.h"

#include <cmath>
#include <sys/mman.h>
#include <sys/resource.h>

/* With four devices, of which 3 and 1 are visible. */
CASE(devices)
{
    int count, driver, runtime;
    OK(cudaGetDeviceCount(&count));
    EXPECT(count == 2);
    OK(cudaDriverGetVersion(&driver));
    OK(cudaRuntimeGetVersion(&runtime));
    EXPECT(driver >= runtime && runtime == CUDART_VERSION);
    cudaDeviceProp first, second;
    OK(cudaGetDeviceProperties(&first, 0));
    OK(cudaGetDeviceProperties(&second, 1));
    EXPECT(!strcmp(first.name, "emulated GPU 3") &&
           memcmp(&first.uuid, &second.uuid, sizeof first.uuid) != 0);
    EXPECT(first.major > first.minor && first.multiProcessorCount > 0 && first.totalGlobalMem > 0);
    EXPECT(first.managedMemory && first.concurrentManagedAccess);
    if (PLANTED("late_choice")) new_stream();
    OK(cudaSetDevice(PLANTED("invisible") ? 2 : 1));
}

CASE(no_device)
{
    int count;
    EXPECT(cudaGetDeviceCount(&count) == cudaErrorNoDevice);
}

CASE(no_driver)
{
    int count;
    EXPECT(cudaGetDeviceCount(&count) == cudaErrorInsufficientDriver);
    OK(cudaDriverGetVersion(&count));
    EXPECT(count == 0);
}

/* Takes the whole card, without taking as much of the host. */
CASE(capacity)
{
    size_t available, total;
    OK(cudaMemGetInfo(&available, &total));
    float *all = on_device<float>(available / sizeof(float)), *more;
    EXPECT(std::isnan(download(all + available / sizeof(float) - 1, 1, nullptr)[0]));
    EXPECT(cudaMalloc(&more, 1) == cudaErrorMemoryAllocation);
    EXPECT(!strcmp(cudaGetErrorName(cudaGetLastError()), "cudaErrorMemoryAllocation"));
    EXPECT(!strcmp(cudaGetErrorString(cudaGetLastError()), "no error"));
    OK(cudaFree(all));
    OK(cudaMalloc(&more, 1));
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    EXPECT(size_t(usage.ru_maxrss) * 1024 < total / 16);
}

CASE(device_memory)
{
    float *array = on_device<float>(8);
    if (!PLANTED("uninitialised")) OK(cudaMemsetAsync(array, 0, 8 * sizeof(float)));
    OK(cudaDeviceSynchronize());
    float *copy = pinned<float>(8);
    EXPECT(std::isnan(copy[7]));
    OK(cudaMemcpyAsync(copy, array, 8 * sizeof(float),
                       PLANTED("direction") ? cudaMemcpyHostToDevice : cudaMemcpyDefault));
    OK(cudaStreamSynchronize(nullptr));
    EXPECT((PLANTED("host_touch") ? array : copy)[7] == 0);
    OK(PLANTED("wrong_free") ? cudaFree(copy) : cudaFreeHost(copy));
}

/* The same on a system with no protection key to give. */
CASE(device_memory_without_keys)
{
    while (pkey_alloc(0, 0) >= 0) continue;
    device_memory(bug);
}

CASE(two_streams)
{
    int least, greatest;
    OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    cudaStream_t producer = new_stream(), consumer;
    OK(cudaStreamCreateWithPriority(&consumer, cudaStreamNonBlocking, greatest));
    cudaEvent_t filled = new_event(), copied = new_event();
    float *array = on_device<float>(1), *result = pinned<float>(1);

    OK(launch(fill<float>, 1, 1, producer, array, 1, 5.0F));
    OK(cudaEventRecord(filled, producer));
    if (!PLANTED("no_event")) OK(cudaStreamWaitEvent(consumer, filled));
    OK(cudaMemcpyAsync(result, array, sizeof(float), cudaMemcpyDeviceToHost, consumer));
    OK(cudaEventRecord(copied, consumer));
    if (!PLANTED("no_wait")) OK(cudaEventSynchronize(copied));
    EXPECT(*result == 5);

    float milliseconds;
    OK(cudaEventElapsedTime(&milliseconds, filled, copied));
    EXPECT(milliseconds > 0);
    OK(cudaEventDestroy(filled));
    OK(cudaStreamDestroy(producer));
    if (PLANTED("destroyed")) OK(cudaStreamQuery(producer));
}

/* A pageable source may be reused at once; a pinned one only after the copy. */
CASE(source_reuse)
{
    cudaStream_t stream = new_stream();
    float *array = on_device<float>(1), pageable;
    float *source = PLANTED("pinned") ? pinned<float>(1) : &pageable;
    *source = 1;
    OK(cudaMemcpyAsync(array, source, sizeof(float), cudaMemcpyHostToDevice, stream));
    *source = 2;
    EXPECT(download(array, 1, stream)[0] == 1);
}

CASE(default_stream)
{
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream,
                                 PLANTED("non_blocking") ? cudaStreamNonBlocking : cudaStreamDefault));
    float *array = upload(std::vector<float>(1, 1), nullptr);
    EXPECT(download(array, 1, stream)[0] == 1);
    OK(launch(fill<float>, 1, 1, stream, array, 1, 2.0F));
    EXPECT(download(array, 1, nullptr)[0] == 2);
}

/* Work runs on the second query, and no further than the event. */
CASE(laziness)
{
    cudaStream_t stream = new_stream();
    cudaEvent_t event = new_event();
    int *value = pinned<int>(1);
    *value = 0;
    OK(launch(fill<int>, 1, 1, stream, value, 1, 1));
    OK(cudaEventRecord(event, stream));
    OK(launch(fill<int>, 1, 1, stream, value, 1, 2));
    EXPECT(cudaEventQuery(event) == cudaErrorNotReady && *value == 0);
    EXPECT(cudaEventQuery(event) == cudaSuccess && *value == 1);
    EXPECT(cudaStreamQuery(stream) == cudaErrorNotReady && *value == 1);
    EXPECT(cudaStreamQuery(stream) == cudaSuccess && *value == 2);
    OK(cudaGetLastError());
}

static __global__ void add_step(int *sum, const int *step, int frozen_step)
{
    *sum += step ? *step : frozen_step;
}

CASE(graph)
{
    cudaStream_t stream = new_stream();
    int *sum = upload(std::vector<int>(1, 0), stream), *device_step = on_device<int>(1),
        *step = pinned<int>(1);
    int pageable = *step = 1;

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    OK(cudaMemcpyAsync(device_step, PLANTED("pageable") ? &pageable : step, sizeof(int), cudaMemcpyDefault,
                       stream));
    OK(launch(add_step, 1, 1, stream, sum, PLANTED("frozen") ? nullptr : device_step, *step));
    if (PLANTED("allocation")) on_device<int>(1);
    if (PLANTED("unchecked_wait")) cudaStreamSynchronize(stream);
    cudaGraph_t captured;
    OK(cudaStreamEndCapture(stream, &captured));
    cudaGraphExec_t executable;
    OK(cudaGraphInstantiateWithFlags(&executable, captured, 0));
    OK(cudaGraphDestroy(captured));

    for (*step = 1; *step <= 3; ++*step) {
        OK(cudaGraphLaunch(executable, stream));
        OK(cudaStreamSynchronize(stream));
    }
    OK(cudaGraphExecDestroy(executable));
    EXPECT(download(sum, 1, stream)[0] == 6);
}

/* A second stream joins a capture, and the first waits for it before reading its result. */
CASE(branches)
{
    cudaStream_t stream = new_stream(), branch = new_stream();
    cudaEvent_t forked = new_event(), filled = new_event();
    int *sum = upload(std::vector<int>(1, 0), stream), *step = on_device<int>(1);

    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal));
    OK(cudaEventRecord(forked, stream));
    if (!PLANTED("not_forked")) OK(cudaStreamWaitEvent(branch, forked));
    OK(launch(fill<int>, 1, 1, branch, step, 1, 5));
    OK(cudaEventRecord(filled, branch));
    if (!PLANTED("late_join") && !PLANTED("no_join")) OK(cudaStreamWaitEvent(stream, filled));
    OK(launch(add_step, 1, 1, stream, sum, step, 0));
    if (PLANTED("late_join")) OK(cudaStreamWaitEvent(stream, filled));
    cudaGraph_t captured;
    OK(cudaStreamEndCapture(stream, &captured));
    if (PLANTED("stale_event")) OK(cudaStreamWaitEvent(stream, filled));

    cudaGraphExec_t executable;
    OK(cudaGraphInstantiateWithFlags(&executable, captured, 0));
    OK(cudaGraphLaunch(executable, stream));
    EXPECT(download(sum, 1, stream)[0] == 5);
}

/* With the second cudaMalloc set to fail. */
CASE(injected_failure)
{
    void *pointer;
    OK(cudaMalloc(&pointer, 1));
    EXPECT(cudaMalloc(&pointer, 1) == cudaErrorMemoryAllocation);
    OK(cudaMalloc(&pointer, 1));
}

/* With the device set to hang after two kernels. */
CASE(hang)
{
    int *value = pinned<int>(1);
    for (int i = 1; i <= 3; i++) OK(launch(fill<int>, 1, 1, nullptr, value, 1, i));
    for (int i = 0; i < 100; i++) EXPECT(cudaStreamQuery(nullptr) == cudaErrorNotReady);
    EXPECT(*value == 2);
}
