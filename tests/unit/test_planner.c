/* The planner on any number of ranks, against a scan of the events. */
#include <math.h>

#include "base/system.h"
#include "data/distribution.h"
#include "events.h"
#include "models/model.h"
#include "plan/phases/writes.h"
#include "plan/planner.h"
#include "unit.h"

extern const tg_model_kind tg_tgn, tg_jodie, tg_apan, tg_tgat, tg_graphsage;

enum { EVENTS = 400, BLOCK = 7, CANDIDATES = 3, FANOUT = 4, PRECEDENCES = 4 };
static const double time_unit = 2;

typedef struct {
    const tg_comm *comm;
    tg_model_settings model;
    tg_capacity capacity;
    tg_store store;
    tg_workspace workspace;
    tg_channel channel, feature_channel;
    tg_plan_context context;
    tg_planner planner;
    tg_plan plan;
} fixture;

/* ---- Planning ---- */

/* The destination first. The last node has no events. */
static tg_node candidate_of(tg_event e, int k)
{
    return k ? unit_below(3, e * CANDIDATES + k, NODES) : destination_of(e);
}

static void plan_step(fixture *f, tg_event first, tg_event end, bool writes)
{
    const tg_distribution distribution = {BLOCK, f->comm->rank, .ranks = f->comm->size};
    tg_plan *plan = &f->plan;
    tg_queries *queries = &plan->queries;
    plan->first = plan->batch_first = first;
    plan->end = plan->batch_end = end;
    plan->step = (tg_step){.clock.integer = true, .time_unit = time_unit, .log_time = f->model.log_time};
    queries->count = 0;
    queries->width = CANDIDATES;
    queries->are_events = queries->writes = writes;
    plan->memory = tg_store_memory_for(&f->store, NULL);
    for (tg_event e = first; e < end; e++) {
        if (tg_rank_of_event(distribution, e) != f->comm->rank) continue;
        for (int k = 0; k < CANDIDATES; k++)
            queries->candidates[queries->count * CANDIDATES + k] = candidate_of(e, k);
        queries->items[queries->count++] = (tg_query){source_of(e), time_of(e), e, .truth = TG_NO_ROW};
    }
    const double since = tg_seconds();
    tg_planner_begin(&f->planner, plan, NULL);
    while (!tg_planner_poll(&f->planner)) tg_comm_idle(f->comm, since, "a plan");
}

/* ---- Reading a plan ---- */

static tg_row follow(const fixture *f, int map, int64_t row)
{
    const tg_map_dims dims = tg_map_dims_of(map, &f->model);
    assert_in_range(row, 0, f->capacity.rows[dims.from] - 1);
    return tg_plan_index(&f->plan.contents, map)[row];
}

static tg_key timed_node_at(const fixture *f, tg_row row)
{
    assert_in_range(row, 0, f->planner.builder.timed_nodes.count - 1);
    return f->planner.builder.timed_nodes.keys[row];
}

static tg_node node_at(const fixture *f, tg_row row)
{
    assert_in_range(row, 0, f->plan.contents.count.rows[TG_DIM_NODES] - 1);
    return f->plan.fetches[TG_NODE_FEATURES]
        .keys[tg_plan_index(&f->plan.contents, TG_MAP_NODE_FEATURES)[row]]
        .id;
}

static void assert_timed_node(const fixture *f, tg_row row, tg_node node, tg_time time)
{
    assert_int_equal(timed_node_at(f, row).id, node);
    assert_int_equal(timed_node_at(f, row).with, time);
}

static void assert_features_of(const fixture *f, int map, tg_row row, tg_event event)
{
    if (!tg_plan_index(&f->plan.contents, map)) return;
    const tg_row featured = follow(f, map, row);
    if (f->context.features_in_place) {
        assert_int_equal(featured, tg_store_event_row(&f->store, event));
        return;
    }
    const tg_key key = f->plan.fetches[TG_EDGE_FEATURES].keys[featured];
    assert_int_equal(key.id, event);
    assert_int_equal(key.with, source_of(event));
}

/* ---- The scan ---- */

static tg_node other_end(tg_event e, tg_node node)
{
    return source_of(e) + destination_of(e) - node;
}

/* The node's latest events in the window before `time`, oldest first. */
static int scan_neighbours(const fixture *f, tg_node node, tg_time time, tg_event found[FANOUT])
{
    int count = 0;
    for (tg_event e = 0; e < EVENTS && time_of(e) < time; e++) {
        if ((source_of(e) != node && destination_of(e) != node) ||
            (double)(time - time_of(e)) > f->model.window)
            continue;
        if (count == FANOUT) memmove(found, found + 1, (size_t)--count * sizeof *found);
        found[count++] = e;
    }
    return count;
}

/* The precedence of the write that each place of the memory should keep, or -1. */
static void scan_writes(const fixture *f, int64_t best[2 * NODES])
{
    const int places = tg_places_per_node(&f->model);
    for (int i = 0; i < 2 * NODES; i++) best[i] = -1;
    for (tg_event e = f->plan.first; f->plan.queries.writes && e < f->plan.end; e++) {
        const tg_node ends[] = {source_of(e), destination_of(e)};
        tg_event met[FANOUT];
        for (int end = 0; f->model.slots && end < 2; end++)
            for (int i = scan_neighbours(f, ends[end], time_of(e), met); i--;)
                best[2 * other_end(met[i], ends[end]) + 1] = PRECEDENCES * e + end;
        for (int end = 0; end < 2; end++)
            for (int mail = 0; mail < places; mail++)
                best[places * ends[end] + mail] = PRECEDENCES * e + 2 + end;
    }
}

/* ---- Checks ---- */

static void check_roots(const fixture *f)
{
    const tg_queries *queries = &f->plan.queries;
    for (tg_row i = 0; i < queries->count; i++) {
        const tg_event e = queries->items[i].event;
        assert_timed_node(f, follow(f, TG_MAP_SOURCE, i), source_of(e), time_of(e));
        for (int k = 0; k < CANDIDATES; k++)
            assert_timed_node(f, follow(f, TG_MAP_CANDIDATE, i * CANDIDATES + k), candidate_of(e, k),
                              time_of(e));
    }
}

static void check_nodes(const fixture *f)
{
    bool listed[NODES] = {false};
    for (tg_row row = 0; row < f->plan.contents.count.rows[TG_DIM_NODES]; row++) {
        assert_false(listed[node_at(f, row)]);
        listed[node_at(f, row)] = true;
    }
    for (tg_row row = 0; row < f->planner.builder.timed_nodes.count; row++)
        assert_int_equal(node_at(f, follow(f, TG_MAP_NODE, row)), timed_node_at(f, row).id);
}

static void check_edge(const fixture *f, int hop, tg_row edge, tg_key target, tg_event event)
{
    const tg_row other = follow(f, TG_MAP_NEIGHBOUR + hop, edge);
    const tg_node node = other_end(event, target.id);
    if (hop < tg_last_level(&f->model))
        assert_timed_node(f, other, node, tg_has(&f->model, TG_KEEPS_TIME) ? target.with : time_of(event));
    else
        assert_int_equal(node_at(f, other), node);
    assert_features_of(f, TG_MAP_EDGE_EVENT + hop, edge, event);
    const double *ages = tg_plan_port(&f->plan.contents, TG_PORT_AGE + hop),
                 age = (double)(target.with - time_of(event)) / time_unit;
    if (tg_has(&f->model, TG_ENCODES_TIME))
        assert_near(ages[edge], f->model.log_time ? asinh(age) : age, 2e-6, "an age");
}

static void check_block(const fixture *f, int hop)
{
    tg_row edge = 0;
    for (tg_row row = 0; row < f->plan.contents.count.rows[tg_level_dim(&f->model, 0, hop)]; row++) {
        const tg_key target = timed_node_at(f, row);
        tg_event met[FANOUT];
        const int count = scan_neighbours(f, target.id, target.with, met);
        for (int i = 0; i < count; i++, edge++) {
            assert_int_equal(follow(f, TG_MAP_TARGET + hop, edge), row);
            check_edge(f, hop, edge, target, met[i]);
        }
    }
    assert_int_equal(f->plan.contents.count.rows[TG_DIM_EDGES + hop], edge);
}

/* Each write that leaves this rank carries the states of its event's two ends, and that event's features. */
static void check_sent_writes(const fixture *f)
{
    for (tg_row i = 0; i < f->plan.contents.count.rows[TG_DIM_WRITES]; i++) {
        const tg_row row = f->plan.writes.route.position[i];
        const uint64_t precedence = f->planner.builder.writes[i].with;
        const tg_event e = (tg_event)(precedence / PRECEDENCES);
        const tg_node writer = precedence % 2 ? destination_of(e) : source_of(e);
        assert_timed_node(f, follow(f, TG_MAP_WRITER, row), writer, time_of(e));
        assert_timed_node(f, follow(f, TG_MAP_PARTNER, row), other_end(e, writer), time_of(e));
        assert_features_of(f, TG_MAP_WRITE_EVENT, row, e);
    }
}

/* The owner of a place keeps one write of all ranks': the last. */
static void check_kept_writes(const fixture *f)
{
    const tg_partition *partition = &f->store.partition;
    const tg_lookup *writes = &f->plan.writes;
    const int places = tg_places_per_node(&f->model);
    int64_t best[2 * NODES];
    scan_writes(f, best);
    for (tg_row i = 0; i < writes->route.theirs.total; i++) {
        const tg_key key = ((const tg_key *)writes->route.asked)[i];
        const tg_row row = ((const tg_row *)writes->rows.host)[i];
        if (row == TG_NO_ROW) continue;
        assert_int_equal(key.with, best[key.id]);
        assert_int_equal(row,
                         (int64_t)places * tg_partition_row(partition, key.id / places) + key.id % places);
        best[key.id] = -1;
    }
    for (int place = 0; place < places * NODES; place++)
        if (tg_partition_owner(partition, place / places) == f->comm->rank) assert_int_equal(best[place], -1);
}

static void check_plan(const fixture *f)
{
    for (int dim = TG_DIM_EVENTS; dim < TG_DIMS; dim++)
        assert_true(f->plan.contents.count.rows[dim] <= f->capacity.rows[dim]);
    check_roots(f);
    if (f->model.node_dim) check_nodes(f);
    for (int hop = 0; hop < f->model.hops; hop++) check_block(f, hop);
    if (!tg_has(&f->model, TG_HAS_MEMORY)) return;
    check_sent_writes(f);
    check_kept_writes(f);
}

/* Plans full steps, steps in which some ranks have no event, and steps that write nothing. */
static void check_model(const unit_job *job, const tg_model_kind *kind, tg_model_settings model)
{
    const tg_comm *comm = &job->comm;
    fixture f = {comm, model, .workspace = tg_workspace_for(job->backend)};
    f.model.traits = kind->traits | TG_HAS_EMBEDDINGS;
    f.model.snapshots = 1;
    f.model.fanout[0] = f.model.fanout[1] = FANOUT;
    tg_dataset *dataset = open_events(EVENTS, comm);
    const tg_store_settings settings = {"hash", .placement = TG_PLACE_AUTO};
    assert_ok(tg_store_create(&f.store, dataset, &settings, (tg_store_contents){.memory.width = WIDTH},
                              job->backend, comm));
    assert_ok(tg_store_load(&f.store, 0, EVENTS, 0));
    assert_ok(
        tg_capacity_find(&f.capacity, &f.model, tg_dataset_shape_of(dataset), BLOCK, CANDIDATES, comm->size));
    tg_channel_create(&f.channel, comm, "plans");
    tg_channel_create(&f.feature_channel, comm, "features");
    const tg_plan_sources from = {&f.capacity, &f.store, NULL, 1, time_unit};
    tg_plan_context_fill(&f.context, &from, &(tg_plan_series){0}, false);
    tg_planner_create(&f.planner, &from, &f.context, NULL, &f.channel, &f.workspace);
    tg_plan_create(&f.plan, &f.capacity, &f.channel, &f.feature_channel, &f.workspace);
    assert_ok(tg_workspace_status(&f.workspace, "the test"));

    for (tg_event first = 0, step = 0, end = 0; first < EVENTS; first = end, step++) {
        end = tg_min(EVENTS, first + (step % 3 == 2 ? 2 : BLOCK * comm->size));
        plan_step(&f, first, end, step % 5 != 4);
        check_plan(&f);
    }
    tg_channel_destroy(&f.channel);
    tg_channel_destroy(&f.feature_channel);
    tg_workspace_release(&f.workspace);
    tg_store_destroy(&f.store);
    tg_dataset_close(dataset);
}

static void memory_and_two_hops(void **state)
{
    check_model(*state, &tg_tgn,
                (tg_model_settings){
                    .hops = 2, .window = INFINITY, .log_time = true, .edge_dim = WIDTH, .node_dim = WIDTH});
}

static void memory_alone(void **state)
{
    check_model(*state, &tg_jodie, (tg_model_settings){.window = INFINITY, .node_dim = WIDTH});
}

static void forwarded_mail(void **state)
{
    check_model(*state, &tg_apan,
                (tg_model_settings){.slots = 2, .mail_fanout = FANOUT, .window = 30, .edge_dim = WIDTH});
}

static void a_last_hop_that_ends_at_nodes(void **state)
{
    check_model(*state, &tg_tgat,
                (tg_model_settings){.hops = 2, .window = 20, .edge_dim = WIDTH, .node_dim = WIDTH});
}

static void neighbours_at_their_target_s_time(void **state)
{
    check_model(*state, &tg_graphsage, (tg_model_settings){.hops = 2, .window = INFINITY, .node_dim = WIDTH});
}

int main(int argc, char **argv)
{
    unit_job job;
    unit_begin(&job, argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(memory_and_two_hops, &job),
                                       cmocka_unit_test_prestate(memory_alone, &job),
                                       cmocka_unit_test_prestate(forwarded_mail, &job),
                                       cmocka_unit_test_prestate(a_last_hop_that_ends_at_nodes, &job),
                                       cmocka_unit_test_prestate(neighbours_at_their_target_s_time, &job)};
    return unit_end(&job, cmocka_run_group_tests(tests, NULL, NULL));
}
