/* Fennel (Tsourakakis, Gkantsidis, Radunovic and Vojnovic, WSDM 2014) over windows of the stream.
 *
 * Nodes are placed in order of first appearance, each by its edges in that window. A node weighs one, or for
 * fennel-edge its degree in the whole stream, and a part's load is the weight of its nodes. */
#include "partition/placers.h"

#include <math.h>

#include "partition/degrees.h"
#include "partition/window.h"

/* An end of one of the window's events: twice the event's place, plus the role. */
typedef int32_t end;

enum { NO_END = -1 };

typedef struct {
    tg_placing *placing;
    const int64_t *weights; /* by node, or NULL for ones */
    int64_t cap;
    double alpha_gamma;
    int64_t *loads, *neighbours; /* by part */
    end *next;                   /* by end: the same new node's next, or NO_END */
} fennel;

static tg_node node_at(const tg_window *window, end at)
{
    return window->ends[at & 1][at >> 1];
}

/* Until a node is placed, its entry in `owners` heads the chain of its ends. This maps an end to a negative
 * entry and back, and NO_END to TG_UNPLACED. */
static int32_t flip(int32_t value)
{
    return -2 - value;
}

static void chain_new_nodes(fennel *f, const tg_window *window)
{
    for (end at = 2 * window->count - 1; at >= 0; at--) {
        int32_t *head = &f->placing->owners[node_at(window, at)];
        if (*head >= 0) continue;
        f->next[at] = flip(*head);
        *head = flip(at);
    }
}

static void count_neighbours(fennel *f, const tg_window *window, end first)
{
    memset(f->neighbours, 0, (size_t)f->placing->parts * sizeof *f->neighbours);
    for (end at = first; at != NO_END; at = f->next[at]) {
        const int32_t part = f->placing->owners[node_at(window, at ^ 1)];
        if (part >= 0) f->neighbours[part]++;
    }
}

/* The part with room that scores highest. The lighter part wins a tie, so the lightest if none has room. */
static int best_part(const fennel *f, int64_t weight)
{
    int best = 0;
    double highest = -INFINITY;
    for (int part = 0; part < f->placing->parts; part++) {
        const int64_t load = f->loads[part];
        const double penalty = (double)weight * f->alpha_gamma * sqrt((double)load); /* gamma is 1.5 */
        const double score = load + weight <= f->cap ? (double)f->neighbours[part] - penalty : -INFINITY;
        if (score < highest || (score == highest && load >= f->loads[best])) continue;
        best = part;
        highest = score;
    }
    return best;
}

static void place_window(fennel *f, const tg_window *window)
{
    chain_new_nodes(f, window);
    for (end at = 0; at < 2 * window->count; at++) {
        const tg_node node = node_at(window, at);
        if (f->placing->owners[node] >= 0) continue;
        count_neighbours(f, window, at);
        const int64_t weight = f->weights ? f->weights[node] : 1;
        const int part = best_part(f, weight);
        tg_place(f->placing, node, part);
        f->loads[part] += weight;
    }
}

static fennel prepare(tg_placing *placing, const tg_degree_table *degrees)
{
    const bool by_edges = placing->method == TG_PARTITION_FENNEL_EDGE;
    const int64_t parts = placing->parts, events = tg_dataset_shape_of(placing->dataset)->events;
    const int64_t total = by_edges ? degrees->total : degrees->active, percent = by_edges ? 125 : 110;
    return (fennel){
        .placing = placing,
        .weights = by_edges ? degrees->of : NULL,
        .cap = tg_max(total * percent / (100 * parts), tg_ceil_div(total, parts)),
        .alpha_gamma = 1.5 * sqrt((double)parts) * (double)events / ((double)total * sqrt((double)total)),
        .loads = tg_arena_take(&placing->scratch, parts, sizeof(int64_t)),
        .neighbours = tg_arena_take(&placing->scratch, parts, sizeof(int64_t)),
        .next = tg_arena_take(&placing->scratch, 2 * tg_min(TG_WINDOW_EVENTS, events), sizeof(end))};
}

tg_status tg_place_fennel(tg_placing *placing)
{
    tg_degree_table degrees;
    tg_status status = tg_degree_table_count(&degrees, placing->dataset, &placing->scratch);
    if (status) return status;
    fennel f = prepare(placing, &degrees);
    status = tg_arena_status(&placing->scratch, "partitioning");
    if (status) return status;
    tg_window window = tg_window_open(placing->dataset, false);
    while (tg_window_advance(&window)) place_window(&f, &window);
    return tg_window_close(&window);
}
