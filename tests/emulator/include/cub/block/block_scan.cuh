/* A plain stand-in. As with CUB's, the storage may be used again only after a barrier. */
#pragma once

#include <numeric>

namespace cub
{

enum BlockScanAlgorithm { BLOCK_SCAN_WARP_SCANS };

template <class T, int threads, BlockScanAlgorithm> class BlockScan
{
  public:
    struct TempStorage {
        T values[threads];
    };

    explicit BlockScan(TempStorage &shared) : storage(shared) {}

    void ExclusiveSum(T value, T &before, T &all)
    {
        storage.values[threadIdx.x] = value;
        __syncthreads();
        before = std::accumulate(storage.values, storage.values + threadIdx.x, T{});
        all = std::accumulate(storage.values + threadIdx.x, storage.values + threads, before);
    }

  private:
    TempStorage &storage;
};

} // namespace cub
