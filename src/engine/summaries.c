#include "engine/summaries.h"

#include <math.h>

#include "base/names.h"
#include "nn/catalogue.h"

enum { MEAN, MAX, MIN, SUM };
static const char *const reduction_names[] = {"mean", "max", "min", "sum", NULL};

typedef struct {
    double sum, max, min, count;
} tally;

typedef struct tg_summary {
    tg_listing entry;
    int reduction;
    int last_op, operand; /* after which it is read; and where that op has the array, or -1 for a weight */
    void *copy;           /* pinned */
    void *gathered;       /* every rank's tally, or its copy if the entry is partial */
} summary;

static const tg_array *array_of(const tg_summaries *all, const summary *s)
{
    return &all->program->net->arrays[s->entry.view.array];
}

/* From the view's first item to its last. */
static size_t bytes_of(const tg_summaries *all, const summary *s, const tg_row *rows)
{
    const tg_tensor view = s->entry.view;
    const int64_t count = view.dim == TG_DIM_FIXED ? view.rows : rows[view.dim];
    return count ? (size_t)((count - 1) * view.stride + view.columns) * array_of(all, s)->item_size : 0;
}

/* ---- Setting up ---- */

static tg_status find_entry(const tg_catalogue *catalogue, const char *name, tg_listing *entry)
{
    const char *related[TG_MAX_LISTINGS + 1] = {0}, *plain[TG_MAX_LISTINGS + 1] = {0};
    const char *nearest = tg_names_nearest(catalogue->names, name);
    for (int i = 0, r = 0, p = 0; i < catalogue->count; i++) {
        const char *known = catalogue->names[i];
        *entry = catalogue->entries[i];
        if (tg_names_equal(known, name)) return TG_OK;
        if (known == nearest || (*name && strcasestr(known, name))) related[r++] = known;
        if (!strstr(known, ".grad")) plain[p++] = known;
    }
    char list[TG_MESSAGE_SIZE - 256];
    tg_names_join(*related ? related : plain, ", ", list, sizeof list);
    if (*related)
        return tg_fail(TG_BAD_INPUT, "{summary}: the model has no array '%s'; the nearest: %s", name, list);
    return tg_fail(TG_BAD_INPUT,
                   "{summary}: the model has no array '%s'. NAME.grad is a gradient, and the names are %s",
                   name, list);
}

static tg_status parse(summary *s, const tg_catalogue *catalogue, const char *text, size_t length)
{
    char request[2 * TG_NAME_SIZE];
    snprintf(request, sizeof request, "%.*s", (int)length, text);
    char *colon = strrchr(request, ':');
    if (!colon)
        return tg_fail(TG_BAD_INPUT, "{summary}: '%s' is not NAME:mean, NAME:max, NAME:min or NAME:sum",
                       request);
    *colon = '\0';
    const tg_status status = tg_names_find(reduction_names, colon + 1, "{summary}", &s->reduction);
    return status ? status : find_entry(catalogue, request + strspn(request, " "), &s->entry);
}

/* An array is read once it is complete, weights once the optimizer has moved them, and their gradients as it
 * got them. */
static void find_last_write(const tg_summaries *all, summary *s)
{
    const tg_net *net = all->program->net;
    s->last_op = net->op_count - 1;
    s->operand = -1;
    if (array_of(all, s)->storage == TG_STORED_WEIGHTS) return;
    for (int i = 0; i < net->op_count; i++)
        for (int k = 0; k < tg_op_results(net->ops[i].kind); k++)
            if (net->ops[i].operand[k].array == s->entry.view.array) {
                s->last_op = i;
                s->operand = k;
            }
}

static tg_status add(tg_summaries *all, const tg_catalogue *catalogue, const char *text,
                     const tg_row *capacity, tg_workspace *workspace)
{
    summary *s = &all->items[all->count++];
    const tg_status status = parse(s, catalogue, text, strcspn(text, ","));
    if (status) return status;
    find_last_write(all, s);
    const size_t bytes = bytes_of(all, s, capacity);
    s->copy = tg_arena_take(&workspace->pinned, 1, bytes);
    s->gathered = tg_arena_take(&workspace->host, all->comm->size, s->entry.partial ? bytes : sizeof(tally));
    return tg_workspace_status(workspace, "{summary}");
}

static const char *after_comma(const char *text)
{
    const char *comma = strchr(text, ',');
    return comma ? comma + 1 : NULL;
}

tg_status tg_summaries_create(tg_summaries *all, const char *const *requests, tg_program *program,
                              const tg_row *capacity, tg_workspace *workspace, const tg_comm *comm)
{
    *all = (tg_summaries){.program = program, .backend = workspace->backend, .comm = comm};
    if (!requests) return TG_OK;
    int count = 0;
    for (const char *const *list = requests; *list; list++)
        for (const char *text = *list; text; text = after_comma(text)) count++;
    all->items = tg_arena_take(&workspace->host, count, sizeof *all->items);
    tg_catalogue *catalogue = tg_arena_take(&workspace->host, 1, sizeof *catalogue);
    tg_status status = tg_workspace_status(workspace, "{summary}");
    if (!status) tg_catalogue_list(catalogue, program->net);
    for (const char *const *list = requests; *list; list++)
        for (const char *text = *list; !status && text; text = after_comma(text))
            status = add(all, catalogue, text, capacity, workspace);
    return status;
}

/* ---- In a step ---- */

static const char *place_of(const tg_summaries *all, const summary *s)
{
    const tg_program *program = all->program;
    const tg_array *array = array_of(all, s);
    if (s->operand < 0) {
        const float *row = s->entry.of_gradients ? program->gradients.device : program->weights;
        return (const char *)(row + array->offset + s->entry.view.offset);
    }
    const tg_tensor bound = program->net->ops[s->last_op].operand[s->operand];
    return (const char *)bound.data + (s->entry.view.offset - bound.offset) * array->item_size;
}

void tg_summaries_run(const tg_summaries *all, const tg_op *ops, int count)
{
    tg_backend *backend = all->backend;
    const tg_op *next = ops;
    for (const tg_op *op = ops; op < ops + count; op++)
        for (const summary *s = all->items; s < all->items + all->count; s++) {
            if (op != all->program->net->ops + s->last_op) continue;
            if (next <= op) backend->replay(backend, next, (int)(op + 1 - next));
            next = op + 1;
            const size_t bytes = bytes_of(all, s, all->rows);
            if (bytes) backend->copy(backend, TG_QUEUE_STEP, s->copy, place_of(all, s), bytes);
        }
    if (next < ops + count) backend->replay(backend, next, (int)(ops + count - next));
}

/* A NaN stays, which fmax and fmin would drop. */
static tally merge(tally a, tally b)
{
    return (tally){a.sum + b.sum, isnan(b.max) || b.max > a.max ? b.max : a.max,
                   isnan(b.min) || b.min < a.min ? b.min : a.min, a.count + b.count};
}

static tally tally_copy(const tg_summaries *all, const summary *s)
{
    const tg_tensor view = s->entry.view;
    const bool wide = array_of(all, s)->item_size == sizeof(double);
    const int64_t rows = view.dim == TG_DIM_FIXED ? view.rows : all->rows[view.dim];
    tally t = {0, -INFINITY, INFINITY, 0};
    for (int64_t row = 0; row < rows; row++)
        for (int column = 0; column < view.columns; column++) {
            if (column % s->entry.period >= s->entry.used) continue;
            const int64_t at = row * view.stride + column;
            const double value = wide ? ((const double *)s->copy)[at] : ((const float *)s->copy)[at];
            t = merge(t, (tally){value, value, value, 1});
        }
    return t;
}

static void sum_over_ranks(const tg_summaries *all, const summary *s)
{
    const size_t bytes = bytes_of(all, s, all->rows), count = bytes / sizeof(float);
    float *sums = s->copy;
    tg_comm_gather_all(all->comm, sums, (int)bytes, s->gathered);
    memset(sums, 0, bytes);
    for (size_t i = 0; i < count * all->comm->size; i++) sums[i % count] += ((const float *)s->gathered)[i];
}

static tally tally_all(const tg_summaries *all, const summary *s)
{
    if (s->entry.partial) sum_over_ranks(all, s);
    tally t = tally_copy(all, s), *each = s->gathered;
    if (s->entry.partial || array_of(all, s)->layout == TG_REPLICATED) return t;
    tg_comm_gather_all(all->comm, &t, sizeof t, each);
    for (int rank = 1; rank < all->comm->size; rank++) each[0] = merge(each[0], each[rank]);
    return each[0];
}

void tg_summaries_reduce(const tg_summaries *all, tg_tensorboard *tensorboard, int64_t step)
{
    for (const summary *s = all->items; s < all->items + all->count; s++) {
        const tally t = tally_all(all, s);
        if (t.count == 0) continue;
        const double values[] = {[MEAN] = t.sum / t.count, [MAX] = t.max, [MIN] = t.min, [SUM] = t.sum};
        char tag[TG_TAG_SIZE];
        snprintf(tag, sizeof tag, TG_SUMMARY_TAGS "%s/%s", s->entry.name, reduction_names[s->reduction]);
        tg_tensorboard_add(tensorboard, tag, step, values[s->reduction]);
    }
}
