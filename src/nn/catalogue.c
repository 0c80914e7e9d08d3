#include "nn/catalogue.h"

#include <stdio.h>

static bool is_taken(const tg_catalogue *c, const char *name)
{
    for (int i = 0; i < c->count; i++)
        if (!strcmp(c->names[i], name)) return true;
    return false;
}

/* The second array of one name is NAME.2. */
static const tg_listing *add(tg_catalogue *c, tg_listing entry, const char *name, const char *ending)
{
    snprintf(entry.name, sizeof entry.name, "%.*s%s", TG_NAME_SIZE + 4, name, ending);
    for (int copy = 2; is_taken(c, entry.name); copy++)
        snprintf(entry.name, sizeof entry.name, "%.*s.%d", TG_NAME_SIZE, name, copy);
    tg_listing *added = &c->entries[c->count];
    *added = entry;
    c->names[c->count++] = added->name;
    return added;
}

static tg_listing entry_of(tg_tensor view)
{
    return (tg_listing){.view = view, .period = view.columns, .used = view.columns};
}

/* Attention pads each head's block of columns, and saves more than its softmax. */
static tg_listing result_of(const tg_net *net, const tg_array *array)
{
    tg_listing entry = entry_of(array->whole);
    for (const tg_op *op = net->ops; op < net->ops + net->op_count; op++) {
        const tg_attend_args *a = &op->attend;
        if (op->kind != TG_OP_ATTEND) continue;
        if (a->saved.array == array->whole.array)
            return entry_of(tg_columns(array->whole, op->heads, op->heads));
        if (a->mix.array != array->whole.array && a->query.array != array->whole.array) continue;
        entry.period /= op->heads;
        entry.used = 1;
        for (int p = 0; p < TG_PARTS; p++) entry.used += a->part[p].table.columns;
    }
    return entry;
}

static bool is_gradient(const tg_array *array)
{
    return !strncmp(array->name, "d ", 2);
}

static void add_result(tg_catalogue *c, const tg_net *net, const tg_array *array)
{
    const tg_listing *result = add(c, result_of(net, array), array->name, "");
    for (const tg_array *other = array; other < net->arrays + net->array_count; other++) {
        if (!is_gradient(other) || other->storage != TG_STORED_SCRATCH ||
            other->whole.dim != array->whole.dim || strcmp(other->name + 2, array->name) != 0)
            continue;
        tg_listing gradient = *result;
        gradient.view.array = other->whole.array;
        gradient.partial = other->layout == TG_PARTIAL_SUM;
        add(c, gradient, result->name, ".grad");
        return;
    }
}

void tg_catalogue_list(tg_catalogue *c, const tg_net *net)
{
    for (const tg_weight *weight = net->weights; weight < net->weights + net->weight_count; weight++) {
        tg_listing entry = entry_of(weight->view);
        add(c, entry, weight->name, "");
        entry.of_gradients = true;
        if (net->arrays[weight->view.array].learns) add(c, entry, weight->name, ".grad");
    }
    for (int i = 1; i < net->array_count; i++) {
        const tg_array *array = &net->arrays[i];
        if ((array->storage == TG_STORED_SCRATCH && !is_gradient(array)) || i == net->objective.logits.array)
            add_result(c, net, array);
    }
}
