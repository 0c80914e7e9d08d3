/* A warp for each head of each target, and the softmax over its edges, on which the lanes stride. The scores
 * stay in global memory, so the fan-out has no limit. */
#pragma once

#include "cuda/kernels/kernels.cuh"

struct tg_head {
    tg_row target, first, end; /* its edges */
    int head, span;
};

__device__ inline bool tg_find_head(tg_tensor vectors, tg_tensor starts, int heads, tg_head *h)
{
    h->target = tg_warp_row() / heads;
    if (h->target >= vectors.rows) return false;
    h->first = tg_index_at(starts, h->target);
    h->end = tg_index_at(starts, h->target + 1);
    h->head = tg_warp_row() % heads;
    h->span = vectors.columns / heads;
    return true;
}

/* From the scores in one column of `saved` to the softmax of their LeakyReLU in another, and its slope in a
 * third. */
__device__ inline void tg_edge_softmax(const tg_head &h, tg_tensor saved, int score, int share, int slope)
{
    float peak = -INFINITY, total = 0;
    for (tg_row j = h.first + tg_lane(); j < h.end; j += TG_WARP) {
        float *row = tg_at(saved, j);
        row[slope] = row[score] > 0 ? 1 : TG_LEAKY_SLOPE;
        peak = fmaxf(peak, row[score] *= row[slope]);
    }
    peak = tg_warp_max(peak);
    for (tg_row j = h.first + tg_lane(); j < h.end; j += TG_WARP)
        total += tg_at(saved, j)[share] = expf(tg_at(saved, j)[score] - peak);
    total = tg_warp_sum(total);
    for (tg_row j = h.first + tg_lane(); j < h.end; j += TG_WARP) tg_at(saved, j)[share] /= total;
}

/* From the gradient of the weights, which are the shares after any dropout, to that of the scores, in place.
 * Returns the sum of this lane's. */
__device__ inline float tg_edge_softmax_gradient(const tg_head &h, tg_tensor saved, int weight, int share,
                                                 int slope, tg_tensor d_score)
{
    float total = 0, sum = 0;
    for (tg_row j = h.first + tg_lane(); j < h.end; j += TG_WARP)
        total += tg_at(d_score, j)[h.head] *= tg_at(saved, j)[weight];
    total = tg_warp_sum(total);
    for (tg_row j = h.first + tg_lane(); j < h.end; j += TG_WARP) {
        const float *row = tg_at(saved, j);
        float &d = tg_at(d_score, j)[h.head];
        sum += d = row[slope] * (d - row[share] * total);
    }
    return sum;
}
