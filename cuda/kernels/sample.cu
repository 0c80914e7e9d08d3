/* Sampling: a thread for each root runs the routine that the CPU runs, on the same Philox draws. */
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
