#include "io/hdf5/dataset_summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/progress.h"
#include "base/random.h"
#include "base/system.h"
#include "base/tally.h"
#include "io/hdf5/h5.h"

typedef struct {
    tg_dataset *dataset;
    tg_dataset_summary *summary;
    uint32_t *degrees;
    tg_tally pairs, tied_pairs; /* of all events, and of the `tied` ones at the latest time */
    tg_event tied;
    uint64_t last_pair;
    tg_node *sources, *destinations; /* these and the rest hold a chunk */
    tg_time *times;
    double *labels; /* or outcomes */
    tg_type *types;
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
    return status;
}

static void end_tie(event_scan *scan)
{
    scan->summary->duplicates += tg_max(0, scan->tied - tg_tally_count(&scan->tied_pairs));
    scan->tied = 0;
    tg_tally_clear(&scan->tied_pairs);
}

static tg_status add_to_tie(event_scan *scan, uint64_t pair)
{
    scan->tied++;
    return tg_tally_add(&scan->tied_pairs, pair);
}

/* For the chunk whose nodes were just read. */
static tg_status scan_times(event_scan *scan, tg_event first, int64_t count)
{
    tg_dataset_summary *summary = scan->summary;
    tg_status status = tg_dataset_read_times(scan->dataset, first, count, scan->times);
    for (int64_t i = 0; !status && i < count; i++) {
        const uint64_t pair = tg_mix_pair((uint64_t)scan->sources[i], (uint64_t)scan->destinations[i]);
        const bool tie = first + i > 0 && scan->times[i] == summary->last_time;
        status = tg_tally_add(&scan->pairs, pair);
        if (!status && tie && !scan->tied) status = add_to_tie(scan, scan->last_pair);
        if (!status && tie) status = add_to_tie(scan, pair);
        if (!tie && scan->tied) end_tie(scan);
        summary->ties += tie;
        summary->last_time = scan->times[i];
        scan->last_pair = pair;
    }
    return status;
}

static tg_status scan_labels(const event_scan *scan, bool outcomes, tg_event first, int64_t count)
{
    tg_label_summary *labels = outcomes ? &scan->summary->outcomes : &scan->summary->labels;
    const tg_status status = (outcomes ? tg_dataset_read_outcomes
                                       : tg_dataset_read_labels)(scan->dataset, first, count, scan->labels);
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
    scan.types = tg_arena_take(&arena, chunk, sizeof *scan.types);
    tg_status status = tg_arena_status(&arena, "a count for each node number");
    const tg_progress progress = tg_progress_begin("inspecting", shape->events, "events");
    for (tg_event first = 0; !status && first < shape->events; first += chunk) {
        const int64_t count = tg_min(chunk, shape->events - first);
        status = scan_nodes(&scan, first, count);
        if (!status) status = scan_times(&scan, first, count);
        if (!status && shape->has_negatives)
            status = tg_dataset_read_nodes(dataset, TG_NEGATIVES, first, count, scan.destinations);
        if (!status && shape->has_labels) status = scan_labels(&scan, false, first, count);
        if (!status && shape->has_outcomes) status = scan_labels(&scan, true, first, count);
        if (!status && shape->types) status = tg_dataset_read_types(dataset, first, count, scan.types);
        tg_progress_show(&progress, (double)(first + count));
    }
    tg_progress_end();
    end_tie(&scan);
    summary->repeats = tg_max(0, shape->events - tg_tally_count(&scan.pairs));
    summary->estimated = scan.pairs.level > 0;
    tg_tally_clear(&scan.pairs);
    if (!status) summary->degrees = summarize_degrees(scan.degrees, shape->nodes);
    tg_arena_release(&arena);
    return status;
}

enum { VARIES = 1, NOT_FINITE = 2 };

static void collect(const uint8_t *marks, int dim, int mask, int wanted, tg_column_set *set)
{
    for (int i = 0; i < dim; i++) {
        if ((marks[i] & mask) != wanted) continue;
        if (set->count < TG_COLUMNS_LISTED) set->first[set->count] = i;
        set->count++;
    }
}

/* Marks each column, and returns a row with a value that isn't finite, the first, or -1. */
static int64_t mark_columns(const float *values, int64_t rows, int dim, const float *top_row, uint8_t *marks)
{
    int64_t faulty = -1;
    for (int64_t row = 0; row < rows; row++, values += dim) {
        int all = 0;
        for (int i = 0; i < dim; i++) {
            const int mark = (values[i] != top_row[i]) * VARIES | !isfinite(values[i]) * NOT_FINITE;
            marks[i] |= (uint8_t)mark;
            all |= mark;
        }
        if ((all & NOT_FINITE) && faulty < 0) faulty = row;
    }
    return faulty;
}

/* It reads the array itself, since a data set's reader stops at the first bad value. That reader is only
 * asked for the faulty row, to word the fault. */
static tg_status scan_features(tg_dataset *dataset, tg_h5_file *file, tg_feature_kind kind,
                               tg_dataset_summary *summary)
{
    const int dim = tg_feature_count(&summary->shape, kind);
    if (!dim) return TG_OK;
    const tg_h5_array array = tg_h5_array_open(file, tg_feature_arrays[kind]);
    const size_t row_bytes = (size_t)dim * sizeof(float);
    const int64_t chunk = tg_min(array.rows, tg_chunk_rows(row_bytes));
    tg_arena arena = {0};
    float *values = tg_arena_take(&arena, chunk, row_bytes), *top_row = tg_arena_take(&arena, 1, row_bytes);
    uint8_t *marks = tg_arena_take(&arena, dim, 1);
    tg_status status = tg_arena_status(&arena, "reading features");
    if (!status) status = tg_h5_read(&array, 0, tg_min(array.rows, 1), H5T_NATIVE_FLOAT, top_row);
    const tg_progress progress = tg_progress_begin("inspecting features", array.rows, "rows");
    for (int64_t first = 0; !status && first < array.rows; first += chunk) {
        const int64_t count = tg_min(chunk, array.rows - first);
        status = tg_h5_read(&array, first, count, H5T_NATIVE_FLOAT, values);
        const int64_t faulty = mark_columns(values, count, dim, top_row, marks);
        if (!status && faulty >= 0 && !*summary->fault &&
            tg_dataset_read_features(dataset, kind, first + faulty, 1, values))
            snprintf(summary->fault, sizeof summary->fault, "%s", tg_message());
        tg_progress_show(&progress, (double)(first + count));
    }
    tg_progress_end();
    if (!status) collect(marks, dim, VARIES | NOT_FINITE, 0, &summary->constant[kind]);
    if (!status) collect(marks, dim, NOT_FINITE, NOT_FINITE, &summary->not_finite[kind]);
    tg_arena_release(&arena);
    return status;
}

static tg_status scan_offsets(const tg_h5_array *offsets, int64_t total, int64_t *values, int64_t chunk,
                              tg_candidate_summary *summary)
{
    int64_t previous = 0;
    for (int64_t first = 0; first < offsets->rows; first += chunk) {
        const int64_t count = tg_min(chunk, offsets->rows - first);
        if (tg_h5_read(offsets, first, count, H5T_NATIVE_INT64, values)) return offsets->file->status;
        for (int64_t i = 0; i < count; previous = values[i++]) {
            const int64_t least = first + i == offsets->rows - 1 ? tg_max(previous, total) : previous;
            if (values[i] < least || values[i] > (first + i ? total : 0))
                return tg_fail(TG_BAD_INPUT,
                               "%s: %s[%" PRId64 "] is %" PRId64 ", but they must rise from 0 to %" PRId64,
                               offsets->file->path.text, offsets->name, first + i, values[i], total);
            if (values[i] == previous) continue;
            const int64_t length = values[i] - previous;
            summary->least = summary->events++ ? tg_min(summary->least, length) : length;
            summary->most = tg_max(summary->most, length);
        }
    }
    return TG_OK;
}

static tg_status check_candidates(const tg_h5_array *nodes, tg_node limit, int64_t *values, int64_t chunk)
{
    for (int64_t first = 0; first < nodes->rows; first += chunk) {
        const int64_t count = tg_min(chunk, nodes->rows - first);
        if (tg_h5_read(nodes, first, count, H5T_NATIVE_INT64, values)) return nodes->file->status;
        for (int64_t i = 0; i < count; i++)
            if (values[i] < 0 || values[i] >= limit)
                return tg_fail(TG_BAD_INPUT,
                               "%s: %s[%" PRId64 "] is %" PRId64 ", not a node number from 0 to %" PRId64,
                               nodes->file->path.text, nodes->name, first + i, values[i], limit - 1);
    }
    return TG_OK;
}

static tg_status scan_candidates(tg_h5_file *file, tg_dataset_summary *summary)
{
    summary->has_candidates = tg_h5_has(file, "/events/candidates");
    if (!summary->has_candidates) return TG_OK;
    const tg_h5_array offsets = tg_h5_array_open(file, "/events/candidates/offset"),
                      nodes = tg_h5_array_open(file, "/events/candidates/node");
    if (file->status) return file->status;
    if (offsets.rank != 1 || nodes.rank != 1 || offsets.rows != summary->shape.events + 1)
        return tg_fail(
            TG_BAD_INPUT,
            "%s: /events/candidates must hold two vectors, with one offset more than there are events",
            file->path.text);
    const int64_t chunk = tg_min(tg_max(offsets.rows, nodes.rows), tg_chunk_rows(sizeof(int64_t)));
    tg_arena arena = {0};
    int64_t *values = tg_arena_take(&arena, chunk, sizeof *values);
    tg_status status = tg_arena_status(&arena, "reading candidates");
    if (!status) status = scan_offsets(&offsets, nodes.rows, values, chunk, &summary->candidates);
    if (!status) status = check_candidates(&nodes, summary->shape.nodes, values, chunk);
    tg_arena_release(&arena);
    return status;
}

tg_status tg_dataset_summarize(const char *path, tg_dataset_summary *summary)
{
    tg_dataset *dataset = NULL;
    tg_status status = tg_dataset_open(&dataset, path, NULL);
    if (status) return status;
    *summary = (tg_dataset_summary){.shape = *tg_dataset_shape_of(dataset),
                                    .labels = {.least = INFINITY, .most = -INFINITY}};
    summary->outcomes = summary->labels;
    tg_h5_file file;
    status = tg_h5_open(&file, path, NULL);
    if (!status) status = scan_events(dataset, summary);
    for (tg_feature_kind kind = TG_EDGE_FEATURES; !status && kind < TG_FEATURE_KINDS; kind++)
        status = scan_features(dataset, &file, kind, summary);
    if (!status) status = scan_candidates(&file, summary);
    status = tg_h5_close(&file, status);
    tg_dataset_close(dataset);
    return status;
}
