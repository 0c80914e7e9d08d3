#include "plan/history_planner.h"

#include "graph/pair_features.h"

enum { ROWS_A_TURN = 64 };

typedef struct {
    int64_t row; /* of the node, or of the pair's source */
    tg_time time;
    tg_node candidate;
} history_query;

void tg_history_planner_create(tg_history_planner *planner, const tg_capacity *capacity, tg_channel *channel,
                               tg_workspace *workspace)
{
    const tg_row candidates = capacity->rows[TG_DIM_CANDIDATES];
    const tg_row roots = tg_has(capacity->model, TG_HAS_PAIR_HISTORY) ? capacity->rows[TG_DIM_ROOTS] : 0;
    *planner = (tg_history_planner){.threads = workspace->backend->host_threads};
    const tg_row sources = roots ? capacity->rows[TG_DIM_EVENTS] : 0;
    const tg_remote_query_shape pairs = {candidates, sizeof(history_query),
                                         .answer_size = sizeof(tg_pair_record)},
                                nodes = {roots, sizeof(history_query), .answer_size = sizeof(tg_node_record)},
                                relays = {TG_RELAYS * sources, sizeof(history_query),
                                          .answer_size = sizeof(tg_node_record)};
    tg_remote_query_create(&planner->pairs, channel, pairs, &workspace->host);
    tg_remote_query_create(&planner->nodes, channel, nodes, &workspace->host);
    tg_remote_query_create(&planner->relays, channel, relays, &workspace->host);
    planner->first_relay = tg_arena_take(&workspace->host, sources + 1, sizeof *planner->first_relay);
    planner->asked = tg_arena_take(&workspace->host, candidates, sizeof *planner->asked);
    tg_distinct_create(&planner->recalled, capacity->rows[TG_DIM_RECALLED], &workspace->host);
}

static void ask(const tg_history_planner *planner, tg_remote_query *remote, tg_row i, tg_key about,
                tg_node candidate)
{
    const tg_partition *partition = planner->builder->from.partition;
    remote->owners[i] = tg_partition_owner(partition, tg_node_in(about.id));
    ((history_query *)remote->queries)[i] =
        (history_query){tg_partition_row(partition, tg_node_in(about.id)), about.with, candidate};
}

void tg_history_planner_begin(tg_history_planner *planner, tg_plan_builder *builder)
{
    const tg_queries *queries = &builder->plan->queries;
    if (!queries->wants_marks && !tg_history_width(builder->from.model)) return;
    planner->builder = builder;
    tg_row count = 0;
    for (tg_row c = 0; c < queries->count * queries->width; c++) {
        const tg_query *query = &queries->items[c / queries->width];
        planner->asked[c] = queries->candidates[c] == TG_NO_NODE ? TG_NO_ROW : count;
        if (planner->asked[c] != TG_NO_ROW)
            ask(planner, &planner->pairs, count++, (tg_key){query->source, query->time},
                queries->candidates[c]);
    }
    tg_remote_query_begin(&planner->pairs, count);
    planner->state = TG_HISTORY_PLANNER_PAIRS;
}

static tg_history_context history_context_of(const tg_plan_builder *builder)
{
    return (tg_history_context){&tg_builder_graph(builder)->history, builder->plan->step->clock,
                                builder->from.pace};
}

static bool answer_pairs(void *context, const void *queries, void *answers, tg_row count)
{
    const tg_history_planner *planner = context;
    const tg_history_context history_context = history_context_of(planner->builder);
#pragma omp parallel for schedule(dynamic, ROWS_A_TURN) num_threads(planner->threads)
    for (tg_row i = 0; i < count; i++) {
        const history_query *q = (const history_query *)queries + i;
        tg_record_pair(&history_context, (tg_row)q->row, q->candidate, q->time,
                       planner->builder->plan->batch_first, (tg_pair_record *)answers + i);
    }
    return true;
}

static bool answer_nodes(void *context, const void *queries, void *answers, tg_row count)
{
    const tg_history_planner *planner = context;
    const tg_history_context history_context = history_context_of(planner->builder);
#pragma omp parallel for schedule(dynamic, ROWS_A_TURN) num_threads(planner->threads)
    for (tg_row i = 0; i < count; i++) {
        const history_query *q = (const history_query *)queries + i;
        tg_record_node(&history_context, (tg_row)q->row, q->time, (tg_node_record *)answers + i);
    }
    return true;
}

/* Where there is no candidate, these two are those of a node without a past. */
static const tg_pair_record *pair_record(const tg_history_planner *planner, tg_row candidate)
{
    static const tg_pair_record blank = {.latest.code = TG_NO_ENTRY};
    const tg_row query = planner->asked[candidate];
    return query == TG_NO_ROW ? &blank : tg_remote_query_answer(&planner->pairs, query);
}

static const tg_node_record *node_record(const tg_history_planner *planner, int map, tg_row row)
{
    static const tg_node_record blank = {.latest.code = TG_NO_ENTRY};
    const tg_row root = planner->builder->plan->maps[map].index[row];
    return root == TG_NO_ROW ? &blank : tg_remote_query_answer(&planner->nodes, root);
}

static void take_marks(const tg_history_planner *planner)
{
    tg_plan *plan = planner->builder->plan;
    float *known =
        tg_has(planner->builder->from.model, TG_LOOKS_UP_PAIRS) ? plan->ports[TG_PORT_HISTORY] : NULL;
    for (tg_row c = 0; c < plan->rows[TG_DIM_CANDIDATES]; c++) {
        plan->queries.marks[c] = (uint8_t)pair_record(planner, c)->marks;
        if (known) known[c] = plan->queries.marks[c] & TG_MET_IN_EARLIER_BATCH ? 1 : 0;
    }
}

static void ask_of_relays(tg_history_planner *planner)
{
    const tg_queries *queries = &planner->builder->plan->queries;
    tg_row count = 0;
    for (tg_row i = 0; i < queries->count; i++) {
        tg_node relays[TG_RELAYS];
        for (int r = 0, found = tg_relays_of(node_record(planner, TG_MAP_SOURCE, i), relays); r < found; r++)
            ask(planner, &planner->relays, count++, (tg_key){relays[r], queries->items[i].time}, TG_NO_NODE);
        planner->first_relay[i + 1] = count;
    }
    tg_remote_query_begin(&planner->relays, count);
}

static void take_features(const tg_history_planner *planner)
{
    const tg_queries *queries = &planner->builder->plan->queries;
    float *features = planner->builder->plan->ports[TG_PORT_HISTORY];
#pragma omp parallel for schedule(static) num_threads(planner->threads)
    for (tg_row i = 0; i < queries->count; i++) {
        const tg_node_record *relays[TG_RELAYS] = {0};
        for (tg_row r = planner->first_relay[i]; r < planner->first_relay[i + 1]; r++)
            relays[r - planner->first_relay[i]] = tg_remote_query_answer(&planner->relays, r);
        tg_source_walks source_walks;
        tg_source_walks_create(&source_walks, queries->items[i].source,
                               node_record(planner, TG_MAP_SOURCE, i), relays);
        for (tg_row c = i * queries->width; c < (i + 1) * queries->width; c++)
            tg_pair_features(&source_walks, queries->candidates[c], node_record(planner, TG_MAP_CANDIDATE, c),
                             pair_record(planner, c), features + (int64_t)c * TG_PAIR_FEATURES);
    }
}

/* The place among the recalled events of an entry, if it is one, of `node`'s list. */
static tg_row recall(tg_history_planner *planner, tg_entry entry, tg_node node)
{
    if (entry.code == TG_NO_ENTRY) return TG_NO_ROW;
    const tg_row row = tg_distinct_add(&planner->recalled, (tg_key){.id = tg_entry_event(entry)});
    planner->builder->plan->maps[TG_MAP_RECALLED].index[row] =
        tg_builder_feature_of(planner->builder, entry, node);
    return row;
}

static void take_events(tg_history_planner *planner)
{
    tg_plan *plan = planner->builder->plan;
    const tg_queries *queries = &plan->queries;
    tg_row *of_pair = plan->maps[TG_MAP_PAIR_EVENT].index, *of_source = plan->maps[TG_MAP_SOURCE_EVENT].index;
    tg_distinct_reset(&planner->recalled, plan->capacity->rows[TG_DIM_RECALLED]);
    for (tg_row i = 0; of_pair && i < queries->count; i++) {
        const tg_node source = queries->items[i].source;
        const tg_row latest = recall(planner, node_record(planner, TG_MAP_SOURCE, i)->latest, source);
        for (tg_row c = i * queries->width; c < (i + 1) * queries->width; c++) {
            of_pair[c] = recall(planner, pair_record(planner, c)->latest, source);
            of_source[c] = latest;
        }
    }
    plan->rows[TG_DIM_RECALLED] = planner->recalled.count;
}

bool tg_history_planner_poll(tg_history_planner *planner)
{
    if (planner->state == TG_HISTORY_PLANNER_PAIRS &&
        tg_remote_query_poll(&planner->pairs, answer_pairs, planner)) {
        const tg_distinct *roots = &planner->builder->timed_nodes;
        take_marks(planner);
        planner->state = TG_HISTORY_PLANNER_DONE;
        if (!tg_has(planner->builder->from.model, TG_HAS_PAIR_HISTORY)) return true;
        for (tg_row i = 0; i < roots->count; i++)
            ask(planner, &planner->nodes, i, roots->keys[i], TG_NO_NODE);
        tg_remote_query_begin(&planner->nodes, roots->count);
        planner->state = TG_HISTORY_PLANNER_NODES;
    }
    if (planner->state == TG_HISTORY_PLANNER_NODES &&
        tg_remote_query_poll(&planner->nodes, answer_nodes, planner)) {
        ask_of_relays(planner);
        planner->state = TG_HISTORY_PLANNER_RELAYS;
    }
    if (planner->state == TG_HISTORY_PLANNER_RELAYS &&
        tg_remote_query_poll(&planner->relays, answer_nodes, planner)) {
        take_features(planner);
        take_events(planner);
        planner->state = TG_HISTORY_PLANNER_DONE;
    }
    return planner->state == TG_HISTORY_PLANNER_DONE;
}
