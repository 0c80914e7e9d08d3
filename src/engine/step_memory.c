/* Whether the host has the memory that a pass's steps touch. On the CPU, buffers are sized for the largest
 * possible step, and cost only the rows that are used. Where that step wouldn't fit, real ones are planned.
 */
#include "engine/stages.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory_limits.h"
#include "comm/host_memory.h"

typedef struct {
    int64_t begin, end;
} extent;

static int by_beginning(const void *a, const void *b)
{
    const extent *x = a, *y = b;
    return (x->begin > y->begin) - (x->begin < y->begin);
}

/* Scratch arrays share space, so this is the size of their union. */
static int64_t scratch_floats(const tg_program *program, const tg_row *rows, bool training)
{
    const tg_net *net = program->net;
    extent used[TG_MAX_ARRAYS] = {0};
    int count = 0;
    const tg_op *ops = tg_program_ops(program, 0, training ? TG_PHASE_OPTIMIZE : TG_PHASE_SCORE, &count);
    for (const tg_op *op = ops; op < ops + count; op++)
        for (const tg_tensor *tensor = op->operand; tensor < op->operand + TG_OPERANDS; tensor++) {
            const tg_array *array = &net->arrays[tensor->array];
            if (array->storage == TG_STORED_SCRATCH)
                used[tensor->array] = (extent){array->offset, array->offset + tg_program_floats(array, rows)};
        }
    qsort(used, (size_t)net->array_count, sizeof *used, by_beginning);
    int64_t floats = 0, end = 0;
    for (const extent *next = used; next < used + net->array_count; next++) {
        floats += tg_max(0, next->end - tg_max(end, next->begin));
        end = tg_max(end, next->end);
    }
    return floats;
}

static double step_bytes(const tg_engine *e, const tg_row *rows, bool training)
{
    const tg_transfer *inputs = e->inputs->of;
    const bool in_place =
        e->store->replica.features.rows || (e->comm->size == 1 && tg_store_has_features_at_hand(e->store));
    const int64_t fetched =
        (in_place ? 0 : (int64_t)rows[TG_DIM_FEATURED] * inputs[TG_EDGE_FEATURES].width) +
        (int64_t)rows[TG_DIM_NODES] * (inputs[TG_NODE_FEATURES].width + inputs[TG_INPUT_MEMORY].width);
    return sizeof(float) * (double)(scratch_floats(e->program, rows, training) + fetched);
}

/* Training also touches the gradients, and copies the weights for a checkpoint; and, as the first pass, node
 * memory. What has come into use since the engine's first check may be part of all that already. */
static tg_status check(const tg_engine *e, double bytes, bool training)
{
    const tg_program *program = e->program;
    if (training) bytes += sizeof(float) * (double)(program->trained_count + program->weight_count);
    if (training && e->bytes_before_steps == 0)
        bytes += (double)(tg_table_bytes(&e->store->memory) + tg_table_bytes(&e->store->sliced.table));
    if (e->bytes_before_steps > 0) bytes -= fmax(0, tg_memory_in_use() - e->bytes_before_steps);
    return tg_host_memory_check(e->comm, &(tg_memory_need){fmax(0, bytes), TG_STEP_PURPOSE}, 1);
}

/* A plan clears its sets of distinct rows, which have two slots at least for each that there may be. */
static double set_bytes(const tg_engine *e)
{
    const tg_model_settings *model = tg_model_of(e);
    const tg_row *rows = e->capacity.rows;
    return 2.0 * sizeof(tg_row) * e->on_host.window *
           ((double)rows[tg_level_dim(model, 0, tg_last_level(model))] + rows[TG_DIM_NODES]);
}

/* Later steps have more neighbours, but the last may be short. */
static double sample_step_bytes(tg_engine *e, const tg_pass *pass)
{
    int64_t steps = pass->batches->steps - pass->first_step;
    if (pass->max_steps) steps = tg_min(steps, pass->max_steps);
    const int64_t samples[] = {steps - 1, steps - 2, steps / 2 - 1};
    double most = 0;
    for (const int64_t *step = samples; step < samples + TG_COUNT(samples); step++)
        if (*step >= 0 && (!pass->rounds || pass->rounds(pass, *step)))
            most = fmax(most, step_bytes(e, tg_engine_plan_step(e, pass, *step)->contents.count.rows,
                                         pass->training));
    return most;
}

tg_status tg_engine_check_memory(tg_engine *e, const tg_pass *pass)
{
    bool *fits = &e->largest_step_fits[pass->training];
    if (e->backend->separate || *fits) return TG_OK;
    *fits = !check(e, step_bytes(e, e->capacity.rows, pass->training) + set_bytes(e), pass->training);
    const bool is_first = e->bytes_before_steps == 0;
    const tg_status status = !*fits && is_first ? check(e, set_bytes(e), false) : TG_OK;
    if (status) return status;
    const double bytes = *fits ? 0 : sample_step_bytes(e, pass);
    if (is_first) e->bytes_before_steps = tg_memory_in_use();
    return *fits ? TG_OK : check(e, bytes, pass->training);
}
