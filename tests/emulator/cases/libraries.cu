/* cuBLAS and NCCL. */
#include "case.h"

#include <cublas_v2.h>
#include <nccl.h>

#include <mpi.h>

using Floats = std::vector<float>;

static const float one = 1, zero = 0;

static cublasHandle_t new_handle(cudaStream_t stream)
{
    cublasHandle_t handle;
    OK(cublasCreate(&handle));
    OK(cublasSetStream(handle, stream));
    OK(cublasSetWorkspace(handle, on_device<char>(1 << 20), 1 << 20));
    return handle;
}

static cublasStatus_t gemm(cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                           int n, int k, const float *alpha, const float *a, int lda, const float *b, int ldb,
                           const float *beta, float *c, int ldc,
                           cublasComputeType_t arithmetic = CUBLAS_COMPUTE_32F)
{
    return cublasGemmEx(handle, op_a, op_b, m, n, k, alpha, a, CUDA_R_32F, lda, b, CUDA_R_32F, ldb, beta, c,
                        CUDA_R_32F, ldc, arithmetic, CUBLAS_GEMM_DEFAULT);
}

CASE(product)
{
    cudaStream_t stream = new_stream();
    cublasHandle_t handle = new_handle(stream);
    const Floats host = {1, 2, 3, 4, 5, 6};
    const float *a = upload(host, stream), *b = upload(Floats{1, 10, 100}, stream);
    float *c = on_device<float>(2);

    OK(gemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 2, 1, 3, &one, PLANTED("host_matrix") ? host.data() : a,
            PLANTED("extent") ? 3 : 2, b, 3, &zero, c, 2));
    EXPECT(download(c, 2, stream) == Floats({531, 642}));
    OK(gemm(handle, CUBLAS_OP_T, CUBLAS_OP_T, 2, 1, 3, &one, a, PLANTED("leading") ? 2 : 3, b, 1, &one, c,
            2));
    EXPECT(download(c, 2, stream) == Floats({531 + 321, 642 + 654}));
    OK(cublasDestroy(handle));
    EXPECT(*cublasGetStatusString(CUBLAS_STATUS_INVALID_VALUE));
}

/* Large enough for CBLAS to use its threads. */
CASE(large_product)
{
    const int n = 256;
    const size_t count = size_t{n} * n;
    const float *a = upload(Floats(count, 1), nullptr);
    float *c = on_device<float>(count);
    OK(gemm(new_handle(nullptr), CUBLAS_OP_N, CUBLAS_OP_T, n, n, n, &one, a, n, a, n, &zero, c, n));
    EXPECT(download(c, count, nullptr) == Floats(count, n));
}

/* Two results that interleave as the rows of one matrix, computed in a graph. */
CASE(batched_product)
{
    cudaStream_t stream = new_stream();
    cublasHandle_t handle = new_handle(stream);
    const float *a = upload(Floats{2, 3}, stream), *b = upload(Floats{1, 10}, stream);
    float *c = on_device<float>(6);
    if (PLANTED("workspace_reset")) OK(cublasSetStream(handle, stream));

    cudaGraph_t captured;
    cudaGraphExec_t executable;
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    OK(cublasGemmStridedBatchedEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, 1, 2, 1, &one, a, CUDA_R_32F, 1, 1, b,
                                  CUDA_R_32F, 1, 0, &zero, c, CUDA_R_32F, 2, PLANTED("overlap") ? 2 : 1, 2,
                                  CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT));
    OK(cudaStreamEndCapture(stream, &captured));
    OK(cudaGraphInstantiateWithFlags(&executable, captured, 0));
    OK(cudaGraphLaunch(executable, stream));
    EXPECT(download(c, 4, stream) == Floats({2, 3, 20, 30}));
}

CASE(rounded_factors)
{
    cublasHandle_t handle = new_handle(nullptr);
    const Floats exact = {1 + 0x1p-12F, 1 + 0x3p-12F, 1 + 0x3p-9F};
    const float *a = upload(exact, nullptr), *b = upload(Floats{1}, nullptr);
    float *c = on_device<float>(3);
    const auto factors_in = [&](cublasComputeType_t arithmetic) {
        OK(gemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, 3, 1, 1, &one, a, 3, b, 1, &zero, c, 3, arithmetic));
        return download(c, 3, nullptr);
    };
    EXPECT(factors_in(CUBLAS_COMPUTE_32F) == exact);
    EXPECT(factors_in(CUBLAS_COMPUTE_32F_FAST_TF32) == Floats({1, 1 + 0x1p-10F, exact[2]}));
    EXPECT(factors_in(CUBLAS_COMPUTE_32F_FAST_16BF) == Floats({1, 1, 1 + 0x1p-7F}));
}

struct Job {
    int rank, ranks;
    ncclComm_t comm;
    cudaStream_t stream;
};

static Job join(bool one_gpu, bool own_host_id)
{
    Job job;
    MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
    const char host_id[] = {char('a' + job.rank), 0};
    if (own_host_id) setenv("NCCL_HOSTID", host_id, 1);
    OK(cudaSetDevice(one_gpu ? 0 : job.rank));
    ncclUniqueId id;
    if (job.rank == 0) OK(ncclGetUniqueId(&id));
    MPI_Bcast(&id, sizeof id, MPI_BYTE, 0, MPI_COMM_WORLD);
    OK(ncclCommInitRank(&job.comm, job.ranks, id, job.rank));
    job.stream = new_stream();
    return job;
}

/* Passes floats one way round the ring, and bytes the other. */
static void pass_round(const Job &job, const float *out, float *in, size_t count)
{
    const int next = (job.rank + 1) % job.ranks, previous = (job.rank + job.ranks - 1) % job.ranks;
    OK(ncclGroupStart());
    OK(ncclSend(out, count, ncclFloat, next, job.comm, job.stream));
    OK(ncclRecv(in, count, ncclFloat, previous, job.comm, job.stream));
    OK(ncclRecv(in + count, sizeof(float), ncclUint8, next, job.comm, job.stream));
    OK(ncclSend(out, sizeof(float), ncclUint8, previous, job.comm, job.stream));
    OK(ncclGroupEnd());
}

CASE(nccl_exchange)
{
    const Job job = join(PLANTED("one_gpu"), false);
    const size_t count = 100000;
    float *own = upload(Floats(count, float(job.rank + 1)), job.stream), *got = on_device<float>(count + 1);
    if (PLANTED("captured")) OK(cudaStreamBeginCapture(job.stream, cudaStreamCaptureModeGlobal));

    const bool swapped = PLANTED("order") && job.rank == 1;
    if (!swapped) pass_round(job, own, got, count);
    OK(ncclAllReduce(own, own, count - (PLANTED("size") ? job.rank : 0), ncclFloat, ncclSum, job.comm,
                     job.stream));
    if (swapped) pass_round(job, own, got, count);

    const Floats passed = download(got, count + 1, job.stream);
    EXPECT(passed[count - 1] == float((job.rank + job.ranks - 1) % job.ranks + 1));
    EXPECT(passed[count] == float((job.rank + 1) % job.ranks + 1));
    EXPECT(download(own, count, job.stream) == Floats(count, float(job.ranks * (job.ranks + 1)) / 2));
    OK(ncclCommDestroy(job.comm));
}

static void await_barrier(cudaStream_t polled)
{
    MPI_Request request;
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int done = 0; !done; MPI_Test(&request, &done, MPI_STATUS_IGNORE)) cudaStreamQuery(polled);
}

/* Ranks share a GPU under their own host ids. Only rank 0 ever asks about the stream of the sum. */
CASE(nccl_progress)
{
    const Job job = join(true, true);
    cudaStream_t idle = new_stream();
    float *value = pinned<float>(1);
    *value = 1;
    if (job.rank == 0) {
        OK(ncclAllReduce(value, value, 1, ncclFloat, ncclSum, job.comm, job.stream));
        for (int i = 0; i < 10; i++) EXPECT(cudaStreamQuery(job.stream) == cudaErrorNotReady);
    }
    await_barrier(idle);
    if (job.rank != 0) OK(ncclAllReduce(value, value, 1, ncclFloat, ncclSum, job.comm, job.stream));
    if (job.rank == 0) OK(cudaStreamSynchronize(job.stream));
    await_barrier(idle);
    OK(ncclCommDestroy(job.comm));
    EXPECT(*value == float(job.ranks));
}

/* With the second ncclCommGetAsyncError set to fail. Rank 0 gives up on a sum that no peer joins. */
CASE(nccl_abort)
{
    int version;
    OK(ncclGetVersion(&version));
    EXPECT(version == NCCL_VERSION_CODE);
    const Job job = join(false, false);
    float *value = on_device<float>(1);
    if (job.rank == 0) OK(ncclAllReduce(value, value, 1, ncclFloat, ncclSum, job.comm, job.stream));
    for (const ncclResult_t expected : {ncclSuccess, ncclRemoteError, ncclRemoteError}) {
        ncclResult_t error;
        EXPECT(cudaStreamQuery(job.stream) == (job.rank == 0 ? cudaErrorNotReady : cudaSuccess));
        OK(ncclCommGetAsyncError(job.comm, &error));
        EXPECT(error == expected && *ncclGetErrorString(error));
    }
    EXPECT(ncclSend(value, 1, ncclFloat, job.ranks, job.comm, job.stream) == ncclInvalidArgument);
    EXPECT(strstr(ncclGetLastError(job.comm), "no rank"));
    OK(ncclCommAbort(job.comm));
    OK(cudaStreamSynchronize(job.stream));
}
