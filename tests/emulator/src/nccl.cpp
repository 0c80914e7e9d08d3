/* NCCL's calls: communicators, groups, and the checks of an operation. */
#include "memory.h"
#include "transfer.h"

#include <cstdio>
#include <random>
#include <unistd.h>

using namespace emulator;

/* What the ranks compare when they form a communicator. */
struct Member {
    ncclUniqueId id;
    int bus, cgroup;
    char host[256];
};

/* The calls since the outermost ncclGroupStart. */
struct Group {
    int depth;
    ncclResult_t error;
    ncclComm_t comm;
    cudaStream_t stream;
    std::vector<Operation> operations;
};
static Group group;

static ncclResult_t check_members(const std::vector<Member> &members)
{
    for (size_t i = 0; i < members.size(); i++)
        for (size_t j = 0; j < i; j++) {
            const Member &a = members[j], &b = members[i];
            if (memcmp(&a.id, &b.id, sizeof a.id) != 0) {
                explain("ranks %zu and %zu have different unique ids", j, i);
                return ncclInvalidUsage;
            }
            if (strcmp(a.host, b.host) != 0) continue;
            if (a.bus == b.bus) {
                explain("ranks %zu and %zu are on the same GPU", j, i);
                return ncclInvalidUsage;
            }
            if (a.cgroup != b.cgroup) {
                explain("rank %zu may not open the GPU of rank %zu: invalid device ordinal", j, i);
                return ncclUnhandledCudaError;
            }
        }
    return ncclSuccess;
}

/* Collective. */
static std::vector<Member> gather_members(MPI_Comm mpi, int ranks, const ncclUniqueId &id)
{
    use_device();
    Member self = {id, current_bus(), settings().first_permitted, {}};
    if (const char *host = getenv("NCCL_HOSTID"))
        snprintf(self.host, sizeof self.host, "%s", host);
    else
        gethostname(self.host, sizeof self.host - 1);
    std::vector<Member> members(ranks);
    MPI_Allgather(&self, sizeof self, MPI_BYTE, members.data(), sizeof self, MPI_BYTE, mpi);
    return members;
}

static bool check_world(int ranks, int rank)
{
    int started, world_ranks = 0, world_rank = 0;
    MPI_Initialized(&started);
    if (started) {
        MPI_Comm_size(MPI_COMM_WORLD, &world_ranks);
        MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    }
    if (started && ranks == world_ranks && rank == world_rank) return true;
    explain("rank %d of %d must be that of MPI_COMM_WORLD, which is %d of %d", rank, ranks, world_rank,
            world_ranks);
    return false;
}

static ncclResult_t enter_with_comm(const char *function, ncclComm_t comm)
{
    if (injected_failure(function)) return ncclSystemError;
    return alive(comm) ? ncclSuccess : ncclInvalidArgument;
}

/* A communicator that doesn't block leaves the rest of a call until it has been asked about it twice. */
static ncclResult_t complete_call(ncclComm_t comm, std::function<void()> rest)
{
    if (settings().nccl_blocks) {
        rest();
        return ncclSuccess;
    }
    comm->polls_left = 2;
    comm->rest_of_call = std::move(rest);
    return ncclInProgress;
}

ncclResult_t ncclGetVersion(int *version)
{
    if (injected_failure(__func__)) return ncclSystemError;
    *version = settings().nccl_version;
    return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *id)
{
    if (injected_failure(__func__)) return ncclSystemError;
    *id = {};
    snprintf(id->internal, sizeof id->internal, "emulated %u", std::random_device()());
    return ncclSuccess;
}

ncclResult_t ncclCommInitRank(ncclComm_t *comm, int ranks, ncclUniqueId id, int rank)
{
    *comm = nullptr;
    if (const cudaError_t error = enter(__func__))
        return error == cudaErrorUnknown ? ncclSystemError : ncclUnhandledCudaError;
    if (check_not_capturing()) return ncclUnhandledCudaError;
    if (!check_world(ranks, rank)) return ncclInvalidArgument;
    MPI_Comm mpi;
    MPI_Comm_dup(MPI_COMM_WORLD, &mpi);
    MPI_Comm_set_errhandler(mpi, MPI_ERRORS_ARE_FATAL);
    if (const ncclResult_t result = check_members(gather_members(mpi, ranks, id))) {
        MPI_Comm_free(&mpi);
        return result;
    }
    std::seed_seq seed(id.internal, id.internal + sizeof id.internal);
    *comm = &handles<ncclComm>().emplace_back(
        ncclComm{{}, mpi, ranks, rank, ncclSuccess, {}, 0, {}, std::minstd_rand(seed)});
    complete_call(*comm, [] {}); /* and NCCL doesn't say here that it is still in progress */
    return ncclSuccess;
}

/* An injected failure shows in `error`, and stays, as the loss of a peer would. */
ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *error)
{
    const bool injected = injected_failure(__func__);
    if (!alive(comm)) return ncclInvalidArgument;
    if (injected) comm->error = ncclRemoteError;
    serve_peers();
    if (comm->polls_left && !--comm->polls_left) comm->rest_of_call();
    *error = comm->polls_left ? ncclInProgress : comm->error;
    return ncclSuccess;
}

/* Pending operations leave their streams without delivering. */
ncclResult_t ncclCommAbort(ncclComm_t comm)
{
    if (!comm) return ncclSuccess;
    if (const ncclResult_t result = enter_with_comm(__func__, comm)) return result;
    comm->destroyed = true;
    return ncclSuccess;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm)
{
    if (!comm) return ncclSuccess;
    if (const ncclResult_t result = enter_with_comm(__func__, comm)) return result;
    if (!comm->pending.empty()) synchronise(comm->pending.back().end);
    comm->destroyed = true;
    int finalised;
    MPI_Finalized(&finalised);
    if (!finalised) MPI_Comm_free(&comm->mpi);
    return ncclSuccess;
}

static ncclResult_t end_group()
{
    Group ended = std::exchange(group, {});
    if (ended.error || ended.operations.empty()) return ended.error;
    if (ended.stream->capture) {
        spoil_capture(ended.stream, cudaErrorStreamCaptureUnsupported, "in the emulator, NCCL");
        return ncclInvalidUsage;
    }
    return complete_call(ended.comm,
                         [ended] { submit_transfer(ended.comm, ended.stream, ended.operations); });
}

ncclResult_t ncclGroupStart()
{
    if (injected_failure(__func__)) return ncclSystemError;
    group.depth++;
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd()
{
    if (injected_failure(__func__)) group.error = ncclSystemError;
    if (group.depth == 0) {
        explain("no group was started");
        group.error = ncclInvalidUsage;
    }
    return --group.depth > 0 ? group.error : end_group();
}

static bool check_operation(const Operation &operation, int ranks)
{
    if (operation.kind == Operation::all_reduce && operation.type != ncclFloat) {
        explain("the emulator sums only floats");
        return false;
    }
    if (operation.peer < 0 || operation.peer >= ranks) {
        explain("there is no rank %d among %d", operation.peer, ranks);
        return false;
    }
    if (operation.bytes == 0) return true;
    return (operation.kind == Operation::receive ||
            check_range("the source", operation.from, operation.bytes)) &&
           (operation.kind == Operation::send ||
            check_range("the destination", operation.to, operation.bytes));
}

static ncclResult_t join_group(const char *function, ncclComm_t comm, cudaStream_t stream,
                               const Operation &operation)
{
    if (const ncclResult_t result = enter_with_comm(function, comm)) return result;
    if (comm->polls_left) {
        explain("the communicator's previous call is still in progress");
        return ncclInvalidArgument;
    }
    if (resolve(stream)) return ncclUnhandledCudaError;
    if (!check_operation(operation, comm->ranks)) return ncclInvalidArgument;
    if (group.comm && (group.comm != comm || group.stream != stream)) {
        explain("in the emulator, a group has one communicator and one stream");
        return ncclInvalidUsage;
    }
    group.comm = comm;
    group.stream = stream;
    group.operations.push_back(operation);
    counts.nccl_calls++;
    return ncclSuccess;
}

/* A call outside a group is a group of one. A call that fails takes its group with it. */
static ncclResult_t issue(const char *function, ncclComm_t comm, cudaStream_t stream,
                          const Operation &operation)
{
    const ncclResult_t result = join_group(function, comm, stream, operation);
    if (result) group.error = result;
    return group.depth > 0 ? result : end_group();
}

static size_t bytes_of(size_t count, ncclDataType_t type)
{
    return type == ncclFloat ? count * sizeof(float) : count;
}

ncclResult_t ncclAllReduce(const void *from, void *to, size_t count, ncclDataType_t type,
                           ncclRedOp_t /* op */, ncclComm_t comm, cudaStream_t stream)
{
    return issue(__func__, comm, stream, {Operation::all_reduce, 0, type, bytes_of(count, type), from, to});
}

ncclResult_t ncclSend(const void *from, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream)
{
    return issue(__func__, comm, stream, {Operation::send, peer, type, bytes_of(count, type), from, nullptr});
}

ncclResult_t ncclRecv(void *to, size_t count, ncclDataType_t type, int peer, ncclComm_t comm,
                      cudaStream_t stream)
{
    return issue(__func__, comm, stream,
                 {Operation::receive, peer, type, bytes_of(count, type), nullptr, to});
}

const char *ncclGetLastError(ncclComm_t /* comm */)
{
    return last_explanation();
}

const char *ncclGetErrorString(ncclResult_t result)
{
    switch (result) {
    case ncclSuccess: return "no error";
    case ncclUnhandledCudaError: return "a CUDA call failed";
    case ncclSystemError: return "a system call failed";
    case ncclInternalError: return "internal error";
    case ncclInvalidArgument: return "invalid argument";
    case ncclInvalidUsage: return "invalid usage";
    case ncclRemoteError: return "a peer or the network failed";
    case ncclInProgress: return "still in progress";
    }
    return "unknown result";
}
