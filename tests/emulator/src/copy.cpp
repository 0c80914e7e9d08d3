/* Copies and fills. Each happens as late as CUDA's "API synchronization behavior" allows. */
#include "memory.h"
#include "stream.h"

using namespace emulator;

static bool on_host(Space space)
{
    return space == Space::pageable || space == Space::pinned;
}

static bool check_side(const char *what, const void *start, size_t bytes, cudaMemcpyKind kind, int device_bit)
{
    const Space space = space_of(start);
    if (kind != cudaMemcpyDefault && space != Space::managed && on_host(space) == bool(kind & device_bit)) {
        explain("%s is on the %s, against the kind of copy", what, on_host(space) ? "host" : "device");
        return false;
    }
    return (start && space == Space::pageable) || check_range(what, start, bytes);
}

static Work copying(void *to, const void *from, size_t bytes)
{
    const bool to_host = on_host(space_of(to)), from_host = on_host(space_of(from));
    return [=] {
        open_device_memory();
        memcpy(to, from, bytes);
        counts.copies++;
        if (!from_host) (to_host ? counts.bytes_to_host : counts.bytes_on_device) += bytes;
        if (from_host && !to_host) counts.bytes_to_device += bytes;
        return true;
    };
}

/* The source is read now, and the device gets it later. */
static Work staging(void *to, const void *from, size_t bytes)
{
    const char *first = static_cast<const char *>(from);
    return [to, staged = std::vector<char>(first, first + bytes)] {
        return copying(to, staged.data(), staged.size())();
    };
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream)
{
    if (const cudaError_t error = enter(__func__, stream)) return error;
    if (kind > cudaMemcpyDefault) return refuse(cudaErrorInvalidMemcpyDirection, "kind %d", kind);
    if (bytes == 0) return cudaSuccess;
    if (!check_side("the destination", to, bytes, kind, cudaMemcpyHostToDevice) ||
        !check_side("the source", from, bytes, kind, cudaMemcpyDeviceToHost))
        return fail(cudaErrorInvalidValue);
    if (uintptr_t(to) < uintptr_t(from) + bytes && uintptr_t(from) < uintptr_t(to) + bytes)
        return refuse(cudaErrorInvalidValue, "the source and the destination overlap");

    const Space target = space_of(to), source = space_of(from);
    const bool pageable = target == Space::pageable || source == Space::pageable;
    if (stream->capture && pageable)
        return spoil_capture(stream, cudaErrorStreamCaptureUnsupported, "a copy with pageable memory");
    if (source == Space::pageable && !on_host(target)) return submit(stream, staging(to, from, bytes));

    if (const cudaError_t error = submit(stream, copying(to, from, bytes))) return error;
    if (!stream->capture && (pageable || (on_host(target) && on_host(source)))) synchronise(tail_of(stream));
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream)
{
    if (const cudaError_t error = enter(__func__, stream)) return error;
    if (bytes == 0) return cudaSuccess;
    if (!check_range("the destination", to, bytes)) return fail(cudaErrorInvalidValue);
    return submit(stream, [=] {
        open_device_memory();
        memset(to, value, bytes);
        counts.memsets++;
        return true;
    });
}
