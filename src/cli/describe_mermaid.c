/* The graph as a Mermaid flowchart. A node's id is a letter and a number: a for an array, o for an op, m for
 * a module and s for a store. */
#include "cli/describe.h"

#include <ctype.h>
#include <stdio.h>

#include "nn/layout.h"

typedef struct {
    char letter;
    int number;
} node;

static const node ranks_sum = {'r', 0};

typedef struct {
    const tg_description *d;
    int edges;
} chart;

/* Mermaid reads HTML, Markdown, formulas and even its own statements in a label, so all but the plainest
 * characters go as entities. `ours` says that blanks and underscores are harmless. */
static void print_text(const char *text, bool ours)
{
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (isalnum(*c) || *c > 0x7f || strchr(ours ? ".-_ " : "/-", *c))
            putchar(*c);
        else
            printf("#%d;", iscntrl(*c) ? '?' : *c);
    }
}

/* `name` may be NULL. */
static void print_edge(chart *c, node from, node to, const char *name, const char *shape, tg_layout layout)
{
    printf("  %c%d -->|\"", from.letter, from.number);
    if (name) print_text(name, true);
    printf("%s%s<br>%s\"| %c%d\n", name ? "<br>" : "", shape, tg_layout_name(layout), to.letter, to.number);
    c->edges++;
}

static void print_view(chart *c, node from, node to, tg_tensor view)
{
    const tg_label name = tg_describe_array(c->d, view.array);
    print_edge(c, from, to, c->d->view == TG_VIEW_ALL ? NULL : name.text, tg_describe_shape(view).text,
               c->d->net->arrays[view.array].layout);
}

static void print_node(node n, const char *open, const char *name, int64_t parameters, const char *close)
{
    printf("  %c%d%s\"", n.letter, n.number, open);
    print_text(name, true);
    if (parameters) printf("<br>%s parameters", tg_count_text(parameters).text);
    printf("\"%s\n", close);
}

static node node_of(const tg_description *d, int op)
{
    return d->view == TG_VIEW_MODULES ? (node){'m', d->ops[op].module} : (node){'o', op};
}

/* ---- Nodes ---- */

static void print_collapsed(const tg_description *d, int module)
{
    int64_t parameters = 0;
    for (int i = 0; i < d->op_count; i++)
        if (d->ops[i].module == module) parameters += d->ops[i].parameters;
    print_node((node){'m', module}, "[[", d->modules[module].text, parameters, "]]");
}

static void print_expanded(const tg_description *d, int module)
{
    printf("  subgraph m%d [\"", module);
    print_text(d->modules[module].text, true);
    printf("\"]\n");
    for (int i = 0; i < d->op_count; i++) {
        if (d->ops[i].module != module) continue;
        tg_label name;
        snprintf(name.text, sizeof name.text, "%d %s", i, tg_op_name(d->net->ops[i].kind));
        print_node(node_of(d, i), "[", name.text, d->view == TG_VIEW_OPS ? d->ops[i].parameters : 0, "]");
    }
    printf("  end\n");
}

static bool is_training(const tg_description *d)
{
    return d->op_count == d->net->op_count;
}

static void print_nodes(const tg_description *d)
{
    printf("  title>\"%s on ", tg_model_names[d->outline->model->settings.kind]);
    print_text(d->outline->data.settings.path, false);
    printf("\"]\n");
    for (int i = 0; i < TG_STORES; i++) {
        const tg_described_store store = tg_describe_store(d, i);
        if (store.columns) print_node((node){'s', i}, "[(", store.name, 0, ")]");
    }
    for (int module = 0; module < d->module_count; module++)
        (d->view == TG_VIEW_MODULES ? print_collapsed : print_expanded)(d, module);
    if (is_training(d)) print_node(ranks_sum, "{{", "sum over the ranks", 0, "}}");
    for (int array = 1; d->view == TG_VIEW_ALL && array < d->net->array_count; array++)
        if (d->used[array])
            print_node((node){'a', array}, "([", tg_describe_array(d, array).text,
                       tg_describe_parameters(d, d->net->arrays[array].whole), "])");
}

/* ---- Edges ---- */

static bool is_gradient_row(const tg_array *array)
{
    return array->storage == TG_STORED_PROGRAM && array->port == TG_ROW_GRADIENTS;
}

/* The exchange, between a store and the array that a step has of its rows. */
static void print_exchange(chart *c, int array, node near)
{
    const int number = tg_describe_store_of(c->d, array);
    if (number == TG_NO_STORE) return;
    const tg_described_store store = tg_describe_store(c->d, number);
    const node far = {'s', number};
    const bool out = c->d->written[array];
    tg_label shape;
    snprintf(shape.text, sizeof shape.text, "%s x %d", store.rows, store.columns);
    print_edge(c, out ? near : far, out ? far : near, out ? "write" : "fetch", shape.text, TG_SPLIT_BY_OWNER);
}

static void print_through_arrays(chart *c)
{
    const tg_description *d = c->d;
    for (int i = 0; i < d->op_count; i++)
        for (int k = 0; k < TG_OPERANDS; k++) {
            const tg_tensor view = d->net->ops[i].operand[k];
            const node op = {'o', i}, array = {'a', view.array};
            const bool result = k < tg_op_results(d->net->ops[i].kind);
            if (view.array) print_view(c, result ? op : array, result ? array : op, view);
        }
    for (int i = 1; i < d->net->array_count; i++) {
        const tg_array *array = &d->net->arrays[i];
        if (!d->used[i]) continue;
        print_exchange(c, i, (node){'a', i});
        if (array->storage == TG_STORED_GRADIENTS) print_view(c, (node){'a', i}, ranks_sum, array->whole);
        if (is_gradient_row(array)) print_view(c, ranks_sum, (node){'a', i}, array->whole);
    }
}

/* The first view of an array that the ops of a node read, or with `results` write; or NULL. An op that adds
 * to an array reads it too. */
static const tg_tensor *view_in(const tg_description *d, node n, int array, bool results)
{
    for (int i = 0; i < d->op_count; i++) {
        const tg_op *op = &d->net->ops[i];
        const int count = tg_op_results(op->kind), end = results ? count : TG_OPERANDS;
        for (int k = results || op->accumulate ? 0 : count; node_of(d, i).number == n.number && k < end; k++)
            if (op->operand[k].array == array) return &op->operand[k];
    }
    return NULL;
}

/* An edge from each other node that has written to `view` before the op `reader`. */
static void print_writers(chart *c, int reader, tg_tensor view, bool drawn[TG_MAX_OPS])
{
    const node to = node_of(c->d, reader);
    for (int i = 0; i < reader; i++) {
        const node from = node_of(c->d, i);
        if (from.number == to.number || drawn[from.number] || !tg_describe_feeds(c->d, i, view)) continue;
        drawn[from.number] = true;
        print_view(c, from, to, view);
    }
}

static void print_edges_of(chart *c, node n, int array)
{
    const tg_description *d = c->d;
    const tg_array *a = &d->net->arrays[array];
    const tg_tensor *read = view_in(d, n, array, false), *written = view_in(d, n, array, true);
    if (d->written[array] ? written : read) print_exchange(c, array, n);
    if (a->storage == TG_STORED_GRADIENTS) {
        if (written && d->view == TG_VIEW_OPS) print_view(c, n, ranks_sum, *written);
        return;
    }
    if (is_gradient_row(a)) {
        if (read) print_view(c, ranks_sum, n, *read);
        return;
    }
    bool drawn[TG_MAX_OPS] = {0};
    for (int i = 0; read && i < d->op_count; i++) {
        const tg_op *op = &d->net->ops[i];
        for (int k = op->accumulate ? 0 : tg_op_results(op->kind); k < TG_OPERANDS; k++)
            if (node_of(d, i).number == n.number && op->operand[k].array == array)
                print_writers(c, i, op->operand[k], drawn);
    }
}

/* One edge for all of a module's gradients. */
static void print_gradients_of(chart *c, node module)
{
    int64_t count = 0;
    for (int i = 1; i < c->d->net->array_count; i++) {
        const tg_array *array = &c->d->net->arrays[i];
        if (array->storage == TG_STORED_GRADIENTS && view_in(c->d, module, i, true))
            count += (int64_t)array->whole.rows * array->whole.columns;
    }
    const tg_label shape = tg_describe_shape(tg_tensor_of(NULL, 1, (int32_t)count));
    if (count) print_edge(c, module, ranks_sum, "gradients", shape.text, TG_PARTIAL_SUM);
}

static void print_between_nodes(chart *c)
{
    const bool modules = c->d->view == TG_VIEW_MODULES;
    const int count = modules ? c->d->module_count : c->d->op_count;
    for (node n = {modules ? 'm' : 'o', 0}; n.number < count; n.number++) {
        for (int array = 1; array < c->d->net->array_count; array++) print_edges_of(c, n, array);
        if (modules) print_gradients_of(c, n);
    }
}

int tg_describe_as_mermaid(const tg_description *d)
{
    chart c = {.d = d};
    printf("flowchart TD\n");
    print_nodes(d);
    (d->view == TG_VIEW_ALL ? print_through_arrays : print_between_nodes)(&c);
    return c.edges;
}
