/* Plans that a rank builds alone, on the host or on a GPU, have the bits of those that it builds by exchange.
 */
#include <math.h>

#include "base/system.h"
#include "events.h"
#include "plan/window.h"
#include "unit.h"

extern const tg_model_kind tg_tgn, tg_jodie, tg_apan, tg_tgat, tg_dysat, tg_graphsage, tg_pair, tg_edgebank;

enum { EVENTS = 900, MOST_QUERIES = 300, CANDIDATES = 3, FANOUT = 4, STEPS = 6 };

typedef struct {
    const unit_job *job;
    tg_model_settings model;
    tg_capacity capacity;
    tg_store store;
    tg_workspace workspace;
    tg_channel channel;
    tg_plan_series series;

    tg_plan_context context; /* by exchange */
    tg_planner planner;
    tg_plan expected;

    tg_window_planner window; /* alone */
    tg_plan found[STEPS];
} fixture;

/* Full steps, a short one and an empty one; one that only writes, and one that doesn't. Some candidates are
 * missing. */
static void describe_step(const fixture *f, int step, tg_plan *plan)
{
    static const tg_event firsts[STEPS] = {0, 290, 600, 5, 400, 550},
                          counts[STEPS] = {MOST_QUERIES, MOST_QUERIES, 3, 0, 90, MOST_QUERIES};
    static const float stretches[] = {0.25F};
    tg_queries *queries = &plan->queries;
    plan->first = plan->batch_first = firsts[step];
    plan->step =
        (tg_step){.clock.integer = true, .time_unit = 1.7, .log_time = step % 2, .key = (uint64_t)step};
    plan->memory = f->series.memory;
    plan->stretches = f->model.stretches_slices ? stretches : NULL;
    plan->downloads_nodes = plan->downloads_writes = true;
    queries->count = (tg_row)counts[step];
    queries->width = CANDIDATES;
    queries->wants_marks = queries->wants_baseline = queries->are_events = true;
    queries->writes = step != 1;
    queries->only_write = step == 4 && tg_has(&f->model, TG_HAS_MEMORY);
    queries->kept_version = -1;
    for (int64_t i = 0, e = firsts[step]; i < queries->count; i++, e++) {
        queries->items[i] =
            (tg_query){source_of(e), time_of(e), e, (tg_row)(e % 3) - 1, .weight = 0.5F * (float)(e % 3)};
        for (int k = 0; k < CANDIDATES; k++)
            queries->candidates[i * CANDIDATES + k] =
                k ? unit_below(3, e * CANDIDATES + k, NODES + 1) - 1 : destination_of(e);
    }
}

static void build_alone(fixture *f)
{
    const double since = tg_seconds();
    assert_ok(tg_window_planner_begin_pass(&f->window, &f->series, f->job->backend->separate));
    assert_int_not_equal(f->window.way, TG_PLANS_BY_EXCHANGE);
    tg_window_planner_begin(&f->window, STEPS);
    for (int step = 0; step < STEPS; step++) {
        describe_step(f, step, &f->found[step]);
        tg_window_planner_add(&f->window, &f->found[step]);
    }
    while (!tg_window_planner_poll(&f->window)) tg_comm_idle(&f->job->comm, since, "the plans");
    assert_ok(f->job->backend->status(f->job->backend));
}

static void build_by_exchange(fixture *f, int step)
{
    const double since = tg_seconds();
    describe_step(f, step, &f->expected);
    tg_planner_begin(&f->planner, &f->expected, NULL);
    while (!tg_planner_poll(&f->planner)) tg_comm_idle(&f->job->comm, since, "a plan");
    tg_finish_plan(&f->context, &f->expected.contents, CANDIDATES);
}

/* ---- Comparing ---- */

static void compare_port(const fixture *f, const tg_plan_contents *found, int port, size_t bytes)
{
    if (bytes && memcmp(tg_plan_port(found, port), tg_plan_port(&f->expected.contents, port), bytes) != 0)
        fail_msg("port %d differs", port);
}

static void compare_map(const fixture *f, const tg_plan_contents *found, int map, bool is_inverted)
{
    const tg_map_dims dims = f->capacity.layout.maps[map];
    const size_t from = (size_t)found->count.padded[dims.from], to = (size_t)found->count.padded[dims.to];
    compare_port(f, found, tg_map_port(map) + TG_MAP_INDEX, from * sizeof(tg_row));
    const tg_row *starts = tg_plan_map(found, map).starts;
    assert_true(starts || !is_inverted);
    if (!is_inverted || !starts) return;
    compare_port(f, found, tg_map_port(map) + TG_MAP_STARTS, (to + 1) * sizeof(tg_row));
    compare_port(f, found, tg_map_port(map) + TG_MAP_MEMBERS, (size_t)starts[to] * sizeof(tg_row));
}

static void compare_lookup(const tg_lookup *found, const tg_lookup *expected)
{
    const size_t count = (size_t)expected->route.theirs.total;
    assert_int_equal(found->route.theirs.total, count);
    assert_memory_equal(found->route.asked, expected->route.asked, count * sizeof(tg_key));
    assert_memory_equal(found->rows.host, expected->rows.host, count * sizeof(tg_row));
}

static void compare_feature_rows(const fixture *f, const tg_plan_contents *found)
{
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++)
        for (tg_row i = 0; i < f->expected.fetches[kind].count; i++)
            assert_int_equal(tg_plan_list(found, TG_LIST_FEATURES + kind)[i],
                             f->expected.fetches[kind].keys[i].id);
}

/* The rows that pad a port keep what they had. */
static void compare(fixture *f, tg_plan *plan)
{
    tg_plan_contents found = plan->contents;
    if (plan->is_on_device) {
        found.block = unit_take(&f->workspace.pinned, 1, f->capacity.layout.bytes);
        tg_backend_copy_now(f->job->backend, &f->job->comm, found.block, plan->contents.block,
                            f->capacity.layout.bytes);
        compare_feature_rows(f, &found);
    } else {
        tg_finish_plan(f->window.context, &found, CANDIDATES);
    }
    assert_memory_equal(&found.count, &f->expected.contents.count, sizeof found.count);
    assert_int_equal(((const tg_step *)tg_plan_port(&found, TG_PORT_STEP))->events, plan->queries.count);
    for (int port = TG_PORT_STEP + 1; port < TG_PORT_MAPS; port++)
        if (port < TG_PORT_SUBJECT || port >= TG_PORT_AGE || tg_has(&f->model, TG_HAS_EMBEDDINGS))
            compare_port(f, &found, port, tg_port_bytes(&f->model, port, found.count.rows));
    for (int i = 0; i < f->context.map_count; i++)
        compare_map(f, &found, f->context.maps[i].map, f->context.maps[i].is_inverted);
    compare_lookup(&plan->nodes, &f->expected.nodes);
    compare_lookup(&plan->writes, &f->expected.writes);
    const size_t candidates = (size_t)found.count.rows[TG_DIM_CANDIDATES];
    assert_memory_equal(plan->queries.marks, f->expected.queries.marks, candidates);
    assert_memory_equal(plan->queries.baseline, f->expected.queries.baseline, candidates * sizeof(float));
}

/* ---- The models ---- */

static void create_planners(fixture *f)
{
    const tg_plan_sources from = {&f->capacity, &f->store, .pace = 0.3};
    f->series = (tg_plan_series){
        .wants_history = true, .takes_marks = true, .memory = tg_store_memory_for(&f->store, NULL)};
    tg_plan_context_fill(&f->context, &from, &f->series, false);
    tg_planner_create(&f->planner, &from, &f->context, NULL, &f->channel, &f->workspace);
    tg_plan_create(&f->expected, &f->capacity, &f->channel, &f->channel, &f->workspace);
    tg_window_planner_create(&f->window, &from, &f->channel, &f->workspace);
    if (f->job->backend->separate)
        assert_true(tg_adjacency_copy_index(&f->store.all, f->job->backend, &f->job->comm) &&
                    tg_device_planner_create(&f->window.device, &from, 1, f->found, STEPS, sizeof *f->found));
    for (int i = 0; !f->job->backend->separate && i < STEPS; i++)
        tg_plan_create(&f->found[i], &f->capacity, &f->channel, &f->channel, &f->workspace);
    assert_ok(tg_workspace_status(&f->workspace, "the test"));
}

/* On a GPU, features that are placed on the host aren't read in place. */
static void check_placed(const unit_job *job, tg_model_settings model, tg_placement_choice placement)
{
    const tg_comm *comm = &job->comm;
    fixture f = {job, model, .workspace = tg_workspace_for(job->backend)};
    tg_dataset *dataset = open_events(EVENTS, comm);
    const tg_store_contents contents = {.memory.width = tg_has(&model, TG_HAS_MEMORY) ? WIDTH : 0,
                                        .history = true};
    assert_ok(tg_store_create(&f.store, dataset, &(tg_store_settings){"hash", .placement = placement},
                              contents, job->backend, comm));
    assert_ok(tg_store_load(&f.store, 0, EVENTS, 0));
    assert_ok(
        tg_capacity_find(&f.capacity, &f.model, tg_dataset_shape_of(dataset), MOST_QUERIES, CANDIDATES, 1));
    tg_channel_create(&f.channel, comm, "plans");
    create_planners(&f);
    build_alone(&f);
    for (int step = 0; step < STEPS; step++) {
        build_by_exchange(&f, step);
        compare(&f, &f.found[step]);
    }
    tg_window_planner_destroy(&f.window);
    tg_channel_destroy(&f.channel);
    tg_workspace_release(&f.workspace);
    tg_store_destroy(&f.store);
    tg_dataset_close(dataset);
}

static void check(const unit_job *job, const tg_model_kind *kind, tg_model_settings model)
{
    model.traits |= kind->traits | (kind->embed ? TG_HAS_EMBEDDINGS : 0);
    model.snapshots = (int)tg_max(1, model.snapshots);
    model.fanout[0] = model.fanout[1] = FANOUT;
    if (model.window == 0) model.window = INFINITY;
    check_placed(job, model, TG_PLACE_AUTO);
    if (job->backend->separate && model.edge_dim) check_placed(job, model, TG_PLACE_MANAGED);
}

static void models_with_a_memory(void **state)
{
    check(*state, &tg_tgn, (tg_model_settings){.hops = 2, .edge_dim = WIDTH, .node_dim = WIDTH});
    check(*state, &tg_jodie, (tg_model_settings){.stretches_slices = true});
    check(*state, &tg_apan,
          (tg_model_settings){.slots = 2, .mail_fanout = FANOUT, .window = 30, .edge_dim = WIDTH});
}

static void models_without_one(void **state)
{
    check(*state, &tg_tgat,
          (tg_model_settings){.hops = 2, .sampling = TG_UNIFORM, .edge_dim = WIDTH, .node_dim = WIDTH});
    check(*state, &tg_dysat,
          (tg_model_settings){.hops = 2, .snapshots = 3, .window = 20, .sampling = TG_UNIFORM});
    check(*state, &tg_graphsage, (tg_model_settings){.hops = 2});
}

static void pair_history(void **state)
{
    check(*state, &tg_pair, (tg_model_settings){.edge_dim = WIDTH});
    check(*state, &tg_edgebank, (tg_model_settings){0});
    check(*state, &tg_tgn,
          (tg_model_settings){
              .traits = TG_HAS_PAIR_HISTORY, .task = TG_TASK_EVENT, .hops = 1, .edge_dim = WIDTH});
}

static void packed_words_come_back(void **state)
{
    (void)state;
    enum { ROWS = 5, COLUMNS = 5 };
    int32_t table[ROWS][COLUMNS], found[ROWS][COLUMNS];
    uint64_t packed[2 * ROWS * COLUMNS];
    for (int row = 0; row < ROWS; row++) {
        const int32_t words[] = {-7, row - 2, 300 * row, (1 << 22) - 99999 * row,
                                 row % 2 ? INT32_MIN : INT32_MAX};
        memcpy(table[row], words, sizeof words);
    }
    assert_int_equal(tg_pack_words(packed, table, ROWS, COLUMNS),
                     tg_round_up(COLUMNS * sizeof(tg_packed_column) + (size_t)ROWS * (0 + 1 + 2 + 3 + 4), 8));
    for (int i = 0; i < ROWS * COLUMNS; i++)
        tg_unpack_word(found, packed, ROWS, COLUMNS, i / COLUMNS, i % COLUMNS);
    assert_memory_equal(found, table, sizeof table);
}

int main(int argc, char **argv)
{
    unit_job job;
    unit_begin(&job, argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(models_with_a_memory, &job),
                                       cmocka_unit_test_prestate(models_without_one, &job),
                                       cmocka_unit_test_prestate(pair_history, &job),
                                       cmocka_unit_test(packed_words_come_back)};
    return unit_end(&job, cmocka_run_group_tests(tests, NULL, NULL));
}
