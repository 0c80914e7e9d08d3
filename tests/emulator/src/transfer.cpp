#include "transfer.h"

#include "memory.h"

#include <algorithm>
#include <climits>

namespace emulator
{

static bool involves(const Operation &operation, int peer)
{
    return operation.kind == Operation::all_reduce || operation.peer == peer;
}

/* The operations with `peer`, in words. Sends and receives in a group may come in any mutual order. Seen
 * `from_peer`, it is the text that the peer's message must start with. */
static std::string summary(const Transfer &transfer, int peer, bool from_peer)
{
    static const char *const verbs[] = {"send", "receive", "allreduce"};
    static const Operation::Kind mirror[] = {Operation::receive, Operation::send, Operation::all_reduce};
    std::string parts[3];
    for (const Operation &operation : transfer.operations) {
        if (!involves(operation, peer)) continue;
        const int kind = from_peer ? mirror[operation.kind] : operation.kind;
        const bool floats = operation.type == ncclFloat;
        parts[kind] += std::string(" ") + verbs[kind] + "(" +
                       std::to_string(operation.bytes / (floats ? sizeof(float) : 1)) +
                       (floats ? " floats)" : " bytes)");
    }
    return parts[0] + parts[1] + parts[2];
}

static void start(const ncclComm &comm, Transfer &transfer)
{
    open_device_memory();
    for (auto &[peer, link] : transfer.links) {
        const std::string text = summary(transfer, peer, false);
        link.out.assign(text.c_str(), text.c_str() + text.size() + 1);
        for (const Operation::Kind kind : {Operation::send, Operation::all_reduce})
            for (const Operation &operation : transfer.operations) {
                const char *from = static_cast<const char *>(operation.from);
                if (operation.kind == kind && involves(operation, peer))
                    link.out.insert(link.out.end(), from, from + operation.bytes);
            }
        if (link.out.size() > INT_MAX) fatal("the emulator's NCCL can't carry 2 GiB at once");
        MPI_Isend(link.out.data(), int(link.out.size()), MPI_BYTE, peer, 0, comm.mpi, &link.requests[0]);
    }
    transfer.started = true;
}

/* True once both messages are through. */
static bool poll(const ncclComm &comm, int peer, Transfer::Link &link)
{
    int ready, bytes;
    if (link.in.empty()) {
        MPI_Message message;
        MPI_Status status;
        MPI_Improbe(peer, 0, comm.mpi, &ready, &message, &status);
        if (!ready) return false;
        MPI_Get_count(&status, MPI_BYTE, &bytes);
        link.in.resize(bytes);
        MPI_Imrecv(link.in.data(), bytes, MPI_BYTE, &message, &link.requests[1]);
    }
    MPI_Testall(2, link.requests, &ready, MPI_STATUSES_IGNORE);
    return ready;
}

static void add(float *sums, const char *terms, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        float term;
        memcpy(&term, terms + i * sizeof term, sizeof term);
        sums[i] += term;
    }
}

/* Every rank takes the peers in one order, from `first`, so that their sums have the same bits. */
static void deliver(const ncclComm &comm, const Transfer &transfer, int peer, int first, const char *message)
{
    if (summary(transfer, peer, true) != message)
        fatal("NCCL operations don't match: rank %d issued%s, and rank %d issued%s", comm.rank,
              summary(transfer, peer, false).c_str(), peer, message);
    const char *data = message + strlen(message) + 1;
    for (const Operation::Kind kind : {Operation::receive, Operation::all_reduce})
        for (const Operation &operation : transfer.operations) {
            if (operation.kind != kind || !involves(operation, peer)) continue;
            if (kind == Operation::all_reduce && peer != first)
                add(static_cast<float *>(operation.to), data, operation.bytes / sizeof(float));
            else
                std::copy_n(data, operation.bytes, static_cast<char *>(operation.to));
            data += operation.bytes;
        }
}

static bool try_transfer(ncclComm &comm, Transfer &transfer)
{
    if (comm.destroyed) return true;
    if (!advance(transfer.previous)) return false;
    if (!transfer.started) start(comm, transfer);
    bool through = true;
    for (auto &[peer, link] : transfer.links) through &= poll(comm, peer, link);
    if (!through) return false;

    open_device_memory();
    const bool sums =
        std::any_of(transfer.operations.begin(), transfer.operations.end(),
                    [](const Operation &operation) { return operation.kind == Operation::all_reduce; });
    const int first = sums && settings().sums_in_switch ? int(comm.switch_order() % comm.ranks) : 0;
    for (int turn = 0; turn < comm.ranks; turn++)
        if (const auto link = transfer.links.find((first + turn) % comm.ranks); link != transfer.links.end())
            deliver(comm, transfer, link->first, first, link->second.in.data());
    comm.pending.pop_front();
    return true;
}

void submit_transfer(ncclComm_t comm, cudaStream_t stream, std::vector<Operation> operations)
{
    const Mark previous = comm->pending.empty() ? Mark{} : comm->pending.back().end;
    Transfer &transfer = comm->pending.emplace_back();
    transfer.operations = std::move(operations);
    transfer.previous = previous;
    for (const Operation &operation : transfer.operations)
        for (int peer = 0; peer < comm->ranks; peer++)
            if (involves(operation, peer)) transfer.links.try_emplace(peer);
    submit(stream, [comm, &transfer] { return try_transfer(*comm, transfer); });
    transfer.end = tail_of(stream);
}

/* The end of the earliest transfer that is under way or that a peer has started, or an empty mark. */
static Mark awaited(const ncclComm &comm)
{
    for (const Transfer &transfer : comm.pending) {
        int wanted = transfer.started;
        for (const auto &link : transfer.links)
            if (!wanted) MPI_Iprobe(link.first, 0, comm.mpi, &wanted, MPI_STATUS_IGNORE);
        if (wanted) return transfer.end;
    }
    return {};
}

void advance_awaited_transfers()
{
    for (const ncclComm &comm : handles<ncclComm>())
        if (!comm.destroyed) advance(awaited(comm));
}

} // namespace emulator
