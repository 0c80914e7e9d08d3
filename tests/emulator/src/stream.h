/* Streams are queues that run only as far as someone waits, so that a missing wait gives wrong data. */
#pragma once

#include "process.h"

#include <memory>
#include <set>

namespace emulator
{

/* Tries a piece of queued work, without blocking. False means that it waits for something, and will be tried
 * again. Work that touches memory calls open_device_memory first. */
using Work = std::function<bool()>;

/* Some of a capture's nodes, by number. */
using Nodes = std::set<size_t>;

struct Capture {
    struct Node {
        Work work;
        Nodes after;
    };
    cudaStream_t origin;
    cudaStreamCaptureMode mode;
    bool spoilt, ended;
    std::vector<Node> nodes;
};

} // namespace emulator

struct CUstream_st : emulator::Handle {
    struct Entry {
        emulator::Work work;
        uint64_t queries;
        cudaStream_t awaited = nullptr; /* if the work is to wait for this stream, */
        uint64_t awaited_count = 0;     /* up to this point */
    };
    std::deque<Entry> queue;
    uint64_t finished = 0;
    uint64_t lag = 0;                           /* further queries of some work that go by before it runs */
    bool blocking = false;                      /* takes turns with the default stream */
    std::shared_ptr<emulator::Capture> capture; /* which it began, or was forked into */
    emulator::Nodes latest;                     /* what its next node will follow */
};

namespace emulator
{

/* The point at which a stream has finished `count` pieces of work. An empty mark has been reached. */
struct Mark {
    cudaStream_t stream = nullptr;
    uint64_t count = 0;

    bool reached() const { return !stream || stream->finished >= count; }
};

Mark tail_of(cudaStream_t stream);

/* Checks `stream`, and replaces null by the default stream. */
cudaError_t resolve(cudaStream_t &stream);

/* Begins a runtime call on a stream, which it resolves. */
cudaError_t enter(const char *function, cudaStream_t &stream);

/* Queues `work` on a resolved stream, or adds it to the stream's capture. */
cudaError_t submit(cudaStream_t stream, Work work);

/* Makes the later work of a resolved stream wait for `mark`. */
void follow(cudaStream_t stream, Mark mark);

/* For use within Work: runs towards `mark` as far as it can. True once there. */
bool advance(Mark mark);

/* For the host. The first query of unfinished work runs none of it; no query blocks. */
cudaError_t query(Mark mark);
void synchronise(Mark mark);
void synchronise_device();

/* For the host: runs the NCCL operations that other ranks are waiting for. Every query and wait does this. */
void serve_peers();

/* Fails, and spoils the capture, if one is under way that forbids allocating and waiting. */
cudaError_t check_not_capturing();

/* Refuses `what` on a capturing stream. */
cudaError_t spoil_capture(cudaStream_t stream, cudaError_t error, const char *what);

} // namespace emulator
