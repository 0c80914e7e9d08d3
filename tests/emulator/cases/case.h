/* A case is a correct CUDA program, in which a bug can be planted by name. nvcc compiles the cases too. */
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#define CASE(name) extern "C" void name([[maybe_unused]] const char *bug)
#define PLANTED(name) (strcmp(bug, name) == 0)
#define EXPECT(condition) expect(condition, #condition, __FILE__, __LINE__)
#define OK(call) expect(int(call) == 0, #call, __FILE__, __LINE__)

inline void expect(bool holds, const char *text, const char *file, int line)
{
    if (holds) return;
    fprintf(stderr, "%s:%d: failed: %s\n", file, line, text);
    _Exit(1);
}

inline cudaStream_t new_stream()
{
    cudaStream_t stream;
    OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

inline cudaEvent_t new_event()
{
    cudaEvent_t event;
    OK(cudaEventCreateWithFlags(&event, cudaEventDefault));
    return event;
}

template <class T> T *on_device(size_t count)
{
    T *array;
    OK(cudaMalloc(&array, count * sizeof(T)));
    return array;
}

template <class T> T *pinned(size_t count)
{
    T *array;
    OK(cudaHostAlloc(&array, count * sizeof(T), cudaHostAllocMapped));
    return array;
}

template <class T> T *upload(const std::vector<T> &values, cudaStream_t stream)
{
    T *array = on_device<T>(values.size());
    OK(cudaMemcpyAsync(array, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice, stream));
    return array;
}

template <class T> std::vector<T> download(const T *array, size_t count, cudaStream_t stream)
{
    std::vector<T> values(count);
    OK(cudaMemcpyAsync(values.data(), array, count * sizeof(T), cudaMemcpyDeviceToHost, stream));
    OK(cudaStreamSynchronize(stream));
    return values;
}

template <class Kernel, class... Arguments>
cudaError_t launch(Kernel kernel, dim3 grid, dim3 block, cudaStream_t stream, Arguments... arguments)
{
    cudaLaunchConfig_t config = {};
    config.gridDim = grid;
    config.blockDim = block;
    config.stream = stream;
    return cudaLaunchKernelEx(&config, kernel, arguments...);
}

template <class T> __global__ void fill(T *array, int count, T value)
{
    const int i = int(blockIdx.x * blockDim.x + threadIdx.x);
    if (i < count) array[i] = value;
}
