/* Takes events' values, as graph/values.h has them, to their entries at both ends. */
#include <math.h>

#include "store/loader.h"

typedef struct {
    tg_event event;
    tg_row row;
    float values[];
} record;

typedef struct {
    tg_store *store;
    const tg_event *events; /* or NULL for those from `first` on */
    tg_event first;
    bool tallies; /* the nodes whose values change */
    size_t record_size;

    /* Of a slice: */
    tg_node *ends[TG_ROLES];
    double *labels, *outcomes;
    float *features;
} loading;

/* Features are read a few rows at a time, since only a few of their columns are wanted. */
enum { MOST_READ_FLOATS = 1 << 18 };

static tg_row rows_at_once(const tg_store *store)
{
    return (tg_row)tg_max(1, MOST_READ_FLOATS / tg_max(64, tg_dataset_shape_of(store->dataset)->edge_dim));
}

static tg_status read_columns(const loading *l, tg_event first, tg_row count)
{
    tg_dataset *dataset = l->store->dataset;
    const tg_value_columns columns = l->store->contents.values.columns;
    tg_status status = tg_dataset_read_nodes(dataset, TG_SOURCES, first, count, l->ends[TG_AS_SOURCE]);
    if (!status)
        status = tg_dataset_read_nodes(dataset, TG_DESTINATIONS, first, count, l->ends[TG_AS_DESTINATION]);
    if (!status && columns.labels) status = tg_dataset_read_labels(dataset, first, count, l->labels);
    if (!status && columns.outcomes > columns.labels)
        status = tg_dataset_read_outcomes(dataset, first, count, l->outcomes);
    if (status || columns.count == columns.outcomes) return status;
    return tg_dataset_read_packed(dataset, TG_EDGE_FEATURES, first, count, l->features);
}

/* A classifier has never learnt what a label that is none of its classes means, so that counts as missing. */
static void find_label_values(const tg_store_contents *contents, double label, float *values)
{
    const tg_labels *labels = contents->values.labels;
    const int count = contents->values.columns.labels;
    if (labels->classes && tg_labels_class_of(labels, label) == labels->classes) label = NAN;
    if (count == 1) values[0] = tg_scale_outcome(contents->values.scaling, TG_LABEL_COLUMN, label);
    for (int c = 0; count > 1 && c < count; c++)
        values[c] = isnan(label) ? NAN : (float)(label == labels->values[c]);
}

static void find_values(const loading *l, tg_row i, float *values)
{
    const tg_store_contents *contents = &l->store->contents;
    const tg_dataset_shape *shape = tg_dataset_shape_of(l->store->dataset);
    const tg_value_columns columns = contents->values.columns;
    const tg_scaling *scaling = contents->values.scaling;
    const float *packed = l->features + (int64_t)i * tg_packed_words(shape->edge_dim, shape->edge_element);
    if (columns.labels) find_label_values(contents, l->labels[i], values);
    if (columns.outcomes > columns.labels)
        values[columns.labels] = tg_scale_outcome(scaling, TG_OUTCOME_COLUMN, l->outcomes[i]);
    for (int c = columns.outcomes; c < columns.count; c++) {
        const int j = (int)scaling->summarized[c - columns.outcomes];
        values[c] = tg_scale_feature(
            scaling, j,
            shape->edge_element == TG_FLOAT32 ? packed[j] : tg_unpack(packed, j, shape->edge_element));
    }
}

static void add_records(const loading *l, tg_slice *slice, tg_event event, tg_row i)
{
    const tg_partition *partition = &l->store->partition;
    const bool one_entry =
        l->store->settings.directed || l->ends[TG_AS_SOURCE][i] == l->ends[TG_AS_DESTINATION][i];
    for (int role = 0; role < (one_entry ? 1 : TG_ROLES); role++) {
        record *r = (record *)((char *)slice->records + (size_t)slice->count * l->record_size);
        r->event = event;
        r->row = tg_partition_row(partition, l->ends[role][i]);
        find_values(l, i, r->values);
        slice->ranks[slice->count++] = tg_partition_owner(partition, l->ends[role][i]);
    }
}

static tg_status read_records(void *context, tg_slice *slice)
{
    const loading *l = context;
    const tg_row most = l->events ? 1 : rows_at_once(l->store);
    tg_status status = TG_OK;
    for (tg_row done = 0; !status && done < slice->rows; done += most) {
        const tg_event first = l->events ? l->events[slice->first + done] : l->first + slice->first + done;
        const tg_row count = (tg_row)tg_min(most, slice->rows - done);
        status = read_columns(l, first, count);
        for (tg_row i = 0; !status && i < count; i++) add_records(l, slice, first + i, i);
    }
    return status;
}

/* Returns whether the graph has that entry. */
static bool put_values(const tg_graph *graph, const record *r)
{
    if (r->row >= graph->nodes) return false;
    int64_t place = graph->spans[r->row].first;
    const int64_t end = place + graph->spans[r->row].count;
    for (int64_t count = end - place, half; count; count = half) {
        half = count / 2;
        place += tg_entry_event(graph->entries[place + half]) < r->event ? count - half : 0;
    }
    if (place == end || tg_entry_event(graph->entries[place]) != r->event) return false;
    memcpy(graph->values + place * graph->width, r->values, (size_t)graph->width * sizeof *r->values);
    return true;
}

static tg_status take_records(void *context, const void *records, tg_row count)
{
    const loading *l = context;
    tg_degrees *tally = &l->store->tally;
    for (tg_row i = 0; i < count; i++) {
        const record *r = (const record *)((const char *)records + (size_t)i * l->record_size);
        put_values(&l->store->kept.host, r);
        if (put_values(&l->store->all.host, r) && l->tallies && !tally->of[r->row]++)
            tally->rows[tally->count++] = r->row;
    }
    return TG_OK;
}

static tg_status load(loading l, int64_t count)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(l.store->dataset);
    const int width = l.store->contents.values.columns.count;
    if (!width) return TG_OK;
    const tg_row rows = (tg_row)tg_min(count, rows_at_once(l.store));
    tg_arena arena = {0};
    l.record_size = (size_t)tg_round_up((int64_t)(offsetof(record, values) + (size_t)width * sizeof(float)),
                                        sizeof(tg_event));
    for (int role = 0; role < TG_ROLES; role++) l.ends[role] = tg_arena_take(&arena, rows, sizeof(tg_node));
    l.labels = tg_arena_take(&arena, rows, sizeof *l.labels);
    l.outcomes = tg_arena_take(&arena, rows, sizeof *l.outcomes);
    l.features = tg_arena_take(&arena, (int64_t)rows * shape->edge_dim, sizeof *l.features);
    tg_status status = tg_comm_agree(l.store->comm, tg_arena_status(&arena, "reading the data set"));
    const tg_scatter_args scatter = {count, l.record_size, TG_ROLES, read_records, take_records};
    if (!status) status = tg_scatter_rows(l.store->comm, &scatter, &l);
    tg_arena_release(&arena);
    return status;
}

tg_status tg_loader_values(tg_loader *l)
{
    return load((loading){l->store, .first = l->first}, l->end - l->first);
}

tg_status tg_store_reload_values(tg_store *store, const tg_event *events, int64_t count)
{
    if (!store->contents.values.columns.outcomes || !count) return TG_OK;
    tg_loader l = {.store = store};
    tg_status status = tg_loader_count(&l); /* of no events, for an empty tally */
    if (!status) status = load((loading){store, events, .tallies = true}, count);
    if (!status)
        status = tg_comm_agree(store->comm,
                               tg_adjacency_revalue(&store->all, &store->tally, store->backend, store->comm));
    tg_loader_end(&l);
    return status;
}
