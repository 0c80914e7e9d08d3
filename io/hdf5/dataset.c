#include "io/hdf5/dataset.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/system.h"
#include "io/hdf5/checksum.h"
#include "io/hdf5/dataset_state.h"
#include "io/hdf5/h5_storage.h"

const char *const tg_feature_kind_names[] = {[TG_EDGE_FEATURES] = "edge", [TG_NODE_FEATURES] = "node"};
const char *const tg_feature_arrays[] = {
    [TG_EDGE_FEATURES] = "/events/features", [TG_NODE_FEATURES] = "/nodes/features"};

/* Opens an array of numbers with `rows` rows, or any if that is negative. Only a `table` has columns. */
static tg_status open_numbers(tg_dataset *dataset, const char *name, bool table, int64_t rows,
                              tg_h5_array *array)
{
    if (!tg_h5_has(&dataset->file, name))
        return tg_dataset_refuse(dataset,
                                 tg_fail(TG_BAD_INPUT, "there is no %s, which a data set must have", name));
    *array = tg_h5_array_open(&dataset->file, name);
    if (dataset->file.status) return dataset->file.status;
    const bool boolean =
        array->kind == H5T_ENUM && /* from h5py */
        (table || array == &dataset->labels || array == &dataset->outcomes || array == &dataset->types);
    if (array->kind != H5T_INTEGER && array->kind != H5T_FLOAT && !boolean)
        return tg_dataset_refuse(dataset, tg_fail(TG_BAD_INPUT, "%s must hold numbers", name));
    if (array->rank < 1 || array->rank > 2)
        return tg_dataset_refuse(dataset, tg_fail(TG_BAD_INPUT, "%s has %d dimensions, and must have %d",
                                                  name, array->rank, table ? 2 : 1));
    if (table ? array->columns > TG_MAX_FEATURES : array->columns != 1)
        return tg_dataset_refuse(dataset, tg_fail(TG_BAD_INPUT, "%s has %" PRId64 " columns, and may have %d",
                                                  name, array->columns, table ? TG_MAX_FEATURES : 1));
    if (rows >= 0 && array->rows != rows)
        return tg_dataset_refuse(
            dataset, tg_fail(TG_BAD_INPUT, "%s has %" PRId64 " rows, but there are %" PRId64 " %s", name,
                             array->rows, rows, name[1] == 'e' ? "events" : "nodes"));
    return TG_OK;
}

static tg_status open_values(tg_dataset *dataset)
{
    tg_dataset_shape *shape = &dataset->shape;
    tg_status status = TG_OK;
    shape->has_labels = tg_h5_has(&dataset->file, "/events/label");
    shape->has_outcomes = tg_h5_has(&dataset->file, "/events/outcome");
    if (shape->has_labels)
        status = open_numbers(dataset, "/events/label", false, shape->events, &dataset->labels);
    shape->has_wide_labels = !status && shape->has_labels && tg_h5_is_wide(&dataset->labels);
    if (!status && shape->has_outcomes)
        status = open_numbers(dataset, "/events/outcome", false, shape->events, &dataset->outcomes);
    if (status || !tg_h5_has(&dataset->file, TG_LATE_VALUES)) return status;
    status = open_numbers(dataset, TG_LATE_VALUES, true, -1, &dataset->late);
    shape->late_values = dataset->late.rows;
    if (status || dataset->late.columns == TG_LATE_VALUE_WIDTH) return status;
    return tg_dataset_refuse(
        dataset, tg_fail(TG_BAD_INPUT, "%s must have %d columns", TG_LATE_VALUES, TG_LATE_VALUE_WIDTH));
}

static tg_status open_events(tg_dataset *dataset)
{
    tg_dataset_shape *shape = &dataset->shape;
    tg_status status = open_numbers(dataset, "/events/src", false, -1, &dataset->nodes[TG_SOURCES]);
    const tg_event events = shape->events = dataset->nodes[TG_SOURCES].rows;
    if (!status && !events) return tg_dataset_refuse(dataset, tg_fail(TG_BAD_INPUT, "there are no events"));
    if (!status)
        status = open_numbers(dataset, "/events/dst", false, events, &dataset->nodes[TG_DESTINATIONS]);
    if (!status) status = open_numbers(dataset, "/events/time", false, events, &dataset->time);
    if (!status) status = open_values(dataset);

    shape->has_negatives = tg_h5_has(&dataset->file, "/events/negative");
    if (!status && shape->has_negatives)
        status = open_numbers(dataset, "/events/negative", false, events, &dataset->nodes[TG_NEGATIVES]);
    if (!status && tg_h5_has(&dataset->file, "/events/features"))
        status =
            open_numbers(dataset, "/events/features", true, events, &dataset->features[TG_EDGE_FEATURES]);
    shape->edge_dim = (int)dataset->features[TG_EDGE_FEATURES].columns;
    if (!status && shape->edge_dim) shape->edge_element = tg_h5_element(&dataset->features[TG_EDGE_FEATURES]);
    return status;
}

/* Reads an optional attribute that counts something, up to `most`; -1 if it is missing. */
static tg_status read_count(tg_dataset *dataset, const char *name, double most, int64_t *count)
{
    double value = 0;
    *count = -1;
    if (!tg_h5_get(&dataset->file, "/", name, H5T_NATIVE_DOUBLE, &value)) return dataset->file.status;
    if (!tg_is_count(value, most + 1))
        return tg_dataset_refuse(dataset, tg_fail(TG_BAD_INPUT,
                                                  "the attribute %s is %s, not a whole number from 0 to %.0f",
                                                  name, tg_real_text(value).text, most));
    *count = (int64_t)value;
    return TG_OK;
}

static tg_status read_attributes(tg_dataset *dataset)
{
    tg_dataset_shape *shape = &dataset->shape;
    tg_status status = read_count(dataset, "num_nodes", TG_LARGEST_COUNT, &shape->nodes);
    if (!status) status = read_count(dataset, "train_end", (double)shape->events, &shape->train_end);
    if (!status) status = read_count(dataset, "val_end", (double)shape->events, &shape->val_end);
    if (!status && shape->val_end >= 0 && shape->val_end < shape->train_end)
        return tg_dataset_refuse(dataset, tg_fail(TG_BAD_INPUT,
                                                  "val_end (%" PRId64 ") is before train_end (%" PRId64 ")",
                                                  shape->val_end, shape->train_end));
    return status;
}

/* Raises `*highest` to the highest node in this rank's share of a column. */
static tg_status scan_column(tg_dataset *dataset, tg_node_column column, tg_node *highest)
{
    const tg_comm *comm = dataset->file.comm;
    const int64_t events = dataset->shape.events, share = tg_ceil_div(events, comm ? comm->size : 1);
    const int64_t begin = share * (comm ? comm->rank : 0), end = tg_min(begin + share, events);
    const int64_t chunk = tg_min(share, tg_chunk_rows(sizeof(tg_node)));
    tg_arena arena = {0};
    tg_node *nodes = tg_arena_take(&arena, chunk, sizeof *nodes);
    tg_status status = tg_arena_status(&arena, "reading events");
    for (tg_event first = begin; !status && first < end; first += chunk) {
        const int64_t count = tg_min(chunk, end - first);
        status = tg_dataset_read_nodes(dataset, column, first, count, nodes);
        for (int64_t i = 0; !status && i < count; i++) *highest = tg_max(*highest, nodes[i]);
    }
    tg_arena_release(&arena);
    return status;
}

static tg_status agree(const tg_dataset *dataset, tg_status status)
{
    return dataset->file.comm ? tg_comm_agree(dataset->file.comm, status) : status;
}

/* Without `num_nodes`, the count is the rows of the node features, or else one past the highest node. */
static tg_status open_nodes(tg_dataset *dataset)
{
    tg_dataset_shape *shape = &dataset->shape;
    shape->has_names = tg_h5_has(&dataset->file, "/nodes/name");
    if (tg_h5_has(&dataset->file, "/nodes/features")) {
        tg_h5_array *features = &dataset->features[TG_NODE_FEATURES];
        const tg_status status = open_numbers(dataset, "/nodes/features", true, shape->nodes, features);
        shape->nodes = features->rows;
        shape->node_dim = (int)features->columns;
        if (!status) shape->node_element = tg_h5_element(features);
        return status;
    }
    if (shape->nodes >= 0) return TG_OK;
    tg_node highest = 0;
    tg_status status = agree(dataset, scan_column(dataset, TG_SOURCES, &highest));
    if (!status) status = agree(dataset, scan_column(dataset, TG_DESTINATIONS, &highest));
    shape->nodes =
        1 + (dataset->file.comm ? (tg_node)tg_comm_max(dataset->file.comm, (double)highest) : highest);
    return status;
}

/* Raises `*highest` to the highest type in this rank's share. */
static tg_status scan_types(tg_dataset *dataset, int64_t *highest)
{
    const tg_comm *comm = dataset->file.comm ? dataset->file.comm : &TG_COMM_ALONE;
    const int64_t share = tg_ceil_div(dataset->shape.events, comm->size);
    const tg_event end = tg_min(share * (comm->rank + 1), dataset->shape.events);
    tg_type types[1 << 13];
    tg_status status = TG_OK;
    for (tg_event first = share * comm->rank; !status && first < end; first += TG_COUNT(types)) {
        const int64_t count = tg_min(TG_COUNT(types), end - first);
        status = tg_dataset_read_types(dataset, first, count, types);
        for (int64_t i = 0; !status && i < count; i++) *highest = tg_max(*highest, types[i]);
    }
    return status;
}

static tg_status count_type_names(tg_dataset *dataset)
{
    const tg_h5_array names = tg_h5_array_open(&dataset->file, TG_TYPE_NAMES);
    if (dataset->file.status) return dataset->file.status;
    dataset->shape.types = (int)tg_min(names.rows, TG_MAX_TYPES);
    if (names.kind == H5T_STRING && names.rank == 1 && names.rows && names.rows <= TG_MAX_TYPES) return TG_OK;
    return tg_dataset_refuse(dataset, tg_fail(TG_BAD_INPUT, "%s must hold a string for each of 1 to %s types",
                                              TG_TYPE_NAMES, tg_count_text(TG_MAX_TYPES).text));
}

/* Without names, the count is one past the highest type. */
static tg_status open_types(tg_dataset *dataset)
{
    tg_dataset_shape *shape = &dataset->shape;
    if (!tg_h5_has(&dataset->file, "/events/type")) return TG_OK;
    tg_status status =
        agree(dataset, open_numbers(dataset, "/events/type", false, shape->events, &dataset->types));
    shape->has_type_names = tg_h5_has(&dataset->file, TG_TYPE_NAMES);
    if (status || shape->has_type_names) return status ? status : agree(dataset, count_type_names(dataset));
    int64_t highest = 0;
    shape->types = TG_MAX_TYPES;
    status = agree(dataset, scan_types(dataset, &highest));
    shape->types =
        1 + (dataset->file.comm ? (int)tg_comm_max(dataset->file.comm, (double)highest) : (int)highest);
    return status;
}

static tg_status check_names(tg_dataset *dataset)
{
    const tg_h5_array names = tg_h5_array_open(&dataset->file, "/nodes/name");
    if (dataset->file.status) return dataset->file.status;
    if (names.kind == H5T_STRING && names.rank == 1 && names.rows >= dataset->shape.nodes) return TG_OK;
    return tg_dataset_refuse(dataset, tg_fail(TG_BAD_INPUT,
                                              "/nodes/name must hold a string for each of %" PRId64 " nodes",
                                              dataset->shape.nodes));
}

tg_status tg_dataset_check_node_count(const tg_dataset_shape *shape)
{
    enum { ALWAYS_PLAUSIBLE = 1 << 27, MOST_PER_EVENT = 1000 };
    if (shape->nodes <= ALWAYS_PLAUSIBLE || shape->nodes / MOST_PER_EVENT <= shape->events) return TG_OK;
    return tg_fail(
        TG_BAD_INPUT,
        "%s nodes for %s events, with no names or features; number the nodes from 0 without large gaps",
        tg_count_text(shape->nodes).text, tg_count_text(shape->events).text);
}

/* Opens the arrays, where there are any, which refuses those that were never written. With `holes`, the holes
 * of a sparse file count as such. */
static tg_status check_stored(const tg_dataset *dataset, const char *const *names, bool holes)
{
    tg_h5_file file;
    for (tg_h5_open(&file, dataset->file.path.text, NULL); !file.status && *names; names++) {
        if (!tg_h5_has(&file, *names)) continue;
        const tg_h5_array array = tg_h5_array_open(&file, *names);
        if (holes) tg_h5_check_stored(&array, true);
    }
    return tg_h5_close(&file, TG_OK);
}

/* Other arrays than the ends may be all zeros, which a file system may store as holes. */
static tg_status check_counts(tg_dataset *dataset)
{
    static const char *const ends[] = {"/events/src", "/events/dst", NULL};
    static const char *const read_later[] = {"/events/candidates/offset", "/events/candidates/node",
                                             "/nodes/side", NULL};
    const tg_status status = check_stored(dataset, ends, true);
    return status ? status : check_stored(dataset, read_later, false);
}

/* An implausible number of nodes must be borne out by what is stored about them. */
static tg_status check_nodes(tg_dataset *dataset)
{
    static const char *const of_nodes[] = {"/nodes/name", "/nodes/features", NULL};
    const tg_dataset_shape *shape = &dataset->shape;
    if (!tg_dataset_check_node_count(shape)) return TG_OK;
    if (shape->has_names || shape->node_dim) return check_stored(dataset, of_nodes, true);
    return tg_fail(TG_BAD_INPUT, "%s declares %s", dataset->file.path.text, tg_message());
}

tg_status tg_dataset_open(tg_dataset **opened, const char *path, const tg_comm *comm)
{
    *opened = NULL;
    tg_dataset *dataset = calloc(1, sizeof *dataset);
    tg_status status = dataset ? TG_OK : tg_fail(TG_FAILED, "out of memory");
    if (comm) status = tg_comm_agree(comm, status);
    if (status || !dataset) {
        free(dataset);
        return TG_FAILED;
    }
    status = tg_h5_open(&dataset->file, path, comm);
    if (dataset->file.foreign)
        tg_message_set("%s; `tgpipe import` makes a data set of a text file", tg_message());
    if (!status) status = tg_checksums_verify(path, TG_DATASET_FORMAT, comm ? comm : &TG_COMM_ALONE, NULL);
    if (!status) status = open_events(dataset);
    if (!status) status = check_counts(dataset);
    if (!status) status = read_attributes(dataset);
    if (!status) status = tg_dataset_start_clock(dataset);
    status = agree(dataset, status);
    if (!status) status = open_types(dataset);
    if (!status) status = agree(dataset, open_nodes(dataset));
    if (!status && dataset->shape.has_names) status = agree(dataset, check_names(dataset));
    if (!status) status = agree(dataset, check_nodes(dataset));
    if (status) {
        tg_h5_close(&dataset->file, status);
        free(dataset);
        return status;
    }
    tg_h5_keep_open(&dataset->file);
    *opened = dataset;
    return TG_OK;
}

void tg_dataset_close(tg_dataset *dataset)
{
    if (!dataset) return;
    dataset->file.status = TG_OK; /* already reported, and not to be reported again */
    tg_h5_close(&dataset->file, TG_OK);
    for (int i = 0; i < TG_APPENDED_ARRAYS; i++) tg_appended_destroy(&dataset->appended[i]);
    free(dataset->added_late.at);
    free(dataset);
}

const tg_dataset_shape *tg_dataset_shape_of(const tg_dataset *dataset)
{
    return &dataset->shape;
}

const char *tg_dataset_path(const tg_dataset *dataset)
{
    return dataset->file.path.text;
}

tg_status tg_dataset_digest(tg_dataset *d, tg_event events, tg_node nodes, uint64_t *digest)
{
    const tg_h5_prefix all[] = {{&d->nodes[TG_SOURCES], events},
                                {&d->nodes[TG_DESTINATIONS], events},
                                {&d->time, events},
                                {&d->types, events},
                                {&d->labels, events},
                                {&d->outcomes, events},
                                {&d->features[TG_EDGE_FEATURES], events},
                                {&d->features[TG_NODE_FEATURES], nodes}};
    tg_h5_prefix stored[TG_COUNT(all)];
    int count = 0;
    for (int i = 0; i < TG_COUNT(all); i++)
        if (all[i].array->file) stored[count++] = all[i];
    return tg_checksums_digest(&d->file, TG_DATASET_FORMAT, stored, count, digest);
}

void tg_dataset_narrow(tg_dataset *dataset, tg_event events, tg_node nodes, tg_event train_end,
                       tg_event val_end)
{
    dataset->shape.events = events;
    dataset->shape.nodes = nodes;
    dataset->shape.train_end = train_end;
    dataset->shape.val_end = val_end;
}

void tg_dataset_narrow_columns(tg_dataset *dataset, int types, bool outcomes)
{
    tg_dataset_shape *shape = &dataset->shape;
    shape->types = (int)tg_min(shape->types, types);
    shape->has_type_names &= types > 0;
    shape->has_outcomes &= outcomes;
}
