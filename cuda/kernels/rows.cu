/* Storing, unpacking, scaling and blending whole rows. */
#include "cuda/kernels/kernels.cuh"

static __global__ void __launch_bounds__(TG_BLOCK) scatter_kernel(tg_rows_args a)
{
    const tg_row row = tg_warp_row();
    if (row >= a.x.rows) return;
    const tg_row to = tg_index_at(a.index, row);
    if (to != TG_NO_ROW) tg_copy_row(tg_at(a.y, to), tg_at(a.x, row), a.x.columns);
}

void tg_gpu_scatter(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, scatter_kernel, op.rows.x.rows, op.rows);
}

static __global__ void __launch_bounds__(TG_BLOCK) mailbox_push_kernel(tg_rows_args a, int slots)
{
    const tg_row row = tg_warp_row(), to = row < a.x.rows ? tg_index_at(a.index, row) : tg_row{TG_NO_ROW};
    if (to == TG_NO_ROW) return;
    const int width = a.x.columns;
    float *parts = tg_at(a.y, to / 2);
    const int part = to % 2 ? 1 + static_cast<int>(parts[width - 1]) : 0;
    tg_copy_row(parts + int64_t{part} * width, tg_at(a.x, row), width - 1);
    __syncwarp();
    if (part && !tg_lane()) parts[width - 1] = static_cast<float>(part % slots);
}

void tg_gpu_post(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, mailbox_push_kernel, op.rows.x.rows, op.rows, op.slots);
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

static __global__ void __launch_bounds__(TG_BLOCK) scale_kernel(tg_scale_args a, bool compresses)
{
    const tg_row row = tg_warp_row();
    for (int i = tg_lane(); row < a.y.rows && i < a.y.columns; i += TG_WARP)
        tg_at(a.y, row)[i] = tg_scaled(tg_at(a.x, row)[i], tg_at(a.center, 0)[i], tg_at(a.factor, 0)[i],
                                       tg_at(a.limit, 0)[i], compresses);
}

void tg_gpu_scale(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, scale_kernel, op.scale.y.rows, op.scale, op.variant == TG_SCALE_ASINH);
}

static __global__ void __launch_bounds__(TG_BLOCK) mitigate_kernel(tg_mitigate_args a, int places)
{
    const tg_row node = tg_warp_row();
    if (node >= a.y.rows) return;
    const tg_step *step = tg_step_in(a.step);
    const bool idle = tg_is_idle(step, tg_time_at(a.now, node), tg_time_at(a.since, node));
    for (int i = tg_lane(); i < a.y.columns; i += TG_WARP) {
        float sum = 0;
        int similar = 0;
        for (int place = 0; idle && place < places; place++) {
            const tg_row similar_node = tg_fresher_similar_node(&a, node, places, place);
            if (similar_node != TG_NO_ROW) sum += tg_at(a.similar_state, similar_node)[i];
            similar += similar_node != TG_NO_ROW;
        }
        tg_at(a.y, node)[i] = tg_blend(step, tg_at(a.state, node)[i], sum, similar);
    }
}

void tg_gpu_mitigate(tg_gpu *gpu, const tg_op &op)
{
    tg_launch_rows(gpu, mitigate_kernel, op.mitigate.y.rows, op.mitigate, op.slots);
}

cudaError_t tg_gpu_find_code()
{
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, scatter_kernel);
}
