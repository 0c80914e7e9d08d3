/* The libraries' versions, none of which needs a GPU or a driver to ask for. */
#include "cuda/gpu.cuh"

extern "C" __attribute__((visibility("default"))) void tg_cuda_get_versions(tg_cuda_versions *versions)
{
    *versions = {CUDART_VERSION, 0, 0};
    if (cudaDriverGetVersion(&versions->driver) != cudaSuccess) versions->driver = 0;
#ifdef TG_HAVE_NCCL
    if (ncclGetVersion(&versions->nccl) != ncclSuccess) versions->nccl = NCCL_VERSION_CODE;
#endif
}
