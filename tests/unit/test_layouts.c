/* How results get their layouts, and the graphs that are refused. */
#include "nn/layout.h"
#include "nn/program.h"
#include "unit.h"

enum { ROWS = TG_DIM_FIXED + 1, OTHER_ROWS, WIDTH = 4 };

typedef struct {
    tg_net net;
    tg_tensor x, weight, bias;
} graph;

static int begin(void **state)
{
    graph *g = *state = test_calloc(1, sizeof *g);
    tg_net_begin(&g->net, 0);
    g->x = tg_net_port(&g->net, "x", 1, ROWS, WIDTH, sizeof(float));
    g->weight = tg_net_parameters(&g->net, "weight", WIDTH, WIDTH, true);
    g->bias = tg_net_parameters(&g->net, "bias", 1, WIDTH, true);
    return 0;
}

static int end(void **state)
{
    test_free(*state);
    return 0;
}

static tg_layout *layout_of(graph *g, tg_tensor tensor)
{
    return &g->net.arrays[tensor.array].layout;
}

static tg_tensor linear(graph *g, const char *name, tg_tensor x)
{
    return tg_net_linear(&g->net, name, x, g->weight, g->bias);
}

static void assert_refused(graph *g, const char *message)
{
    const tg_row capacity[] = {1, 1, 1};
    tg_program program;
    tg_workspace untouched = {0};
    assert_int_equal(tg_program_create(&program, &g->net, (tg_optimizer){0}, capacity, &untouched),
                     TG_FAILED);
    assert_string_equal(tg_message(), message);
}

static void an_array_passed_through_keeps_its_layout(void **state)
{
    graph *g = *state;
    const tg_tensor owned = tg_net_port(&g->net, "owned", 2, OTHER_ROWS, WIDTH, sizeof(float));
    *layout_of(g, owned) = TG_SPLIT_BY_OWNER;
    const tg_tensor by_owner = linear(g, "b", linear(g, "a", owned)), by_event = linear(g, "c", g->x);
    const tg_tensor everywhere = linear(g, "d", g->bias), cleared = tg_net_scratch(&g->net, "e", owned, 1);
    tg_net_add_op(&g->net, TG_OP_ZERO)->rows.y = cleared;
    assert_ok(tg_layouts_settle(&g->net, 0, false));
    assert_int_equal(*layout_of(g, by_owner), TG_SPLIT_BY_OWNER);
    assert_int_equal(*layout_of(g, by_event), TG_SPLIT_BY_EVENT);
    assert_int_equal(*layout_of(g, everywhere), TG_REPLICATED);
    assert_int_equal(*layout_of(g, cleared), TG_SPLIT_BY_OWNER);
}

static void inputs_may_not_be_split_in_two_ways(void **state)
{
    graph *g = *state;
    *layout_of(g, g->x) = TG_SPLIT_BY_OWNER;
    tg_net_gather(&g->net, "z", linear(g, "y", g->x), tg_net_map(&g->net, "map", 2, OTHER_ROWS, ROWS));
    assert_refused(
        g, "the model's op 1 (gather): the layouts of y (split by owner) and map (split by event) clash");
}

static void a_result_may_not_change_its_layout(void **state)
{
    graph *g = *state;
    const tg_tensor store = tg_net_port(&g->net, "store", 2, ROWS, WIDTH, sizeof(float));
    *layout_of(g, store) = TG_SPLIT_BY_OWNER;
    tg_net_linear_add(&g->net, store, g->x, g->weight);
    assert_refused(
        g, "the model's op 0 (product): the layouts of x (split by event) and store (split by owner) clash");
}

static void only_a_gradient_may_sum_a_ranks_rows(void **state)
{
    graph *g = *state;
    const tg_tensor sum = tg_net_scratch(&g->net, "sum", g->bias, WIDTH);
    tg_net_add_op(&g->net, TG_OP_COLUMN_SUM)->rows = (tg_rows_args){.y = sum, .x = g->x};
    assert_refused(
        g, "the model's op 0 (column_sum): the layouts of x (split by event) and sum (replicated) clash");
    assert_ok(tg_layouts_settle(&g->net, 0, true));
    assert_int_equal(*layout_of(g, sum), TG_PARTIAL_SUM);

    tg_net_linear(&g->net, "y", g->x, g->weight, sum);
    assert_int_equal(tg_layouts_settle(&g->net, 1, true), TG_FAILED);
    assert_non_null(strstr(tg_message(), "x (split by event) and sum (partial sum) clash"));
}

static void an_input_needs_a_layout(void **state)
{
    graph *g = *state;
    linear(g, "y", tg_net_scratch(&g->net, "unwritten", g->x, WIDTH));
    assert_refused(
        g, "the model's op 0 (product): its result has no layout, since nothing has given unwritten one");
}

static void a_result_needs_a_layout(void **state)
{
    graph *g = *state;
    const tg_tensor y = tg_net_scratch(&g->net, "y", tg_leading(g->x, OTHER_ROWS), WIDTH);
    tg_net_add_op(&g->net, TG_OP_ZERO)->rows.y = y;
    assert_refused(g, "the model's op 0 (zero): its result y has no layout");
}

static void gradients_are_partial_until_the_optimizer(void **state)
{
    graph *g = *state;
    const tg_tensor logits = tg_net_port(&g->net, "logits", 2, ROWS, 1, sizeof(float));
    tg_net_score(&g->net, logits, linear(g, "a", g->x), linear(g, "b", g->x), g->bias,
                 tg_net_parameters(&g->net, "offset", 1, 1, true));
    g->net.objective.logits = logits;
    tg_program program;
    assert_ok(tg_program_complete(&program, &g->net, (tg_optimizer){.descent.clip_norm = 1}));
    int partial = 0;
    for (const tg_array *array = g->net.arrays + 1; array < g->net.arrays + g->net.array_count; array++) {
        const bool summed = array->storage == TG_STORED_GRADIENTS || !strcmp(array->name, "loss");
        const tg_layout other = array->whole.dim == ROWS ? TG_SPLIT_BY_EVENT : TG_REPLICATED;
        assert_int_equal(array->layout, summed ? TG_PARTIAL_SUM : other);
        partial += summed;
    }
    assert_int_equal(partial, 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(an_array_passed_through_keeps_its_layout, begin, end),
        cmocka_unit_test_setup_teardown(inputs_may_not_be_split_in_two_ways, begin, end),
        cmocka_unit_test_setup_teardown(a_result_may_not_change_its_layout, begin, end),
        cmocka_unit_test_setup_teardown(only_a_gradient_may_sum_a_ranks_rows, begin, end),
        cmocka_unit_test_setup_teardown(an_input_needs_a_layout, begin, end),
        cmocka_unit_test_setup_teardown(a_result_needs_a_layout, begin, end),
        cmocka_unit_test_setup_teardown(gradients_are_partial_until_the_optimizer, begin, end)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
