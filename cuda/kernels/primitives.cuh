/* The primitives of plan/primitives.h, for the threads of one block. Integer atomics only decide which of
 * several threads does something, or count, so no result depends on their order. */
#pragma once

#include "cuda/kernels/kernels.cuh"

#include <cub/block/block_radix_sort.cuh>
#include <cub/block/block_scan.cuh>

extern "C" {
#include "plan/primitives.h"
}

/* The emulator's blocks are smaller, so that small tests are quick, and take several chunks too. */
#ifndef TG_PLANNING_THREADS
#define TG_PLANNING_THREADS 512
#endif

#define TG_PLANNING static inline __device__

/* A statement, and then a barrier. */
#define TG_BEFORE_BARRIER for (bool is_due = true; is_due; is_due = false, __syncthreads())

#define TG_FOR(threads, i, count)                                                                            \
    TG_BEFORE_BARRIER for (tg_row i = tg_thread(); i < (count); i += TG_PLANNING_THREADS)
#define TG_FOR_UNEVEN TG_FOR
#define TG_FOR_TASKS(threads, i, count) for (int i = 0; i < (count); i++)
#define TG_ONCE                                                                                              \
    __syncthreads();                                                                                         \
    TG_BEFORE_BARRIER if (!tg_thread())

TG_PLANNING int tg_thread()
{
    return static_cast<int>(threadIdx.x);
}

struct tg_sums {
    tg_row before, all;
};

/* Of the threads' values. */
static __device__ __noinline__ tg_sums tg_sums_of(tg_row value)
{
    using scan = cub::BlockScan<tg_row, TG_PLANNING_THREADS, cub::BLOCK_SCAN_WARP_SCANS>;
    __shared__ scan::TempStorage storage;
    tg_sums sums;
    scan(storage).ExclusiveSum(value, sums.before, sums.all);
    __syncthreads();
    return sums;
}

static __device__ __noinline__ tg_row tg_scan(tg_row *values, tg_row count)
{
    tg_row sum = 0;
    for (tg_row first = 0; first < count; first += TG_PLANNING_THREADS) {
        const tg_row i = first + tg_thread();
        const tg_sums sums = tg_sums_of(i < count ? values[i] : 0);
        if (i < count) values[i] = sum + sums.before;
        sum += sums.all;
    }
    TG_ONCE values[count] = sum;
    return sum;
}

TG_PLANNING void tg_clear(tg_distinct *set, tg_row most)
{
    const int bits = tg_distinct_bits(most);
    TG_ONCE set->shift = 64 - bits, set->count = 0;
    TG_FOR (1, i, tg_row{1} << bits) set->slots[i] = 0;
}

/* Finds the slot of this thread's key, or takes an empty one. While a chunk of keys is being added, a slot
 * that holds more than the set's count is *claimed*: the excess is one more than the first thread that has
 * its key. */
TG_PLANNING tg_row *tg_claim_slot(const tg_distinct &set, const tg_key *chunk)
{
    const tg_key key = chunk[tg_thread()];
    const tg_row claim = set.count + 1 + tg_thread();
    for (uint64_t slot = tg_distinct_first_slot(&set, key);; slot = tg_distinct_next_slot(&set, slot)) {
        const tg_row held = atomicCAS(&set.slots[slot], 0, claim);
        if (held && !tg_keys_equal(held <= set.count ? set.keys[held - 1] : chunk[held - 1 - set.count], key))
            continue;
        if (held > claim) atomicMin(&set.slots[slot], claim);
        return &set.slots[slot];
    }
}

static __device__ __noinline__ void tg_number(tg_distinct *shared, const tg_key *keys, tg_row count,
                                              tg_row *numbers, tg_row *firsts)
{
    tg_distinct set = *shared;
    for (tg_row first = 0; first < count; first += TG_PLANNING_THREADS) {
        const tg_row i = first + tg_thread();
        tg_row *slot = i < count && keys[i].id >= 0 ? tg_claim_slot(set, keys + first) : nullptr;
        __syncthreads();
        const bool is_new = slot && *slot == set.count + 1 + tg_thread();
        const tg_sums sums = tg_sums_of(is_new);
        if (is_new) {
            set.keys[set.count + sums.before] = keys[i];
            *slot = set.count + sums.before + 1;
            if (firsts) firsts[set.count + sums.before] = i;
        }
        __syncthreads();
        if (i < count) numbers[i] = slot ? *slot - 1 : tg_row{TG_NO_ROW};
        set.count += sums.all;
    }
    TG_ONCE shared->count = set.count;
}

/* ---- Inverting ---- */

enum { TG_SORTED_ITEMS = 4, TG_SORTED_CHUNK = TG_SORTED_ITEMS * TG_PLANNING_THREADS };

/* How many of a chunk's sorted keys are at most `key`. */
TG_PLANNING int tg_end_of_run(const uint32_t *sorted, uint32_t key)
{
    int end = 0;
    for (int half = TG_SORTED_CHUNK / 2; half; half /= 2) end += sorted[end + half - 1] <= key ? half : 0;
    return end + (sorted[end] <= key);
}

/* Sorts a chunk of rows by their index, and puts each run before the members that its target has so far. A
 * row that points nowhere gets the key `to`. */
TG_PLANNING void tg_place_chunk(tg_map map, tg_row first, tg_row from, uint32_t to)
{
    using sort = cub::BlockRadixSort<uint32_t, TG_PLANNING_THREADS, TG_SORTED_ITEMS, tg_row>;
    __shared__ sort::TempStorage storage;
    __shared__ uint32_t sorted[TG_SORTED_CHUNK];
    uint32_t keys[TG_SORTED_ITEMS];
    tg_row rows[TG_SORTED_ITEMS], places[TG_SORTED_ITEMS];
    const int own = TG_SORTED_ITEMS * tg_thread();
#pragma unroll
    for (int k = 0; k < TG_SORTED_ITEMS; k++) {
        rows[k] = first + own + k;
        keys[k] = rows[k] < from ? min(static_cast<uint32_t>(map.index[rows[k]]), to) : to;
    }
    sort(storage).Sort(keys, rows, 0, 32 - __clz(static_cast<int>(to | 1)));
#pragma unroll
    for (int k = 0; k < TG_SORTED_ITEMS; k++) sorted[own + k] = keys[k];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < TG_SORTED_ITEMS; k++)
        places[k] = map.starts[keys[k]] - (tg_end_of_run(sorted, keys[k]) - own - k);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < TG_SORTED_ITEMS; k++) {
        if (keys[k] == to) continue;
        map.members[places[k]] = rows[k];
        if (own + k == 0 || sorted[own + k - 1] != keys[k]) map.starts[keys[k]] = places[k];
    }
    __syncthreads();
}

/* As on a CPU, the starts begin at the ends, and the rows are placed from the last to the first. */
static __device__ __noinline__ void tg_invert(tg_map map, tg_row from, tg_row to)
{
    TG_FOR (1, row, to + 1) map.starts[row] = 0;
    TG_FOR (1, row, from)
        if (map.index[row] != TG_NO_ROW) atomicAdd(&map.starts[map.index[row]], 1);
    tg_row sum = 0;
    for (tg_row first = 0; first <= to; first += TG_PLANNING_THREADS) {
        const tg_row row = first + tg_thread(), members = row <= to ? map.starts[row] : 0;
        const tg_sums sums = tg_sums_of(members);
        if (row <= to) map.starts[row] = sum + sums.before + members;
        sum += sums.all;
    }
    __syncthreads();
    for (int64_t chunk = tg_ceil_div(from, TG_SORTED_CHUNK); chunk--;)
        tg_place_chunk(map, static_cast<tg_row>(chunk * TG_SORTED_CHUNK), from, static_cast<uint32_t>(to));
}
