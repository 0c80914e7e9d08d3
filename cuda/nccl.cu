/* Gradients and rows from GPU to GPU. Everything is on one stream and one communicator, so the order
 * that every rank calls in is the order that it runs in, and nothing can deadlock. */
#include "cuda/gpu.cuh"

#include <stdio.h>
#include <vector>

#ifdef TG_HAVE_NCCL

/* With NCCL_COMM_BLOCKING=0 a call may return before it has queued its work, and no other may come until
 * then. */
static ncclResult_t complete(const tg_gpu *gpu, ncclResult_t result)
{
    const double since = tg_host->seconds();
    while (result == ncclInProgress && gpu->nccl) {
        const ncclResult_t asked = ncclCommGetAsyncError(gpu->nccl, &result);
        if (asked != ncclSuccess) return asked;
        if (result == ncclInProgress && !tg_host->idle(gpu->comm, since, "NCCL to complete a call")) break;
    }
    return result;
}

static bool ok(tg_gpu *gpu, ncclResult_t result, const char *what)
{
    if (result == ncclInProgress) result = complete(gpu, result);
    if (result == ncclSuccess) return true;
    char cause[400];
    snprintf(cause, sizeof cause, "NCCL: %s. %s (NCCL_DEBUG=WARN says more; {transport} mpi does without it)",
             ncclGetErrorString(result), ncclGetLastError(gpu->nccl));
    tg_gpu_fail(gpu, what, cause);
    return false;
}

static cudaStream_t stream_of(const tg_gpu *gpu)
{
    return gpu->queues[TG_QUEUE_MOVE].stream;
}

static void sum(tg_backend *backend, float *values, int64_t count)
{
    tg_gpu *gpu = tg_gpu_of(backend);
    if (gpu->failed) return;
    ok(gpu, ncclAllReduce(values, values, count, ncclFloat, ncclSum, gpu->nccl, stream_of(gpu)),
       "summing gradients");
}

static void ship(tg_backend *backend, const tg_alltoall_args *alltoall)
{
    static const char what[] = "exchanging rows";
    tg_gpu *gpu = tg_gpu_of(backend);
    if (gpu->failed || !ok(gpu, ncclGroupStart(), what)) return;
    const size_t row = alltoall->row_bytes;
    for (int peer = 0; peer < gpu->comm->size; peer++) {
        const char *from = static_cast<const char *>(alltoall->from) + alltoall->sent->offsets[peer] * row;
        char *to = static_cast<char *>(alltoall->to) + alltoall->received->offsets[peer] * row;
        const size_t out = alltoall->sent->counts[peer] * row, in = alltoall->received->counts[peer] * row;
        if (out) ok(gpu, ncclSend(from, out, ncclChar, peer, gpu->nccl, stream_of(gpu)), what);
        if (in) ok(gpu, ncclRecv(to, in, ncclChar, peer, gpu->nccl, stream_of(gpu)), what);
    }
    ok(gpu, ncclGroupEnd(), what);
}

/* NCCL connects, and allocates, at a pair's first message. That must not happen inside a step. */
static void warm_up(tg_gpu *gpu, char *buffer, size_t row_bytes)
{
    const int ranks = gpu->comm->size;
    std::vector<int> counts(ranks, 1), offsets(ranks);
    for (int peer = 0; peer < ranks; peer++) offsets[peer] = peer;
    counts[gpu->comm->rank] = 0;
    const tg_shares shares = {0, ranks - 1, counts.data(), offsets.data(), false};
    const tg_alltoall_args alltoall = {&shares, &shares, buffer, buffer + ranks * row_bytes, row_bytes};
    ship(&gpu->backend, &alltoall);
    sum(&gpu->backend, reinterpret_cast<float *>(buffer), static_cast<int64_t>(row_bytes / sizeof(float)));
    tg_gpu_drain(gpu);
}

static tg_status connect(tg_gpu *gpu)
{
    static const char what[] = "connecting the ranks";
    const tg_comm *comm = gpu->comm;
    const size_t row_bytes = tg_round_up((8 << 20) / comm->size, 256);
    ncclUniqueId id = {};
    if (!comm->rank) ok(gpu, ncclGetUniqueId(&id), what);
    void *buffer = nullptr;
    tg_gpu_ok(gpu, cudaMalloc(&buffer, 2 * row_bytes * comm->size), what);
    if (buffer) tg_gpu_ok(gpu, cudaMemsetAsync(buffer, 0, 2 * row_bytes * comm->size, stream_of(gpu)), what);
    const tg_status status = tg_host->agree(comm, gpu->backend.status(&gpu->backend));
    if (!status) {
        tg_host->broadcast(comm, &id, sizeof id, 0);
        tg_host->block(comm->timeout,
                       tg_host
                           ->spell_options("NCCL to connect the ranks; check NCCL_SOCKET_IFNAME and "
                                           "NCCL_IB_HCA, or use {transport} mpi")
                           .text);
        /* This call doesn't say that it is still in progress. */
        if (ok(gpu, ncclCommInitRank(&gpu->nccl, comm->size, id, comm->rank), what) &&
            ok(gpu, ncclInProgress, what))
            warm_up(gpu, static_cast<char *>(buffer), row_bytes);
        tg_host->unblock();
        /* The others may be blocked inside NCCL, where no agreement reaches them. */
        if (gpu->failed) tg_host->fail(comm, gpu->backend.status(&gpu->backend));
        gpu->backend.sum = sum;
        gpu->backend.ship = ship;
    }
    if (!gpu->failed) tg_gpu_ok(gpu, cudaFree(buffer), what);
    return status;
}

void tg_gpu_check_peers(tg_gpu *gpu)
{
    ncclResult_t error = ncclSuccess;
    if (gpu->nccl && ok(gpu, ncclCommGetAsyncError(gpu->nccl, &error), "asking NCCL"))
        ok(gpu, error, "talking to its peers");
}

void tg_gpu_disconnect(tg_gpu *gpu)
{
    if (!gpu->nccl) return;
    ncclComm_t nccl = gpu->nccl;
    gpu->nccl = nullptr;
    tg_host->block(gpu->comm->timeout, "NCCL to close");
    const ncclResult_t result = gpu->failed ? ncclCommAbort(nccl) : ncclCommDestroy(nccl);
    if (result != ncclInProgress) ok(gpu, result, "closing");
    tg_host->unblock();
}

/* Collective. The library that is loaded may be older than the header. */
static const char *unusable_nccl(const tg_comm *comm)
{
    enum { OLDEST = 21400 };
    int version = 0;
    const bool old = ncclGetVersion(&version) == ncclSuccess && version < OLDEST;
    return tg_host->max(comm, old) > 0 ? "NCCL is older than 2.14, and would take SIGUSR1 for itself"
                                       : nullptr;
}

#else

static tg_status connect(tg_gpu *)
{
    return TG_OK;
}

void tg_gpu_check_peers(tg_gpu *) {}
void tg_gpu_disconnect(tg_gpu *) {}

static const char *unusable_nccl(const tg_comm *)
{
    return "this tgpipe was built without NCCL";
}

#endif

tg_status tg_gpu_connect(tg_gpu *gpu, tg_transport choice, tg_gpu_layout layout)
{
    const tg_comm *comm = gpu->comm;
    if (comm->size == 1) return TG_OK;
    const char *obstacle =
        layout == TG_GPUS_SHARED ? "ranks share a GPU, which NCCL refuses" : unusable_nccl(comm);
    if (obstacle && choice == TG_TRANSPORT_NCCL)
        return tg_fail(TG_BAD_INPUT, "{transport} nccl: %s", obstacle);
    /* Some releases and settings of NCCL cope with isolation, so a user who insists may try. */
    if (!obstacle && layout == TG_GPUS_ISOLATED && choice == TG_TRANSPORT_AUTO)
        obstacle = "ranks are kept from each other's GPUs, which NCCL needs; give srun --gpus-per-node, or "
                   "--gres-flags=allow-task-sharing";
    if (choice == TG_TRANSPORT_MPI) obstacle = "{transport} mpi";
    if (obstacle) {
        tg_comm_note(comm, "gradients and rows go through the host and MPI: %s",
                     tg_host->spell_options(obstacle).text);
        return TG_OK;
    }
    const tg_status status = connect(gpu);
    if (!status) tg_comm_note(comm, "gradients and rows go from GPU to GPU through NCCL");
    return status;
}
