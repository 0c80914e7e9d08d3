/* A plan is drafted in this order, each part but the first an exchange:
 *     roots, each hop's neighbours, writes, nodes, peers. */
#include "train/planner.h"

void tg_planner_create(tg_planner *planner, const tg_plan_sources *from, tg_channel *channel,
                       tg_workspace *workspace)
{
    *planner = (tg_planner){.from = *from};
    const tg_comm *comm = channel->comm;
    const tg_row *rows = from->capacity->rows;
    const int hops = from->model->hops;
    tg_row edges = 0;
    for (int hop = 0; hop < hops; hop++) edges = (tg_row)tg_max(edges, rows[TG_DIM_EDGES + hop]);
    tg_survey_create(&planner->survey, rows[TG_DIM_PAIRS + hops - 1], edges, from->partition, channel,
                     workspace);

    tg_arena *arena = &workspace->host;
    const int64_t own_nodes = tg_partition_rows(from->partition, comm->rank);
    tg_recency_create(&planner->recency, own_nodes, arena);
    if (from->model->mitigate)
        tg_peers_create(&planner->peers, from->shard, own_nodes, from->capacity, comm->size, arena);

    const tg_row writes = rows[TG_DIM_WRITES] * comm->size;
    tg_distinct_create(&planner->pairs, rows[TG_DIM_PAIRS + hops], arena);
    tg_distinct_create(&planner->featured, rows[TG_DIM_FEATURED], arena);
    tg_distinct_create(&planner->nodes, (tg_row)tg_max(rows[TG_DIM_NODES], writes), arena);
    planner->keys = tg_arena_take(arena, rows[TG_DIM_WRITES], sizeof(tg_key));
    planner->owners = tg_arena_take(arena, rows[TG_DIM_NODES], sizeof(int));
    planner->ends = tg_arena_take(arena, writes, sizeof(tg_row));
}

static int64_t first_place(const tg_planner *planner)
{
    return tg_dealt_before(planner->from.stream->dealing, planner->plan->first);
}

static tg_row add_pair(tg_planner *planner, tg_node node, tg_time time)
{
    return tg_distinct_add(&planner->pairs, (tg_key){node, time});
}

static tg_row add_featured(tg_planner *planner, tg_event event, tg_node source)
{
    if (!planner->from.model->edge_dim) return TG_NO_ROW;
    return tg_distinct_add(&planner->featured, (tg_key){event, (uint64_t)source});
}

static void find_roots(tg_planner *planner)
{
    tg_plan *plan = planner->plan;
    const tg_stream *stream = planner->from.stream;
    const int64_t first = first_place(planner);
    const tg_row events = plan->step->events = (tg_row)(tg_dealt_before(stream->dealing, plan->end) - first);
    tg_row *candidate = plan->maps[TG_MAP_CANDIDATE].index;
    for (tg_row i = 0; i < events; i++) {
        const tg_interaction *e = &stream->events[first + i];
        const tg_node negative = tg_stream_negative(stream, first + i, plan->step->key, plan->step->training);
        plan->maps[TG_MAP_SOURCE].index[i] = add_pair(planner, e->source, e->time);
        *candidate++ = add_pair(planner, e->destination, e->time);
        *candidate++ = add_pair(planner, negative, e->time);
    }
    plan->rows[TG_DIM_EVENTS] = events;
    plan->rows[TG_DIM_CANDIDATES] = TG_CANDIDATES * events;
    plan->rows[TG_DIM_PAIRS] = planner->pairs.count;
}

/* Time counts from the first event, and as a real, so that neither a shift nor the stored type changes a
 * draw. */
static uint64_t subject_of(tg_key pair, tg_clock clock)
{
    const tg_stamp elapsed = {.real = tg_clock_gap(clock, pair.with, 0)};
    return tg_mix_pair((uint64_t)pair.id, tg_stamp_ordinal(elapsed, false));
}

static void begin_hop(tg_planner *planner, int hop)
{
    tg_plan *plan = planner->plan;
    const tg_plan_sources *from = &planner->from;
    const tg_row targets = plan->rows[TG_DIM_PAIRS + hop];
    for (tg_row i = hop ? plan->rows[TG_DIM_PAIRS + hop - 1] : 0; i < targets; i++)
        plan->subject[i] = subject_of(planner->pairs.keys[i], plan->step->clock);
    const tg_sample_job how = {.graph = from->shard->graph,
                               .clock = plan->step->clock,
                               .fanout = from->model->fanout[hop],
                               .sampling = from->sampling,
                               .window = from->window,
                               .key = plan->step->key,
                               .purpose = TG_DRAW_NEIGHBOURS + (uint32_t)hop};
    tg_survey_begin(&planner->survey, &how, planner->pairs.keys, plan->subject, targets);
    planner->hop = hop;
}

static void end_hop(tg_planner *planner)
{
    tg_plan *plan = planner->plan;
    const int hop = planner->hop, fanout = planner->from.model->fanout[hop];
    const tg_clock clock = plan->step->clock;
    tg_row edge = 0;
    for (tg_row target = 0; target < plan->rows[TG_DIM_PAIRS + hop]; target++) {
        const tg_key pair = planner->pairs.keys[target];
        const tg_entry *entries = tg_survey_neighbours(&planner->survey, target);
        for (const tg_entry *e = entries; e < entries + fanout && e->code != TG_NO_ENTRY; e++, edge++) {
            plan->maps[TG_MAP_TARGET + hop].index[edge] = target;
            plan->maps[TG_MAP_NEIGHBOUR + hop].index[edge] = add_pair(planner, e->other, e->time);
            plan->maps[TG_MAP_EDGE_EVENT + hop].index[edge] =
                add_featured(planner, tg_entry_event(*e), tg_entry_source(*e, pair.id));
            plan->age[hop][edge] = tg_clock_gap(clock, pair.with, e->time);
        }
    }
    plan->rows[TG_DIM_EDGES + hop] = edge;
    plan->rows[TG_DIM_PAIRS + hop + 1] = planner->pairs.count;
}

/* The pair of an end of this rank's events, which are numbered source, destination, source, and so on. */
static tg_row pair_of_end(const tg_plan *plan, tg_row end)
{
    const int64_t event = end / 2;
    return end % 2 ? plan->maps[TG_MAP_CANDIDATE].index[TG_CANDIDATES * event]
                   : plan->maps[TG_MAP_SOURCE].index[event];
}

/* Each endpoint is written from its last event on this rank. Its owner then picks among the ranks. */
static void begin_writes(tg_planner *planner)
{
    tg_plan *plan = planner->plan;
    const tg_stream *stream = planner->from.stream;
    const int64_t first = first_place(planner);
    tg_row count = 0;
    tg_distinct_reset(&planner->nodes, plan->capacity->rows[TG_DIM_WRITES]);
    for (tg_row end = 2 * plan->rows[TG_DIM_EVENTS]; end--;) {
        const tg_node node = planner->pairs.keys[pair_of_end(plan, end)].id;
        if (tg_distinct_add(&planner->nodes, (tg_key){.id = node}) < count) continue;
        planner->keys[count] = (tg_key){node, (uint64_t)tg_dealt_event(stream->dealing, first + end / 2)};
        planner->owners[count] = tg_partition_owner(planner->from.partition, node);
        planner->ends[count++] = end;
    }
    tg_route_begin(&plan->writes.route, planner->keys, planner->owners, count);
    for (tg_row i = 0; i < count; i++) {
        const tg_row row = plan->writes.route.position[i], end = planner->ends[i];
        plan->maps[TG_MAP_WRITER].index[row] = pair_of_end(plan, end);
        plan->maps[TG_MAP_PARTNER].index[row] = pair_of_end(plan, end ^ 1);
        plan->maps[TG_MAP_WRITE_EVENT].index[row] =
            add_featured(planner, (tg_event)planner->keys[i].with, stream->events[first + end / 2].source);
    }
    plan->rows[TG_DIM_WRITES] = count;
}

/* Of the writes to one node, that of the latest event stands. */
static void end_writes(tg_planner *planner)
{
    const tg_lookup *writes = &planner->plan->writes;
    const tg_key *asked = writes->route.asked;
    tg_row *rows = writes->rows.host, *winners = planner->ends;
    tg_distinct_reset(&planner->nodes, writes->route.theirs.total);
    for (tg_row i = 0; i < writes->route.theirs.total; i++) {
        const tg_row known = planner->nodes.count,
                     node = tg_distinct_add(&planner->nodes, (tg_key){.id = asked[i].id});
        if (node == known || asked[i].with > asked[winners[node]].with) winners[node] = i;
        rows[i] = TG_NO_ROW;
    }
    for (tg_row node = 0; node < planner->nodes.count; node++)
        rows[winners[node]] = tg_partition_row(planner->from.partition, asked[winners[node]].id);
}

static void begin_nodes(tg_planner *planner)
{
    tg_plan *plan = planner->plan;
    tg_distinct *nodes = &planner->nodes;
    tg_distinct_reset(nodes, (tg_row)tg_min(planner->pairs.count, plan->capacity->rows[TG_DIM_NODES]));
    for (tg_row i = 0; i < planner->pairs.count; i++) {
        plan->maps[TG_MAP_NODE].index[i] = tg_distinct_add(nodes, (tg_key){.id = planner->pairs.keys[i].id});
        plan->time[i] = planner->pairs.keys[i].with;
    }
    tg_lookup_nodes(&plan->nodes, planner->from.partition, nodes, planner->owners);
    tg_plan_renumber(plan, TG_MAP_NODE, plan->nodes.route.position); /* memory arrives grouped by owner */
    plan->rows[TG_DIM_NODES] = nodes->count;
}

static void list_features(tg_planner *planner)
{
    tg_plan *plan = planner->plan;
    tg_order *events = &plan->orders[TG_EDGE_FEATURES], *nodes = &plan->orders[TG_NODE_FEATURES];
    events->count = plan->rows[TG_DIM_FEATURED] = planner->featured.count;
    memcpy(events->keys, planner->featured.keys, (size_t)events->count * sizeof(tg_key));
    nodes->count = planner->from.model->node_dim ? planner->nodes.count : 0;
    for (tg_row i = 0; i < nodes->count; i++) {
        const tg_node node = planner->nodes.keys[i].id;
        nodes->keys[plan->nodes.route.position[i]] = (tg_key){node, (uint64_t)node};
    }
}

void tg_planner_begin(tg_planner *planner, tg_plan *plan, tg_event first, tg_event end)
{
    const tg_capacity *capacity = plan->capacity;
    planner->plan = plan;
    plan->first = first;
    plan->end = end;
    tg_distinct_reset(&planner->pairs, capacity->rows[TG_DIM_PAIRS + capacity->hops]);
    tg_distinct_reset(&planner->featured, capacity->rows[TG_DIM_FEATURED]);
    find_roots(planner);
    begin_hop(planner, 0);
    planner->state = TG_DRAFT_SAMPLING;
}

bool tg_planner_poll(tg_planner *planner)
{
    tg_plan *plan = planner->plan;
    while (planner->state == TG_DRAFT_SAMPLING && tg_survey_poll(&planner->survey)) {
        end_hop(planner);
        if (planner->hop + 1 < plan->capacity->hops) {
            begin_hop(planner, planner->hop + 1);
        } else {
            begin_writes(planner);
            planner->state = TG_DRAFT_WRITES;
        }
    }
    if (planner->state == TG_DRAFT_WRITES && tg_route_poll(&plan->writes.route)) {
        end_writes(planner);
        begin_nodes(planner);
        list_features(planner);
        planner->state = TG_DRAFT_NODES;
    }
    if (planner->state == TG_DRAFT_NODES && tg_lookup_poll(&plan->nodes, planner->from.partition)) {
        if (plan->step->training) tg_recency_add_step(&planner->recency, &plan->nodes, &plan->writes);
        if (planner->from.model->mitigate) tg_peers_begin(&planner->peers, plan);
        planner->state = TG_DRAFT_PEERS;
    }
    if (planner->state == TG_DRAFT_PEERS && tg_peers_poll(&planner->peers)) planner->state = TG_DRAFT_DONE;
    return planner->state == TG_DRAFT_DONE;
}
