/* Sampling for other ranks, and ranking: a thread for each root or query runs the routine that the CPU runs.
 */
#include "cuda/kernels/kernels.cuh"

extern "C" {
#include "graph/sampler.h"
}

/* Small blocks, to spread a step's few thousand binary searches over the whole card. */
static __global__ void __launch_bounds__(TG_WARP) sample_kernel(tg_sample_job job)
{
    const tg_row root = static_cast<tg_row>(blockIdx.x * TG_WARP + threadIdx.x);
    if (root < job.count) tg_sample_root(&job, root);
}

void tg_gpu_sample(tg_backend *backend, const tg_sample_job *job)
{
    tg_gpu *gpu = tg_gpu_of(backend);
    tg_launch(gpu, gpu->queues[TG_QUEUE_PLAN].stream, sample_kernel, dim3(tg_blocks(job->count, TG_WARP)),
              dim3(TG_WARP), *job);
}

static __global__ void __launch_bounds__(TG_WARP) rank_kernel(const tg_rank_job __grid_constant__ job)
{
    const tg_row query = static_cast<tg_row>(blockIdx.x * TG_WARP + threadIdx.x);
    if (query < job.queries) tg_rank_query(&job, query);
}

void tg_gpu_rank(tg_backend *backend, const tg_rank_job *job)
{
    tg_gpu *gpu = tg_gpu_of(backend);
    tg_launch(gpu, tg_gpu_stream(gpu), rank_kernel, dim3(tg_blocks(job->queries, TG_WARP)), dim3(TG_WARP),
              *job);
}
