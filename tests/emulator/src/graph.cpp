/* A graph is the work that some streams were given during a capture, with the arguments that it had then. */
#include "stream.h"

#include <algorithm>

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
    stream->capture = std::make_shared<Capture>(Capture{stream, mode, false, false, {}});
    return cudaSuccess;
}

static bool all_lead_to(const Capture &capture, Nodes reached)
{
    for (size_t i = capture.nodes.size(); i--;) {
        if (!reached.count(i)) return false;
        reached.insert(capture.nodes[i].after.begin(), capture.nodes[i].after.end());
    }
    return true;
}

/* Runs a node only once something needs it, so that one with a missing edge comes too late. The two orders
 * take a node's inputs from opposite ends. */
static void put_in_order(Capture &capture, const Nodes &wanted, std::vector<Work> &order)
{
    std::vector<size_t> numbers(wanted.begin(), wanted.end());
    if (settings().reverse) std::reverse(numbers.begin(), numbers.end());
    for (const size_t number : numbers) {
        Capture::Node &node = capture.nodes[number];
        if (!node.work) continue;
        put_in_order(capture, node.after, order);
        order.push_back(std::exchange(node.work, nullptr));
    }
}

static void measure(const Capture &capture)
{
    if (capture.nodes.size() <= counts.graph_nodes) return;
    std::vector<uint64_t> depths;
    for (const Capture::Node &node : capture.nodes) {
        uint64_t before = 0;
        for (const size_t number : node.after) before = std::max(before, depths[number]);
        depths.push_back(before + 1);
    }
    counts.graph_nodes = depths.size();
    counts.graph_depth = *std::max_element(depths.begin(), depths.end());
}

/* Returns the nodes that the capture ends with. */
static Nodes end_capture(Capture &capture)
{
    const Nodes latest = capture.origin->latest;
    capture.ended = true;
    for (CUstream_st &stream : handles<CUstream_st>())
        if (stream.capture.get() == &capture) stream.capture.reset(), stream.latest.clear();
    return latest;
}

/* Ends the capture even when it fails. */
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph)
{
    *graph = nullptr;
    const std::shared_ptr<Capture> capture = stream ? stream->capture : nullptr;
    const Nodes latest = capture ? end_capture(*capture) : Nodes();
    if (const cudaError_t error = enter(__func__, stream)) return error;
    if (!capture) return refuse(cudaErrorIllegalState, "the stream is not capturing");
    if (capture->origin != stream)
        return refuse(cudaErrorStreamCaptureUnmatched, "the capture began on another stream");
    if (capture->spoilt) return fail(cudaErrorStreamCaptureInvalidated);
    if (!all_lead_to(*capture, latest))
        return refuse(cudaErrorStreamCaptureUnjoined, "a branch has work that this stream doesn't wait for");
    *graph = &handles<CUgraph_st>().emplace_back();
    measure(*capture);
    put_in_order(*capture, latest, (*graph)->work);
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
