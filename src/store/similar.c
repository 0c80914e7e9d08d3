#include "store/similar.h"

#include "base/distinct.h"
#include "comm/exchange.h"
#include "graph/gaps.h"

enum { CAP = TG_SIMILAR_NEIGHBOURS, ROUND_KEYS = 1 << 14 };
static const double idle_quantile = 0.99;

typedef tg_node neighbour_list[CAP]; /* latest first, and then TG_NO_NODE */

typedef struct {
    const tg_graph *graph;
    tg_gaps training;
    const tg_partition *partition;
    const tg_comm *comm;

    tg_node *node_of; /* by row */
    neighbour_list *lists;
    tg_row round_rows;
    tg_distinct wanted, met;
    int *owners, *common;
    tg_route route;
    neighbour_list *served, *arrived;
} search;

/* ---- Common neighbours ---- */

static void list_neighbours(search *s, tg_row row)
{
    const tg_span span = tg_gaps_span(&s->training, row);
    tg_distinct_reset(&s->met, CAP);
    for (int64_t i = span.count; i-- && s->met.count < CAP;)
        tg_distinct_add(&s->met, (tg_key){.id = s->graph->entries[span.first + i].other});
    for (int i = 0; i < CAP; i++) s->lists[row][i] = i < s->met.count ? s->met.keys[i].id : TG_NO_NODE;
}

/* Brings the lists of the neighbours of the rows [first, end). */
static void fetch_lists(search *s, tg_row first, tg_row end)
{
    tg_route *route = &s->route;
    tg_distinct_reset(&s->wanted, s->round_rows * CAP);
    for (tg_row row = first; row < end; row++)
        for (int i = 0; i < CAP && s->lists[row][i] != TG_NO_NODE; i++)
            tg_distinct_add(&s->wanted, (tg_key){.id = s->lists[row][i]});
    for (tg_row i = 0; i < s->wanted.count; i++)
        s->owners[i] = tg_partition_owner(s->partition, s->wanted.keys[i].id);
    tg_route_begin(route, s->wanted.keys, s->owners, s->wanted.count);
    tg_route_wait(route);

    const tg_key *asked = route->asked;
    for (tg_row i = route->theirs.own; i < route->theirs.total; i++)
        memcpy(s->served[i - route->theirs.own], s->lists[tg_partition_row(s->partition, asked[i].id)],
               sizeof(neighbour_list));
    const tg_alltoall_args alltoall = {&route->theirs, &route->mine, s->served, s->arrived,
                                       sizeof(neighbour_list)};
    tg_comm_request request = {0};
    tg_alltoall_begin(&request, route->channel, &alltoall);
    tg_comm_request_wait(&request, s->comm);
}

static const tg_node *list_of(search *s, tg_node node)
{
    const tg_row place = s->route.position[tg_distinct_add(&s->wanted, (tg_key){.id = node})],
                 own = s->route.mine.own;
    return place < own ? s->lists[tg_partition_row(s->partition, node)] : s->arrived[place - own];
}

static void count_common(search *s, tg_row row)
{
    int degree = 0;
    while (degree < CAP && s->lists[row][degree] != TG_NO_NODE) degree++;
    tg_distinct_reset(&s->met, degree * CAP);
    for (int i = 0; i < degree; i++) {
        const tg_node *others = list_of(s, s->lists[row][i]);
        for (int j = 0; j < CAP && others[j] != TG_NO_NODE; j++) {
            if (others[j] == s->node_of[row]) continue;
            const tg_row known = s->met.count, number = tg_distinct_add(&s->met, (tg_key){.id = others[j]});
            s->common[number] = number == known ? 1 : s->common[number] + 1;
        }
    }
}

static void keep_best(const search *s, tg_node best[TG_SIMILAR_NODES])
{
    int counts[TG_SIMILAR_NODES] = {0};
    for (int i = 0; i < TG_SIMILAR_NODES; i++) best[i] = TG_NO_NODE;
    for (tg_row m = 0; m < s->met.count; m++) {
        const tg_node node = s->met.keys[m].id;
        const int common = s->common[m];
        for (int i = TG_SIMILAR_NODES;
             i-- && (common > counts[i] || (common == counts[i] && node < best[i]));) {
            if (i + 1 < TG_SIMILAR_NODES) best[i + 1] = best[i], counts[i + 1] = counts[i];
            best[i] = node;
            counts[i] = common;
        }
    }
}

static void find_similar(search *s, tg_node (*similar)[TG_SIMILAR_NODES])
{
    const int64_t rows = s->graph->nodes, most_rows = (int64_t)tg_comm_max(s->comm, (double)rows);
    for (tg_node node = 0; node < s->partition->nodes; node++)
        if (tg_partition_owner(s->partition, node) == s->comm->rank)
            s->node_of[tg_partition_row(s->partition, node)] = node;
    for (tg_row row = 0; row < rows; row++) list_neighbours(s, row);
    for (int64_t round = 0; round < most_rows; round += s->round_rows) {
        const tg_row first = (tg_row)tg_min(round, rows), end = (tg_row)tg_min(round + s->round_rows, rows);
        fetch_lists(s, first, end);
        for (tg_row row = first; row < end; row++) {
            count_common(s, row);
            keep_best(s, similar[row]);
        }
    }
}

tg_status tg_similarity_find(tg_similarity *similarity, const tg_graph *graph, tg_event end, tg_clock clock,
                             const tg_partition *partition, const tg_comm *comm, tg_arena *arena)
{
    static const char purpose[] = "the table of similar nodes";
    search s = {.graph = graph, .training = {graph, end, clock, false}, .partition = partition, .comm = comm};
    s.round_rows = (tg_row)tg_max(1, ROUND_KEYS / CAP / tg_ceil_div(comm->size, 16));
    const tg_row keys = s.round_rows * CAP;
    tg_arena scratch = {0};
    tg_channel channel;
    tg_channel_create(&channel, comm, "similar nodes");
    tg_route_create(&s.route, &channel, keys, sizeof(tg_key), &scratch);
    tg_distinct_create(&s.wanted, keys, &scratch);
    tg_distinct_create(&s.met, CAP * CAP, &scratch);
    s.node_of = tg_arena_take(&scratch, graph->nodes, sizeof *s.node_of);
    s.lists = tg_arena_take(&scratch, graph->nodes, sizeof(neighbour_list));
    s.owners = tg_arena_take(&scratch, keys, sizeof *s.owners);
    s.common = tg_arena_take(&scratch, (int64_t)CAP * CAP, sizeof *s.common);
    s.served = tg_arena_take(&scratch, (int64_t)keys * (comm->size - 1), sizeof(neighbour_list));
    s.arrived = tg_arena_take(&scratch, keys, sizeof(neighbour_list));
    similarity->nodes = tg_arena_take(arena, graph->nodes, sizeof *similarity->nodes);

    tg_status status = tg_arena_status(&scratch, purpose);
    status = tg_comm_agree(comm, status ? status : tg_arena_status(arena, purpose));
    if (!status) status = tg_gaps_quantile(&s.training, idle_quantile, true, comm, &similarity->idle_limit);
    if (!status) find_similar(&s, similarity->nodes);
    tg_channel_destroy(&channel);
    tg_arena_release(&scratch);
    return status;
}
