/* Moves NCCL's data through MPI, without ever blocking.
 *
 * A transfer is one NCCL call, or one group of them. When its turn comes on its stream it sends each peer one
 * message, which lists its operations with that peer and holds their data, and it ends when each peer's
 * message has come. The two lists must mirror each other. */
#pragma once

#include <nccl.h>

#include "stream.h"

#include <functional>
#include <map>
#include <memory>
#include <mpi.h>
#include <random>

namespace emulator
{

struct Operation {
    enum Kind { send, receive, all_reduce } kind;
    int peer; /* unused by all_reduce */
    ncclDataType_t type;
    size_t bytes;
    const void *from;
    void *to;
};

struct Transfer {
    struct Link {
        std::vector<char> out, in; /* `in` is empty until the peer's message begins to arrive */
        MPI_Request requests[2] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    };
    std::vector<Operation> operations;
    std::map<int, Link> links; /* by peer */
    Mark previous, end; /* a communicator's transfers run in the order of issue, whatever their streams */
    bool started = false;
};

} // namespace emulator

struct ncclComm : emulator::Handle {
    MPI_Comm mpi;
    int ranks, rank;
    ncclResult_t error;
    std::deque<emulator::Transfer> pending; /* kept after an abort, since MPI may still use their buffers */
    int polls_left;                         /* until the call that is in progress completes */
    std::function<void()> rest_of_call;
    std::minstd_rand switch_order; /* the same on every rank, and another in every job */
};

namespace emulator
{

/* Queues the operations as one transfer on a resolved stream that is not capturing. */
void submit_transfer(ncclComm_t comm, cudaStream_t stream, std::vector<Operation> operations);

/* Advances each transfer that has started, or that a peer is waiting for. */
void advance_awaited_transfers();

} // namespace emulator
