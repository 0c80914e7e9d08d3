/* A graph is the work that one stream was given during a capture, with the arguments that it had then. */
#include "stream.h"

using namespace emulator;

struct CUgraph_st : Handle {
    std::vector<Work> work;
};

struct CUgraphExec_st : CUgraph_st {
    Mark latest_launch; /* launches of one executable never overlap, whatever their streams */
};

static cudaError_t destroy(const char *function, CUgraph_st *graph)
{
    if (const cudaError_t error = enter(function)) return error;
    if (!alive(graph)) return fail(cudaErrorInvalidValue);
    *graph = {{true}, {}};
    return cudaSuccess;
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode mode)
{
    const bool is_default = !stream;
    if (const cudaError_t error = enter(__func__, stream)) return error;
    if (is_default) return refuse(cudaErrorStreamCaptureUnsupported, "the default stream can't be captured");
    if (stream->capture) return refuse(cudaErrorIllegalState, "the stream is already capturing");
    stream->capture = Capture{mode, false, {}};
    return cudaSuccess;
}

/* Ends the capture even when it fails. */
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    *graph = nullptr;
    std::optional<Capture> capture = stream ? std::exchange(stream->capture, {}) : std::nullopt;
    if (const cudaError_t error = enter(__func__, stream)) return error;
    if (!capture) return refuse(cudaErrorIllegalState, "the stream is not capturing");
    if (capture->spoilt) return fail(cudaErrorStreamCaptureInvalidated);
    *graph = &handles<CUgraph_st>().emplace_back();
    (*graph)->work = std::move(capture->work);
    return cudaSuccess;
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags)
{
    if (const cudaError_t error = enter(__func__)) return error;
    if (!alive(graph)) return fail(cudaErrorInvalidValue);
    if (flags) return refuse(cudaErrorInvalidValue, "unknown flags %#llx", flags);
    *executable = &handles<CUgraphExec_st>().emplace_back();
    (*executable)->work = graph->work;
    counts.graph_instantiations++;
    return cudaSuccess;
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream)
{
    if (const cudaError_t error = enter(__func__, stream)) return error;
    if (!alive(executable)) return fail(cudaErrorInvalidValue);
    if (stream->capture) return spoil_capture(stream, cudaErrorStreamCaptureUnsupported, "launching a graph");
    submit(stream, [previous = executable->latest_launch] { return advance(previous); });
    for (const Work &work : executable->work) submit(stream, work);
    executable->latest_launch = tail_of(stream);
    counts.graph_launches++;
    return cudaSuccess;
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph)
{
    return destroy(__func__, graph);
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable)
{
    return destroy(__func__, executable);
}
