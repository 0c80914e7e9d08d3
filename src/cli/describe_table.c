/* The graph as tables. */
#include "cli/describe.h"

#include <ctype.h>
#include <stdio.h>

#include "nn/layout.h"

static tg_short_text count_or_blank(int64_t count)
{
    return count ? tg_count_text(count) : (tg_short_text){""};
}

static tg_short_text bytes_or_blank(int64_t bytes)
{
    return bytes ? tg_bytes_text((double)bytes) : (tg_short_text){""};
}

/* Of the column that names arrays. */
static int name_width(const tg_description *d)
{
    int64_t width = (int64_t)strlen("result");
    for (int array = 1; array < d->net->array_count; array++)
        if (d->used[array]) width = tg_max(width, (int64_t)strlen(tg_describe_array(d, array).text));
    return (int)width;
}

/* Leaves out the step's numbers, and among ops alone the maps, which the shapes imply. */
static void print_inputs(const tg_description *d, const tg_op *op)
{
    const char *separator = "  ";
    for (int k = tg_op_results(op->kind); k < TG_OPERANDS; k++) {
        const int array = op->operand[k].array;
        const tg_array *a = &d->net->arrays[array];
        bool skip = !array || array == d->net->step.array;
        skip |= d->view != TG_VIEW_ALL && a->storage == TG_STORED_PORT && a->port >= TG_PORT_MAPS;
        for (int before = tg_op_results(op->kind); before < k; before++)
            skip |= op->operand[before].array == array;
        if (skip) continue;
        printf("%s%s", separator, tg_describe_array(d, array).text);
        separator = ", ";
    }
    if (*separator == ' ') printf("  -");
}

static void print_op(const tg_description *d, int i, int width)
{
    const tg_op *op = &d->net->ops[i];
    const tg_tensor result = op->operand[0];
    printf("%3d  %-8s  %-14s  %-*s  %-16s  %-14s  %11s  %10s", i, tg_describe_phase(d, i),
           tg_op_name(op->kind), width, tg_describe_array(d, result.array).text,
           tg_describe_shape(result).text, tg_layout_name(d->net->arrays[result.array].layout),
           count_or_blank(d->ops[i].parameters).text, bytes_or_blank(d->ops[i].bytes).text);
    print_inputs(d, op);
    for (const tg_tensor *more = op->operand + 1; more < op->operand + tg_op_results(op->kind); more++)
        if (more->array)
            printf("\n%31s%-*s  %-16s  %s", "", width, tg_describe_array(d, more->array).text,
                   tg_describe_shape(*more).text, tg_layout_name(d->net->arrays[more->array].layout));
    putchar('\n');
}

static void print_ops(const tg_description *d)
{
    const int width = name_width(d);
    printf("\n%3s  %-8s  %-14s  %-*s  %-16s  %-14s  %11s  %10s  %s\n", "#", "phase", "op", width, "result",
           "shape", "layout", "parameters", "scratch", "from");
    for (int i = 0; i < d->op_count; i++) print_op(d, i, width);
}

static tg_short_text place_of(const tg_description *d, int array)
{
    const tg_array *a = &d->net->arrays[array];
    tg_short_text place = {"a row of its own"};
    const char *row = a->storage == TG_STORED_SCRATCH   ? "scratch"
                      : a->storage == TG_STORED_WEIGHTS ? "weights"
                                                        : "gradients";
    if (a->storage == TG_STORED_PORT)
        snprintf(place.text, sizeof place.text, "%s", d->written[array] ? "output" : "input");
    else if (a->storage != TG_STORED_PROGRAM)
        snprintf(place.text, sizeof place.text, "%s + %lld", row,
                 (long long)a->offset * (long long)sizeof(float));
    return place;
}

static void print_arrays(const tg_description *d)
{
    const int width = name_width(d);
    printf("\n%-*s  %-16s  %-14s  %11s  %10s  %s\n", width, "array", "shape", "layout", "parameters",
           "memory", "place");
    for (int array = 1; array < d->net->array_count; array++) {
        const tg_array *a = &d->net->arrays[array];
        if (!d->used[array]) continue;
        printf("%-*s  %-16s  %-14s  %11s  %10s  %s\n", width, tg_describe_array(d, array).text,
               tg_describe_shape(a->whole).text, tg_layout_name(a->layout),
               count_or_blank(tg_describe_parameters(d, a->whole)).text,
               bytes_or_blank(tg_describe_bytes(d, array)).text, place_of(d, array).text);
    }
}

static void print_modules(const tg_description *d)
{
    printf("\n%-20s  %11s  %12s  %11s  %10s\n", "module", "forward ops", "training ops", "parameters",
           "scratch");
    for (int module = 0; module < d->module_count; module++) {
        int64_t ops[2] = {0}, parameters = 0, bytes = 0;
        for (int i = 0; i < d->op_count; i++) {
            if (d->ops[i].module != module) continue;
            ops[i >= d->outline->model->program.phase_start[TG_PHASE_BACKWARD]]++;
            parameters += d->ops[i].parameters;
            bytes += d->ops[i].bytes;
        }
        printf("%-20s  %11d  %12d  %11s  %10s\n", d->modules[module].text, (int)ops[0], (int)ops[1],
               tg_count_text(parameters).text, tg_bytes_text((double)bytes).text);
    }
}

/* ---- Totals ---- */

static void print_rows(const tg_description *d)
{
    bool seen[TG_DIMS] = {0};
    for (int i = 0; i < d->op_count; i++)
        for (int k = 0; k < TG_OPERANDS; k++) seen[d->net->ops[i].operand[k].dim] = true;
    printf("\nThe most rows of a step on one rank\n");
    for (int dim = TG_DIM_FIXED + 1; dim < TG_DIMS; dim++)
        if (seen[dim])
            printf("  %-14s %13s\n", tg_describe_dim(dim).text,
                   tg_count_text(d->outline->capacity.rows[dim]).text);
}

static void print_parameters(const tg_description *d)
{
    int64_t counts[2] = {0};
    for (const tg_weight *w = d->net->weights; w < d->net->weights + d->net->weight_count; w++)
        counts[d->net->arrays[w->view.array].learns] += (int64_t)w->view.rows * w->view.columns;
    printf("\nParameters\n  %-14s %13s\n", "trained", tg_count_text(counts[true]).text);
    printf("  %-14s %13s\n", "fixed", tg_count_text(counts[false]).text);
    printf("  %-14s %13s\n", "in all", tg_count_text(counts[false] + counts[true]).text);
}

/* Several arrays may be views of one port. */
static double port_bytes(const tg_description *d)
{
    int64_t of_port[TG_PORTS] = {0}, total = 0;
    for (int array = 1; array < d->net->array_count; array++) {
        const tg_array *a = &d->net->arrays[array];
        if (a->storage == TG_STORED_PORT)
            of_port[a->port] = tg_max(of_port[a->port], tg_describe_bytes(d, array));
    }
    for (int port = 0; port < TG_PORTS; port++) total += of_port[port];
    return (double)total;
}

static double print_bytes(const char *name, double bytes, const char *remark)
{
    printf("  %-14s %13s%s%s\n", name, tg_bytes_text(bytes).text, *remark ? "  " : "", remark);
    return bytes;
}

static void print_memory(const tg_description *d)
{
    const tg_program *p = &d->outline->model->program;
    const double row = (double)p->trained_count * sizeof(float);
    const int moments = tg_optimizer_keeps(p->optimizer, 0) + tg_optimizer_keeps(p->optimizer, 1);
    printf("\nPlanned memory for training, on each rank\n");
    double total = print_bytes("weights", (double)p->weight_count * sizeof(float), "");
    total += print_bytes("gradients", row, "");
    total += print_bytes("optimizer", moments * row, tg_optimizer_names[p->optimizer.kind]);
    total += print_bytes("scratch", (double)p->scratch_count * sizeof(float),
                         "shared by arrays whose lives don't overlap");
    total += print_bytes("one step", port_bytes(d), "its inputs and outputs; the pipeline holds several");
    print_bytes("in all", total, "");

    const char *heading = "\nSplit by owner, over all ranks\n";
    for (int i = 0; i < TG_STORES; i++) {
        const tg_described_store store = tg_describe_store(d, i);
        if (!store.columns) continue;
        fputs(heading, stdout);
        heading = "";
        print_bytes(store.name, (double)store.count * store.columns * sizeof(float), "");
    }
}

void tg_describe_as_table(const tg_description *d)
{
    const tg_outline *outline = d->outline;
    const int ranks = outline->ranks;
    printf("%s on ", tg_model_names[outline->model->settings.kind]);
    for (const char *c = outline->data.settings.path; *c; c++) putchar(iscntrl((unsigned char)*c) ? '?' : *c);
    printf(": %d ops, in steps of %s events on %d rank%s\n", d->op_count,
           tg_count_text(outline->data.settings.batch_size).text, ranks, ranks == 1 ? "" : "s");
    (d->view == TG_VIEW_MODULES ? print_modules : print_ops)(d);
    if (d->view == TG_VIEW_ALL) print_arrays(d);
    print_rows(d);
    print_parameters(d);
    print_memory(d);
}
