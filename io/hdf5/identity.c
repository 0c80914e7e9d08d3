/* Each fingerprint is a sum over rows, so the ranks can each add theirs. */
#include "io/hdf5/identity.h"

#include <math.h>

#include "base/arena.h"
#include "base/progress.h"
#include "base/system.h"
#include "io/hdf5/candidates.h"

/* The part after the contents: endpoints and times. */
enum { EVENTS = TG_CONTENTS };

static uint64_t value_print(int64_t place, double value)
{
    if (isnan(value)) return 0; /* a missing label */
    return tg_mix_pair((uint64_t)place, tg_stamp_ordinal((tg_stamp){.real = value}, false));
}

static int columns_of(const tg_dataset_shape *shape, int part)
{
    switch (part) {
    case TG_CONTENT_EDGE_FEATURES: return shape->edge_dim;
    case TG_CONTENT_NODE_FEATURES: return shape->node_dim;
    case TG_CONTENT_LABELS: return shape->has_labels;
    case TG_CONTENT_NEGATIVES: return shape->has_negatives;
    case TG_CONTENT_CANDIDATES: return 1;
    case TG_CONTENT_TYPES: return shape->types > 0;
    case TG_CONTENT_OUTCOMES: return shape->has_outcomes;
    case TG_CONTENT_LATE_VALUES: return 0; /* which aren't rows of events */
    default: return 3;
    }
}

/* Rows of one part, with a 64-bit word of room for each of their values. */
typedef struct {
    tg_dataset *dataset;
    int64_t first, count;
    void *room;
    uint64_t sum;
} scan;

static tg_status add_features(scan *s, tg_feature_kind kind)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(s->dataset);
    const int columns = tg_feature_count(shape, kind);
    const tg_element element = kind == TG_EDGE_FEATURES ? shape->edge_element : shape->node_element;
    const tg_status status = tg_dataset_read_packed(s->dataset, kind, s->first, s->count, s->room);
    uint64_t sum = 0;
    for (int64_t i = 0; !status && i < s->count; i++) {
        const float *row = (const float *)s->room + i * tg_packed_words(columns, element);
        for (int j = 0; j < columns; j++)
            sum += value_print((s->first + i) * columns + j,
                               element == TG_FLOAT32 ? row[j] : tg_unpack(row, j, element));
    }
    s->sum += sum;
    return status;
}

static tg_status add_labels(scan *s)
{
    double *labels = s->room;
    const tg_status status = tg_dataset_read_labels(s->dataset, s->first, s->count, labels);
    for (int64_t i = 0; !status && i < s->count; i++) s->sum += value_print(s->first + i, labels[i]);
    return status;
}

/* A missing one counts too, which tells a column of those from none. */
static tg_status add_outcomes(scan *s)
{
    double *outcomes = s->room;
    const tg_status status = tg_dataset_read_outcomes(s->dataset, s->first, s->count, outcomes);
    for (int64_t i = 0; !status && i < s->count; i++)
        s->sum += value_print(s->first + i, outcomes[i]) + value_print(s->first + i, INFINITY);
    return status;
}

static tg_status add_types(scan *s)
{
    tg_type *types = s->room;
    const tg_status status = tg_dataset_read_types(s->dataset, s->first, s->count, types);
    for (int64_t i = 0; !status && i < s->count; i++) s->sum += value_print(s->first + i, types[i]);
    return status;
}

static tg_status add_negatives(scan *s)
{
    tg_node *nodes = s->room;
    const tg_status status = tg_dataset_read_nodes(s->dataset, TG_NEGATIVES, s->first, s->count, nodes);
    for (int64_t i = 0; !status && i < s->count; i++) s->sum += value_print(s->first + i, (double)nodes[i]);
    return status;
}

static tg_status add_list(scan *s, tg_candidate_file *file, tg_event event)
{
    enum { AT_ONCE = 4096 };
    tg_node nodes[AT_ONCE];
    tg_candidate_list list = {0};
    tg_status status = tg_candidates_find(file, event, &list);
    for (int64_t first = 0; !status && first < list.count; first += AT_ONCE) {
        const int64_t count = tg_min(AT_ONCE, list.count - first);
        status = tg_candidates_read(file, list.first + first, count, nodes);
        for (int64_t i = 0; !status && i < count; i++) s->sum += value_print(event, (double)nodes[i]);
    }
    return status ? tg_fail(status, "{negatives} stored: event %lld: %s", (long long)event, tg_message())
                  : TG_OK;
}

static tg_status add_candidates(scan *s)
{
    tg_candidate_file *file = NULL;
    tg_status status =
        tg_candidates_open(&file, tg_dataset_path(s->dataset), tg_dataset_shape_of(s->dataset));
    for (int64_t i = 0; !status && file && i < s->count; i++) status = add_list(s, file, s->first + i);
    tg_candidates_close(file);
    return status;
}

static tg_status add_events(scan *s)
{
    tg_node *sources = s->room, *destinations = sources + s->count;
    tg_time *times = (tg_time *)(destinations + s->count);
    const uint64_t origin = tg_dataset_shape_of(s->dataset)->clock.origin;
    tg_status status = tg_dataset_read_nodes(s->dataset, TG_SOURCES, s->first, s->count, sources);
    if (!status)
        status = tg_dataset_read_nodes(s->dataset, TG_DESTINATIONS, s->first, s->count, destinations);
    if (!status) status = tg_dataset_read_times(s->dataset, s->first, s->count, times);
    for (int64_t i = 0; !status && i < s->count; i++)
        s->sum += tg_event_fingerprint(s->first + i, sources[i], destinations[i], times[i] + origin);
    return status;
}

static tg_status add_rows(scan *s, int part)
{
    switch (part) {
    case TG_CONTENT_EDGE_FEATURES: return add_features(s, TG_EDGE_FEATURES);
    case TG_CONTENT_NODE_FEATURES: return add_features(s, TG_NODE_FEATURES);
    case TG_CONTENT_LABELS: return add_labels(s);
    case TG_CONTENT_NEGATIVES: return add_negatives(s);
    case TG_CONTENT_CANDIDATES: return add_candidates(s);
    case TG_CONTENT_TYPES: return add_types(s);
    case TG_CONTENT_OUTCOMES: return add_outcomes(s);
    default: return add_events(s);
    }
}

/* Takes the late changes to the events [first, last) out of the sum of the labels or the outcomes. The sum of
 * the late values is made of those changes. */
static tg_status add_late_values(scan *s, int part, tg_event first, tg_event last, const tg_comm *comm)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(s->dataset);
    const int64_t share = tg_ceil_div(shape->late_values, comm->size);
    const int64_t end = tg_min(shape->late_values, share * (comm->rank + 1));
    tg_late_value changes[1 << 10];
    tg_status status = TG_OK;
    for (int64_t row = share * comm->rank; !status && row < end; row += TG_COUNT(changes)) {
        const int64_t count = tg_min(TG_COUNT(changes), end - row);
        status = tg_dataset_read_late(s->dataset, row, count, changes);
        for (const tg_late_value *c = changes; !status && c < changes + count; c++) {
            const int changed = c->column == TG_LATE_LABEL ? TG_CONTENT_LABELS : TG_CONTENT_OUTCOMES;
            if (!(c->event >= (double)first && c->event < (double)last) || !columns_of(shape, changed))
                continue;
            const uint64_t added =
                value_print((tg_event)c->event, c->after) - value_print((tg_event)c->event, c->before);
            if (part == changed) s->sum -= added;
            if (part == TG_CONTENT_LATE_VALUES) s->sum += added * (2 * (uint64_t)changed + 1);
        }
    }
    return status;
}

/* Adds the rows [first, last) of a part to `*result`. */
static tg_status add_range(tg_dataset *dataset, int part, int64_t first, int64_t last, const tg_comm *comm,
                           uint64_t *result)
{
    const int columns = columns_of(tg_dataset_shape_of(dataset), part);
    const int64_t share = tg_ceil_div(columns ? last - first : 0, comm->size);
    const int64_t end = tg_min(last, first + share * (comm->rank + 1));
    const int64_t chunk = tg_min(share, tg_chunk_rows((size_t)columns * sizeof(uint64_t)));
    tg_arena arena = {0};
    scan s = {dataset, .room = tg_arena_take(&arena, chunk * columns, sizeof(uint64_t))};
    tg_status status = tg_arena_status(&arena, "reading the data set");
    const tg_progress progress = tg_progress_begin("fingerprinting", share, "rows");
    for (s.first = first + share * comm->rank; !status && s.first < end; s.first += chunk) {
        s.count = tg_min(chunk, end - s.first);
        status = add_rows(&s, part);
        tg_progress_show(&progress, (double)(s.first + s.count - first));
    }
    tg_progress_end();
    tg_arena_release(&arena);
    if (!status &&
        (part == TG_CONTENT_LABELS || part == TG_CONTENT_OUTCOMES || part == TG_CONTENT_LATE_VALUES))
        status = add_late_values(&s, part, first, last, comm);
    if (part != EVENTS && *result == TG_NO_CONTENT) *result = 0;
    *result += tg_comm_sum(comm, s.sum);
    if (part != EVENTS && !*result) *result = TG_NO_CONTENT;
    return tg_comm_agree(comm, status);
}

/* Of a part's rows among the first `events` and `nodes`. */
static tg_status fingerprint(tg_dataset *dataset, int part, tg_event events, tg_node nodes,
                             const tg_comm *comm, uint64_t *result)
{
    *result = 0;
    return add_range(dataset, part, 0, part == TG_CONTENT_NODE_FEATURES ? nodes : events, comm, result);
}

tg_status tg_identity_extend(tg_data_identity *identity, tg_dataset *dataset, tg_event events, tg_node nodes,
                             const tg_comm *comm)
{
    tg_data_identity next = *identity;
    next.events = events;
    next.nodes = nodes;
    tg_status status = add_range(dataset, EVENTS, identity->events, events, comm, &next.fingerprint);
    for (int part = 0; !status && part < TG_CONTENTS; part++) {
        const bool of_nodes = part == TG_CONTENT_NODE_FEATURES;
        if (next.contents.of[part])
            status = add_range(dataset, part, of_nodes ? identity->nodes : identity->events,
                               of_nodes ? nodes : events, comm, &next.contents.of[part]);
    }
    if (!status) *identity = next;
    return status;
}

tg_status tg_contents_find(tg_contents *contents, tg_dataset *dataset, bool negatives, const tg_comm *comm)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    tg_status status = TG_OK;
    *contents = (tg_contents){0};
    for (int part = 0; !status && part < TG_CONTENTS; part++)
        if (negatives || (part != TG_CONTENT_NEGATIVES && part != TG_CONTENT_CANDIDATES))
            status = fingerprint(dataset, part, shape->events, shape->nodes, comm, &contents->of[part]);
    return status;
}

static tg_status check_part(const tg_data_identity *identity, tg_dataset *dataset, int part,
                            const tg_comm *comm)
{
    static const char *const names[] = {[TG_CONTENT_EDGE_FEATURES] = "edge features",
                                        [TG_CONTENT_NODE_FEATURES] = "node features",
                                        [TG_CONTENT_LABELS] = "labels",
                                        [TG_CONTENT_NEGATIVES] = "stored negatives",
                                        [TG_CONTENT_CANDIDATES] = "stored candidates",
                                        [TG_CONTENT_TYPES] = "types",
                                        [TG_CONTENT_OUTCOMES] = "outcomes",
                                        [TG_CONTENT_LATE_VALUES] = "labels or outcomes",
                                        [EVENTS] = "sources, destinations or times"};
    const uint64_t wanted = part == EVENTS ? identity->fingerprint : identity->contents.of[part];
    const bool of_nodes = part == TG_CONTENT_NODE_FEATURES;
    if (part != EVENTS && !wanted) return TG_OK;
    uint64_t found = 0;
    const tg_status status = fingerprint(dataset, part, identity->events, identity->nodes, comm, &found);
    if (status || found == wanted) return status;
    return tg_fail(TG_BAD_INPUT, "%s is not the run's data set: the %s of its first %s %s have changed",
                   tg_dataset_path(dataset), names[part],
                   tg_count_text(of_nodes ? identity->nodes : identity->events).text,
                   of_nodes ? "nodes" : "events");
}

void tg_identity_hide_columns(const tg_data_identity *identity, tg_dataset *dataset)
{
    const uint64_t *of = identity->contents.of;
    tg_dataset_narrow_columns(dataset, of[TG_CONTENT_TYPES] == TG_NO_CONTENT ? 0 : TG_MAX_TYPES,
                              of[TG_CONTENT_OUTCOMES] != TG_NO_CONTENT);
}

tg_status tg_identity_check(const tg_data_identity *identity, tg_dataset *dataset, const tg_comm *comm)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    if (shape->events < identity->events || shape->nodes < identity->nodes)
        return tg_fail(TG_BAD_INPUT,
                       "%s is not the run's data set: it has %s events and %s nodes, and that had %s and %s",
                       tg_dataset_path(dataset), tg_count_text(shape->events).text,
                       tg_count_text(shape->nodes).text, tg_count_text(identity->events).text,
                       tg_count_text(identity->nodes).text);
    tg_identity_hide_columns(identity, dataset);
    tg_status status = check_part(identity, dataset, EVENTS, comm);
    for (int part = 0; !status && part < TG_CONTENT_LATE_VALUES; part++)
        status = check_part(identity, dataset, part, comm);
    return status;
}

bool tg_identity_follows(const tg_data_identity *identity, tg_data_identity known, tg_dataset *dataset,
                         const tg_comm *comm)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    if (known.events > identity->events || identity->events > shape->events ||
        known.nodes > identity->nodes || identity->nodes > shape->nodes)
        return false;
    tg_identity_hide_columns(identity, dataset);
    if (tg_identity_extend(&known, dataset, identity->events, identity->nodes, comm)) return false;
    for (int part = 0; part < TG_CONTENT_LATE_VALUES; part++)
        if (identity->contents.of[part] && identity->contents.of[part] != known.contents.of[part])
            return false;
    return known.fingerprint == identity->fingerprint;
}

tg_status tg_identity_adopt(const tg_data_identity *identity, tg_dataset *dataset, const tg_comm *comm)
{
    const tg_event events = tg_dataset_shape_of(dataset)->events;
    tg_status status = tg_identity_check(identity, dataset, comm);
    if (status) return status;
    status = check_part(identity, dataset, TG_CONTENT_LATE_VALUES, comm);
    if (status)
        return tg_fail(status,
                       "%s, so it can't go on training; start another run, from its weights with {init}",
                       tg_message());
    if (identity->types) tg_dataset_narrow_columns(dataset, identity->types, true);
    if (events > identity->events)
        tg_comm_note(comm,
                     "note: the run keeps its split, and leaves out the %s events that were added since",
                     tg_count_text(events - identity->events).text);
    tg_dataset_narrow(dataset, identity->events, identity->nodes, identity->train_end, identity->val_end);
    return TG_OK;
}
