/* METIS's multilevel k-way partition (Karypis and Kumar, 1998) of the whole graph, held in memory. Nodes with
 * events are its vertices, and the events between two of them are one edge, weighted by their number. */
#include "partition/placers.h"

#include <errno.h>
#include <fcntl.h>
#include <metis.h>
#include <stdio.h>
#include <unistd.h>

#include "partition/degrees.h"
#include "partition/window.h"

/* What is balanced, each to within `tolerance` times the mean. */
enum { NODES, EDGE_LOAD, CONSTRAINTS };
static const real_t tolerance = 1.1F;

typedef struct {
    idx_t vertices;
    idx_t *vertex_of;           /* by node with events */
    idx_t (*load)[CONSTRAINTS]; /* by vertex */
    idx_t *starts, *ends;       /* by vertex: its run of `adjacent`. After merging, `starts` alone tells */
    idx_t *adjacent, *repeats;
    idx_t *latest; /* by vertex: one past where it was last put in `adjacent` while merging */
    idx_t *parts;  /* by vertex */
} graph;

/* METIS sums weights in its index type, so the total degree must fit as well as every position. */
static tg_status check_width(const tg_degree_table *degrees)
{
    const int64_t most = IDX_MAX / CONSTRAINTS;
    if (degrees->total <= most) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "this METIS has %d-bit indices, enough for %s events; use fennel, or a 64-bit METIS",
                   IDXTYPEWIDTH, tg_count_text(most / 2).text);
}

static tg_status allocate(graph *g, tg_placing *placing, const tg_degree_table *degrees)
{
    tg_arena *arena = &placing->scratch;
    g->vertex_of = tg_arena_take(arena, placing->nodes, sizeof(idx_t));
    g->load = tg_arena_take(arena, degrees->active, sizeof *g->load);
    g->starts = tg_arena_take(arena, degrees->active + 1, sizeof(idx_t));
    g->ends = tg_arena_take(arena, degrees->active, sizeof(idx_t));
    g->adjacent = tg_arena_take(arena, degrees->total, sizeof(idx_t));
    g->repeats = tg_arena_take(arena, degrees->total, sizeof(idx_t));
    g->latest = tg_arena_take(arena, degrees->active, sizeof(idx_t));
    g->parts = tg_arena_take(arena, degrees->active, sizeof(idx_t));
    return tg_arena_status(arena, "the whole graph, which METIS needs");
}

static void number_vertices(graph *g, tg_node nodes, const tg_degree_table *degrees)
{
    for (tg_node node = 0; node < nodes; node++) {
        if (!degrees->of[node]) continue;
        const idx_t v = g->vertex_of[node] = g->vertices++, degree = (idx_t)degrees->of[node];
        g->load[v][NODES] = 1;
        g->load[v][EDGE_LOAD] = degree;
        g->ends[v] = g->starts[v];
        g->starts[v + 1] = g->starts[v] + degree;
    }
}

/* METIS takes no self-loops, and no partition cuts one. */
static tg_status read_edges(graph *g, tg_dataset *dataset)
{
    tg_window window = tg_window_open(dataset, false);
    while (tg_window_advance(&window))
        for (tg_row i = 0; i < window.count; i++) {
            const idx_t u = g->vertex_of[window.ends[TG_SOURCES][i]];
            const idx_t v = g->vertex_of[window.ends[TG_DESTINATIONS][i]];
            if (u == v) continue;
            g->adjacent[g->ends[u]++] = v;
            g->adjacent[g->ends[v]++] = u;
        }
    return tg_window_close(&window);
}

/* Closes up `adjacent` in place, to one entry for each neighbour. */
static void merge_repeats(graph *g)
{
    idx_t kept = 0;
    for (idx_t v = 0; v < g->vertices; v++) {
        const idx_t unmerged = g->starts[v];
        g->starts[v] = kept;
        for (idx_t at = unmerged; at < g->ends[v]; at++) {
            const idx_t u = g->adjacent[at];
            if (g->latest[u] <= g->starts[v]) {
                g->adjacent[kept] = u;
                g->latest[u] = ++kept;
            }
            g->repeats[g->latest[u] - 1]++;
        }
    }
    g->starts[g->vertices] = kept;
}

/* METIS remarks on empty parts to standard output, where our results go. `*saved` is what that was. */
static tg_status mute_output(int *saved)
{
    fflush(stdout);
    *saved = dup(STDOUT_FILENO);
    const int sink = open("/dev/null", O_WRONLY);
    tg_status status = TG_OK;
    if (*saved < 0 || sink < 0 || dup2(sink, STDOUT_FILENO) < 0)
        status = tg_fail(TG_FAILED, "cannot set standard output aside for METIS: %s", strerror(errno));
    if (sink >= 0) close(sink);
    return status;
}

static void restore_output(int saved)
{
    if (saved < 0) return;
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
}

static tg_status call_metis(graph *g, idx_t parts)
{
    idx_t options[METIS_NOPTIONS], constraints = CONSTRAINTS, cut = 0;
    real_t tolerances[CONSTRAINTS] = {tolerance, tolerance};
    METIS_SetDefaultOptions(options);
    options[METIS_OPTION_SEED] = 1;
    const int result = METIS_PartGraphKway(&g->vertices, &constraints, g->starts, g->adjacent, *g->load, NULL,
                                           g->repeats, &parts, NULL, tolerances, options, &cut, g->parts);
    if (result == METIS_OK) return TG_OK;
    if (result == METIS_ERROR_MEMORY)
        return tg_fail(TG_FAILED, "METIS ran out of memory; fennel needs little");
    return tg_fail(TG_FAILED, "METIS failed with the code %d", result);
}

static tg_status divide(graph *g, idx_t parts)
{
    /* Nothing to choose, and METIS divides by zero on one part. */
    if (parts == 1 || g->vertices <= parts) {
        for (idx_t v = 0; v < g->vertices; v++) g->parts[v] = v % parts;
        return TG_OK;
    }
    int output = -1;
    tg_status status = mute_output(&output);
    if (!status) status = call_metis(g, parts);
    restore_output(output);
    return status;
}

tg_status tg_place_metis(tg_placing *placing)
{
    tg_degree_table degrees;
    graph g = {0};
    tg_status status = tg_degree_table_count(&degrees, placing->dataset, &placing->scratch);
    if (!status) status = check_width(&degrees);
    if (!status) status = allocate(&g, placing, &degrees);
    if (!status) number_vertices(&g, placing->nodes, &degrees);
    if (!status) status = read_edges(&g, placing->dataset);
    if (!status) merge_repeats(&g);
    if (!status) status = divide(&g, placing->parts);
    for (tg_node node = 0; !status && node < placing->nodes; node++)
        if (degrees.of[node]) tg_place(placing, node, (int)g.parts[g.vertex_of[node]]);
    return status;
}
