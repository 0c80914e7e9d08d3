/* Moving and summing whole rows. */
#include "cuda/kernels/columns.cuh"

static __global__ void __launch_bounds__(TG_BLOCK) zero_kernel(tg_tensor y)
{
    const tg_row row = tg_warp_row();
    for (int i = tg_lane(); row < y.rows && i < y.columns; i += TG_WARP) tg_at(y, row)[i] = 0;
}

void tg_gpu_zero(tg_gpu *gpu, const tg_op &op)
{
    const tg_tensor y = op.rows.y;
    const size_t bytes = sizeof(float) * y.rows * y.columns;
    if (y.stride != y.columns)
        tg_launch_rows(gpu, zero_kernel, y.rows, y);
    else if (bytes)
        tg_gpu_ok(gpu, cudaMemsetAsync(y.data, 0, bytes, tg_gpu_stream(gpu)), "clearing memory");
}

/* As words, so that every bit is kept. Several loads are in flight, which matters when `from` is the host's.
 */
static __device__ void copy_row(float *to, const float *from, int columns)
{
    uint32_t *__restrict__ words = reinterpret_cast<uint32_t *>(to);
    const uint32_t *__restrict__ source = reinterpret_cast<const uint32_t *>(from);
#pragma unroll 4
    for (int i = tg_lane(); i < columns; i += TG_WARP) words[i] = source[i];
}

static __global__ void __launch_bounds__(TG_BLOCK) gather_kernel(tg_rows_args a, bool accumulate)
{
    const tg_row row = tg_warp_row();
    if (row >= a.y.rows) return;
    const tg_row from = a.index.data ? tg_index_at(a.index, row) : row;
    float *y = tg_at(a.y, row);
    if (from == TG_NO_ROW) {
        for (int i = tg_lane(); !accumulate && i < a.y.columns; i += TG_WARP) y[i] = 0;
    } else if (accumulate) {
        for (int i = tg_lane(); i < a.y.columns; i += TG_WARP) y[i] += tg_at(a.x, from)[i];
    } else {
        copy_row(y, tg_at(a.x, from), a.y.columns);
    }
}

void tg_gpu_gather(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, gather_kernel, op.rows.y.rows, op.rows, op.accumulate);
}

static __global__ void __launch_bounds__(TG_BLOCK) scatter_kernel(tg_rows_args a)
{
    const tg_row row = tg_warp_row();
    if (row >= a.x.rows) return;
    const tg_row to = tg_index_at(a.index, row);
    if (to != TG_NO_ROW) copy_row(tg_at(a.y, to), tg_at(a.x, row), a.x.columns);
}

void tg_gpu_scatter(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, scatter_kernel, op.rows.x.rows, op.rows);
}

static __global__ void __launch_bounds__(TG_BLOCK) post_kernel(tg_rows_args a, int slots)
{
    const tg_row row = tg_warp_row(), to = row < a.x.rows ? tg_index_at(a.index, row) : tg_row{TG_NO_ROW};
    if (to == TG_NO_ROW) return;
    const int width = a.x.columns;
    float *parts = tg_at(a.y, to / 2);
    const int part = to % 2 ? 1 + static_cast<int>(parts[width - 1]) : 0;
    copy_row(parts + int64_t{part} * width, tg_at(a.x, row), width - 1);
    __syncwarp();
    if (part && !tg_lane()) parts[width - 1] = static_cast<float>(part % slots);
}

void tg_gpu_post(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, post_kernel, op.rows.x.rows, op.rows, op.heads);
}

static __global__ void __launch_bounds__(TG_BLOCK) segment_sum_kernel(tg_segment_sum_args a, bool accumulate)
{
    const int64_t item = tg_item(), row = item / a.y.columns, column = item % a.y.columns;
    if (row >= a.y.rows) return;
    const tg_row end = tg_index_at(a.starts, row + 1);
    float sum = accumulate ? tg_at(a.y, row)[column] : 0;
#pragma unroll 4
    for (tg_row m = tg_index_at(a.starts, row); m < end; m++)
        sum += tg_at(a.x, tg_index_at(a.members, m))[column];
    tg_at(a.y, row)[column] = sum;
}

void tg_gpu_segment_sum(tg_gpu *gpu, const tg_op &op)
{
    const tg_tensor y = op.segment_sum.y;
    tg_launch_items(gpu, segment_sum_kernel, int64_t{y.rows} * y.columns, op.segment_sum, op.accumulate);
}

void tg_gpu_column_sum(tg_gpu *gpu, const tg_op &op)
{
    tg_sum_columns(gpu, tg_stored_terms{op.rows.x, {}}, op.rows.x.rows, op.rows.y, {}, op.accumulate);
}

static __global__ void __launch_bounds__(TG_BLOCK) unpack_kernel(tg_rows_args a, tg_element element)
{
    const tg_row row = tg_warp_row();
    for (int i = tg_lane(); row < a.y.rows && i < a.y.columns; i += TG_WARP)
        tg_at(a.y, row)[i] = tg_unpack(tg_at(a.x, row), i, element);
}

void tg_gpu_unpack(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, unpack_kernel, op.rows.y.rows, op.rows, tg_packed_element(op.kind));
}

static __global__ void __launch_bounds__(TG_BLOCK) mitigate_kernel(tg_mitigate_args a, int places)
{
    const tg_row node = tg_warp_row();
    if (node >= a.y.rows) return;
    const tg_step *step = tg_step_in(a.step);
    const bool idle = tg_is_idle(step, tg_time_at(a.since, node));
    for (int i = tg_lane(); i < a.y.columns; i += TG_WARP) {
        float sum = 0;
        int peers = 0;
        for (int place = 0; idle && place < places; place++) {
            const tg_row peer = tg_fresher_peer(&a, node, places, place);
            if (peer != TG_NO_ROW) sum += tg_at(a.peer_state, peer)[i];
            peers += peer != TG_NO_ROW;
        }
        tg_at(a.y, node)[i] = tg_blend(step, tg_at(a.state, node)[i], sum, peers);
    }
}

void tg_gpu_mitigate(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, mitigate_kernel, op.mitigate.y.rows, op.mitigate, op.heads);
}

cudaError_t tg_gpu_find_code()
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, gather_kernel);
}
