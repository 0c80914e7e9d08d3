/* Attention whose score is a term of the target plus one of the neighbour: a warp for each head of each
 * target, as in attend.cu. */
#include "cuda/kernels/heads.cuh"

static __global__ void __launch_bounds__(TG_BLOCK) gat_attend_kernel(tg_gat_attend_args a, int heads)
{
    tg_head h;
    if (!tg_find_head(a.y, a.starts, heads, &h)) return;
    for (tg_row j = h.first + tg_lane(); j < h.end; j += TG_WARP)
        tg_at(a.saved, j)[h.head] =
            tg_at(a.own, h.target)[h.head] + tg_at(a.other, tg_index_at(a.index, j))[h.head];
    if (h.first < h.end) tg_edge_softmax(h, a.saved, h.head, h.head, heads + h.head);
    __syncwarp();
    for (int i = h.head * h.span + tg_lane(); i < (h.head + 1) * h.span; i += TG_WARP) {
        float sum = a.bias.data ? tg_at(a.bias, 0)[i] : 0;
#pragma unroll 5
        for (tg_row j = h.first; j < h.end; j++)
            sum += tg_at(a.saved, j)[h.head] * tg_at(a.table, tg_index_at(a.index, j))[i];
        tg_at(a.y, h.target)[i] = sum;
    }
}

void tg_gpu_gat_attend(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, gat_attend_kernel, int64_t{op.gat_attend.y.rows} * op.heads, op.gat_attend, op.heads);
}

static __global__ void __launch_bounds__(TG_BLOCK)
    gat_attend_grad_kernel(tg_gat_attend_grad_args a, int heads)
{
    tg_head h;
    if (!tg_find_head(a.dy, a.starts, heads, &h)) return;
    for (tg_row j = h.first; j < h.end; j++) {
        float along = 0;
        for (int i = h.head * h.span + tg_lane(); i < (h.head + 1) * h.span; i += TG_WARP)
            along += tg_at(a.dy, h.target)[i] * tg_at(a.table, tg_index_at(a.index, j))[i];
        along = tg_warp_sum(along);
        if (!tg_lane()) tg_at(a.d_score, j)[h.head] = along;
    }
    __syncwarp();
    const float d_own =
        tg_warp_sum(tg_edge_softmax_gradient(h, a.saved, h.head, h.head, heads + h.head, a.d_score));
    if (!tg_lane()) tg_at(a.d_own, h.target)[h.head] = d_own;
}

void tg_gpu_gat_attend_grad(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, gat_attend_grad_kernel, int64_t{op.gat_attend_grad.dy.rows} * op.heads,
                   op.gat_attend_grad, op.heads);
}

static __global__ void __launch_bounds__(TG_BLOCK)
    gat_input_grad_kernel(tg_gat_input_grad_args a, int span, bool accumulate)
{
    const int64_t row = tg_item() / a.dx.columns, i = tg_item() % a.dx.columns;
    if (row >= a.dx.rows) return;
    const tg_row end = tg_index_at(a.starts, row + 1);
    float sum = accumulate ? tg_at(a.dx, row)[i] : 0;
    for (tg_row m = tg_index_at(a.starts, row); m < end; m++) {
        const tg_row edge = tg_index_at(a.members, m);
        sum += tg_at(a.saved, edge)[i / span] * tg_at(a.dy, tg_index_at(a.target, edge))[i];
    }
    tg_at(a.dx, row)[i] = sum;
}

void tg_gpu_gat_input_grad(tg_gpu *gpu, const tg_op &op)
{
    const tg_tensor dx = op.gat_input_grad.dx;
    tg_launch_items(gpu, gat_input_grad_kernel, int64_t{dx.rows} * dx.columns, op.gat_input_grad,
                    dx.columns / op.heads, op.accumulate);
}
