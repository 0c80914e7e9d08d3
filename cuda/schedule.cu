/* The order in which a list of ops is launched.
 *
 * A step is so little arithmetic that its time goes by the number of launches that follow each other. So its
 * ops are cut into pieces, and a piece waits only for the earlier ones whose memory it shares. Light pieces
 * are held back until nothing else can run, and then share a launch. Whatever the order, each array is read
 * and written in the list's, so no bit of a result depends on it. */
#include "cuda/pieces.cuh"

#include <assert.h>

/* ---- What depends on what ---- */

/* The bytes of an operand: `width` of every `stride`, from `begin` up to `end`. */
struct region {
    int64_t begin, end, width, stride;
    bool written;
};

struct footprint {
    region regions[TG_OPERANDS];
    int count;
};

/* Of the arrays that ops write, only gaps are not floats. */
static bool holds_gaps(const tg_op &op, const tg_tensor *operand)
{
    return (op.kind == TG_OP_IDLE && operand == &op.idle.gap) ||
           (op.kind == TG_OP_ENCODE && operand == &op.encode.gap) ||
           (op.kind == TG_OP_ENCODE_GRAD && operand == &op.encode_grad.gap);
}

/* ATTEND_INPUT_GRAD is given the first head's columns, and reads every head's. */
static int64_t columns_of(const tg_op &op, const tg_tensor *operand)
{
    const bool by_heads = op.kind == TG_OP_ATTEND_INPUT_GRAD &&
                          (operand == &op.attend_input_grad.d_mix || operand == &op.attend_input_grad.query);
    return operand->columns + (by_heads ? operand->stride - operand->stride / op.heads : 0);
}

static footprint footprint_of(const tg_op &op)
{
    footprint print = {};
    for (const tg_tensor *operand = op.operand; operand < op.operand + TG_OPERANDS; operand++) {
        if (!operand->data || !operand->rows) continue;
        const int64_t item = holds_gaps(op, operand) ? sizeof(double) : sizeof(float);
        const int64_t begin = reinterpret_cast<intptr_t>(operand->data), stride = operand->stride * item,
                      width = columns_of(op, operand) * item;
        print.regions[print.count++] = {begin, begin + (operand->rows - 1) * stride + width, width, stride,
                                        operand < op.operand + tg_host->op_results(op.kind)};
    }
    return print;
}

/* Blocks of one array's columns interleave, and yet share nothing. */
static bool overlap(const region &a, const region &b)
{
    if (a.end <= b.begin || b.end <= a.begin) return false;
    if (a.stride != b.stride || !a.stride) return true;
    const int64_t shift = ((b.begin - a.begin) % a.stride + a.stride) % a.stride;
    return shift < a.width || shift + b.width > a.stride;
}

static bool conflict(const footprint &first, const footprint &second)
{
    for (const region *a = first.regions; a < first.regions + first.count; a++)
        for (const region *b = second.regions; b < second.regions + second.count; b++)
            if ((a->written || b->written) && overlap(*a, *b)) return true;
    return false;
}

/* ---- The order ---- */

struct window {
    int count;
    tg_op pieces[TG_GPU_WINDOW];
    footprint prints[TG_GPU_WINDOW];
    tg_gpu_set needs[TG_GPU_WINDOW], done;
    int launch_of[TG_GPU_WINDOW];
};

static void add(window &w, const tg_op &op, float *scratch)
{
    const int end = w.count + tg_gpu_cut(op, scratch, w.pieces + w.count);
    for (; w.count < end; w.count++) {
        w.prints[w.count] = footprint_of(w.pieces[w.count]);
        for (int earlier = 0; earlier < w.count; earlier++)
            w.needs[w.count][earlier] = conflict(w.prints[earlier], w.prints[w.count]);
    }
}

/* The pieces of one launch. */
struct choice {
    const tg_op *pieces[TG_BUNDLE_SIZE];
    int count;
    bool light;
};

static choice choose(const window &w)
{
    choice bundle = {{}, 0, true};
    for (int i = 0; i < w.count; i++) {
        if (w.done[i] || (w.needs[i] & ~w.done).any()) continue;
        if (!tg_gpu_is_light(w.pieces[i])) return {{&w.pieces[i]}, 1, false};
        if (bundle.count < TG_BUNDLE_SIZE) bundle.pieces[bundle.count++] = &w.pieces[i];
    }
    return bundle;
}

/* Enters the pieces as those of a launch, and returns the launches that it needs. */
static tg_gpu_set commit(window &w, const choice &next, int launch)
{
    tg_gpu_set launches;
    for (int k = 0; k < next.count; k++) {
        const ptrdiff_t i = next.pieces[k] - w.pieces;
        w.done[i] = true;
        w.launch_of[i] = launch;
        for (int earlier = 0; earlier < i; earlier++)
            if (w.needs[i][earlier]) launches[w.launch_of[earlier]] = true;
    }
    return launches;
}

/* Only the optimizer waits for the weights' gradients, so their products go aside. */
static void launch_all(tg_gpu *gpu, window &w)
{
    if (w.count == 1) return tg_gpu_launch(gpu, w.pieces[0]);
    tg_gpu_flow flow;
    tg_gpu_fork(gpu, &flow);
    for (choice next = choose(w); next.count; next = choose(w)) {
        const bool aside = !next.light && next.pieces[0]->kind == TG_OP_WEIGHT_GRAD;
        tg_gpu_enter_branch(gpu, &flow, commit(w, next, flow.count), aside);
        if (next.light)
            tg_gpu_launch_bundle(gpu, next.pieces, next.count);
        else
            tg_gpu_launch(gpu, *next.pieces[0]);
        tg_gpu_leave_branch(gpu, &flow);
    }
    tg_gpu_join(gpu, &flow);
}

/* Ops take the scratch in turn. Should they come round to its start, that is one more dependence. */
void tg_gpu_run(tg_backend *backend, const tg_op *ops, int count)
{
    tg_gpu *gpu = tg_gpu_of(backend);
    int64_t taken = 0;
    for (const tg_op *op = ops; op < ops + count && !gpu->failed;) {
        window w;
        for (w.count = 0; op < ops + count && w.count + TG_MOST_PIECES <= TG_GPU_WINDOW; op++) {
            const int64_t floats = tg_gpu_scratch_floats(*op);
            assert(floats <= gpu->scratch_floats);
            if (taken + floats > gpu->scratch_floats) taken = 0;
            add(w, *op, gpu->scratch + taken);
            taken += floats;
        }
        launch_all(gpu, w);
    }
}
