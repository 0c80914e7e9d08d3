/* A plain stand-in: a stable sort by some bits of the keys, of which each thread has consecutive ones. As
 * with CUB's, the storage may be used again only after a barrier. */
#pragma once

#include <algorithm>

namespace cub
{

template <class Key, int threads, int items, class Value> class BlockRadixSort
{
  public:
    struct Item {
        Key key;
        Value value;
    };
    struct TempStorage {
        Item all[threads * items];
    };

    explicit BlockRadixSort(TempStorage &shared) : storage(shared) {}

    void Sort(Key (&keys)[items], Value (&values)[items], int begin_bit, int end_bit)
    {
        const uint64_t mask = (uint64_t{1} << end_bit) - (uint64_t{1} << begin_bit);
        Item *own = storage.all + items * threadIdx.x;
        for (int k = 0; k < items; k++) own[k] = {keys[k], values[k]};
        __syncthreads();
        if (!threadIdx.x)
            std::stable_sort(storage.all, storage.all + threads * items,
                             [mask](Item a, Item b) { return (a.key & mask) < (b.key & mask); });
        __syncthreads();
        for (int k = 0; k < items; k++) keys[k] = own[k].key, values[k] = own[k].value;
    }

  private:
    TempStorage &storage;
};

} // namespace cub
