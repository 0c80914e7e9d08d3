#include "io/dataset_summary.h"

#include <math.h>

#include "base/arena.h"
#include "base/system.h"

typedef struct {
    tg_dataset *dataset;
    tg_dataset_summary *summary;
    uint32_t *degrees;
    tg_node *sources, *destinations; /* these and the rest hold a chunk */
    tg_time *times;
    double *labels;
} event_scan;

static void count_event(uint32_t *degree)
{
    *degree += *degree < UINT32_MAX;
}

static tg_status scan_nodes(const event_scan *scan, tg_event first, int64_t count)
{
    tg_status status = tg_dataset_read_nodes(scan->dataset, TG_SOURCES, first, count, scan->sources);
    if (!status)
        status = tg_dataset_read_nodes(scan->dataset, TG_DESTINATIONS, first, count, scan->destinations);
    for (int64_t i = 0; !status && i < count; i++) {
        count_event(&scan->degrees[scan->sources[i]]);
        if (scan->sources[i] == scan->destinations[i])
            scan->summary->self_loops++;
        else
            count_event(&scan->degrees[scan->destinations[i]]);
    }
    if (!status && scan->summary->shape.has_negatives)
        status = tg_dataset_read_nodes(scan->dataset, TG_NEGATIVES, first, count, scan->destinations);
    return status;
}

static tg_status scan_times(const event_scan *scan, tg_event first, int64_t count)
{
    tg_dataset_summary *summary = scan->summary;
    const tg_status status = tg_dataset_read_times(scan->dataset, first, count, scan->times);
    for (int64_t i = 0; !status && i < count; i++) {
        summary->ties += first + i > 0 && scan->times[i] == summary->last_time;
        summary->last_time = scan->times[i];
    }
    return status;
}

static tg_status scan_labels(const event_scan *scan, tg_event first, int64_t count)
{
    tg_label_summary *labels = &scan->summary->labels;
    const tg_status status = tg_dataset_read_labels(scan->dataset, first, count, scan->labels);
    for (int64_t i = 0; !status && i < count; i++) {
        const double label = scan->labels[i];
        labels->missing += isnan(label) != 0;
        labels->nonzero += fabs(label) > 0;
        labels->least = fmin(labels->least, label);
        labels->most = fmax(labels->most, label);
    }
    return status;
}

/* The degree of the node at `place`, from 1, in order of degree. Bisection needs no sorted copy. */
static int64_t degree_at(const uint32_t *degrees, tg_node nodes, int64_t most, tg_node place)
{
    int64_t least = 0;
    while (least < most) {
        const uint32_t middle = (uint32_t)((least + most) / 2);
        tg_node within = 0;
        for (tg_node node = 0; node < nodes; node++) within += degrees[node] <= middle;
        if (within >= place)
            most = middle;
        else
            least = middle + 1;
    }
    return least;
}

static tg_degree_summary summarize_degrees(const uint32_t *degrees, tg_node nodes)
{
    tg_degree_summary summary = {.least = UINT32_MAX};
    int64_t total = 0;
    for (tg_node node = 0; node < nodes; node++) {
        total += degrees[node];
        summary.isolated += !degrees[node];
        summary.most = tg_max(summary.most, degrees[node]);
        if (degrees[node]) summary.least = tg_min(summary.least, degrees[node]);
    }
    const tg_node active = nodes - summary.isolated;
    summary.mean = (double)total / (double)active;
    summary.median = degree_at(degrees, nodes, summary.most, summary.isolated + tg_ceil_div(active, 2));
    summary.p99 = degree_at(degrees, nodes, summary.most, summary.isolated + tg_ceil_div(99 * active, 100));
    return summary;
}

static tg_status scan_events(tg_dataset *dataset, tg_dataset_summary *summary)
{
    const tg_dataset_shape *shape = &summary->shape;
    const int64_t chunk = tg_min(shape->events, tg_chunk_rows(4 * sizeof(int64_t)));
    tg_arena arena = {0};
    event_scan scan = {.dataset = dataset, .summary = summary};
    scan.degrees = tg_arena_take(&arena, shape->nodes, sizeof *scan.degrees);
    scan.sources = tg_arena_take(&arena, chunk, sizeof *scan.sources);
    scan.destinations = tg_arena_take(&arena, chunk, sizeof *scan.destinations);
    scan.times = tg_arena_take(&arena, chunk, sizeof *scan.times);
    scan.labels = tg_arena_take(&arena, chunk, sizeof *scan.labels);
    tg_status status = tg_arena_status(&arena, "a count for each node number");
    for (tg_event first = 0; !status && first < shape->events; first += chunk) {
        const int64_t count = tg_min(chunk, shape->events - first);
        status = scan_nodes(&scan, first, count);
        if (!status) status = scan_times(&scan, first, count);
        if (!status && shape->has_labels) status = scan_labels(&scan, first, count);
    }
    if (!status) summary->degrees = summarize_degrees(scan.degrees, shape->nodes);
    tg_arena_release(&arena);
    return status;
}

static tg_status scan_features(tg_dataset *dataset, tg_feature_kind kind, int64_t rows, int dim,
                               int *constant)
{
    if (!dim) return TG_OK;
    const size_t row_bytes = (size_t)dim * sizeof(float);
    const int64_t chunk = tg_min(rows, tg_chunk_rows(row_bytes));
    tg_arena arena = {0};
    float *values = tg_arena_take(&arena, chunk, row_bytes), *top_row = tg_arena_take(&arena, 1, row_bytes);
    int *varies = tg_arena_take(&arena, dim, sizeof *varies);
    tg_status status = tg_arena_status(&arena, "reading features");
    if (!status) status = tg_dataset_read_features(dataset, kind, 0, tg_min(rows, 1), top_row);
    for (int64_t first = 0; !status && first < rows; first += chunk) {
        const int64_t count = tg_min(chunk, rows - first);
        status = tg_dataset_read_features(dataset, kind, first, count, values);
        for (int64_t row = 0; row < count; row++)
            for (int i = 0; i < dim; i++) varies[i] |= values[row * dim + i] != top_row[i];
    }
    for (int i = 0; !status && i < dim; i++) *constant += !varies[i];
    tg_arena_release(&arena);
    return status;
}

tg_status tg_dataset_summarize(const char *path, tg_dataset_summary *summary)
{
    tg_dataset *dataset = NULL;
    tg_status status = tg_dataset_open(&dataset, path, NULL);
    if (status) return status;
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    *summary = (tg_dataset_summary){.shape = *shape, .labels = {.least = INFINITY, .most = -INFINITY}};
    int *constant = summary->constant_columns;
    status = scan_events(dataset, summary);
    if (!status)
        status = scan_features(dataset, TG_EDGE_FEATURES, shape->events, shape->edge_dim,
                               &constant[TG_EDGE_FEATURES]);
    if (!status)
        status = scan_features(dataset, TG_NODE_FEATURES, shape->nodes, shape->node_dim,
                               &constant[TG_NODE_FEATURES]);
    tg_dataset_close(dataset);
    return status;
}
