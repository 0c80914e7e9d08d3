/* Events: marks on streams, with the time at which they were reached. */
#include "stream.h"

#include <chrono>

using namespace emulator;
using Clock = std::chrono::steady_clock;

struct CUevent_st : Handle {
    bool timed;
    Mark mark;
    std::shared_ptr<Clock::time_point> time; /* of the latest record, if there is one */
    std::shared_ptr<Capture> capture;        /* if that was in one, */
    Nodes nodes;                             /* and after these */
};

static cudaError_t enter_with_event(const char *function, cudaEvent_t event)
{
    if (const cudaError_t error = enter(function)) return error;
    return alive(event) ? cudaSuccess : fail(cudaErrorInvalidResourceHandle);
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags)
{
    if (const cudaError_t error = enter(__func__)) return error;
    if (flags & ~(cudaEventBlockingSync | cudaEventDisableTiming))
        return refuse(cudaErrorInvalidValue, "unknown flags %#x", flags);
    use_device();
    *event = &handles<CUevent_st>().emplace_back();
    (*event)->timed = !(flags & cudaEventDisableTiming);
    return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event)
{
    if (const cudaError_t error = enter_with_event(__func__, event)) return error;
    event->destroyed = true;
    return cudaSuccess;
}

/* In a capture this only notes a place in the graph, and no replay records the event. */
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream)
{
    if (const cudaError_t error = enter_with_event(__func__, event)) return error;
    if (const cudaError_t error = resolve(stream)) return error;
    event->capture = stream->capture;
    event->nodes = stream->latest;
    if (stream->capture)
        return stream->capture->spoilt ? fail(cudaErrorStreamCaptureInvalidated) : cudaSuccess;
    event->time = std::make_shared<Clock::time_point>();
    const cudaError_t error = submit(stream, [time = event->time] {
        *time = Clock::now();
        return true;
    });
    event->mark = tail_of(stream);
    return error;
}

static cudaError_t check_not_captured(cudaEvent_t event)
{
    return event->capture ? refuse(cudaErrorCapturedEvent, "the event was last recorded in a capture")
                          : cudaSuccess;
}

/* A stream that waits for an event of a capture becomes a branch of it. */
static cudaError_t follow_in_capture(cudaStream_t stream, cudaEvent_t event)
{
    if (stream->capture && stream->capture != event->capture)
        return spoil_capture(stream, cudaErrorStreamCaptureIsolation, "waiting for work outside the graph");
    if (event->capture->ended) return check_not_captured(event);
    stream->capture = event->capture;
    stream->latest.insert(event->nodes.begin(), event->nodes.end());
    return cudaSuccess;
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags)
{
    if (const cudaError_t error = enter_with_event(__func__, event)) return error;
    if (const cudaError_t error = resolve(stream)) return error;
    if (flags) return refuse(cudaErrorInvalidValue, "unknown flags %#x", flags);
    if (stream->capture || event->capture) return follow_in_capture(stream, event);
    follow(stream, event->mark);
    return cudaSuccess;
}

cudaError_t cudaEventQuery(cudaEvent_t event)
{
    if (const cudaError_t error = enter_with_event(__func__, event)) return error;
    if (const cudaError_t error = check_not_capturing()) return error;
    if (const cudaError_t error = check_not_captured(event)) return error;
    return query(event->mark);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event)
{
    if (const cudaError_t error = enter_with_event(__func__, event)) return error;
    if (const cudaError_t error = check_not_capturing()) return error;
    if (const cudaError_t error = check_not_captured(event)) return error;
    synchronise(event->mark);
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    if (const cudaError_t error = enter_with_event(__func__, start)) return error;
    if (!alive(end)) return fail(cudaErrorInvalidResourceHandle);
    if (!start->timed || !end->timed || !start->time || !end->time)
        return refuse(cudaErrorInvalidResourceHandle, "an event has timing disabled, or was never recorded");
    if (!start->mark.reached() || !end->mark.reached()) return cudaErrorNotReady;
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
    return cudaSuccess;
}
