/* Reads and checks rows of a data set, from its file or from what was appended in memory. */
#include <float.h>
#include <inttypes.h>
#include <stdio.h>

#include "io/hdf5/dataset_state.h"

typedef enum { INTEGERS, DOUBLES, FLOATS, PACKED } number_type;

static tg_status read_numbers(const tg_h5_array *array, int64_t first, int64_t count, number_type type,
                              void *values)
{
    if (!count) return TG_OK;
    tg_h5_lock();
    const tg_status status = type == PACKED ? tg_h5_read_packed(array, first, count, values)
                                            : tg_h5_read(array, first, count,
                                                         type == INTEGERS  ? H5T_NATIVE_INT64
                                                         : type == DOUBLES ? H5T_NATIVE_DOUBLE
                                                                           : H5T_NATIVE_FLOAT,
                                                         values);
    tg_h5_unlock();
    return status;
}

/* These two are loops without a branch, which the compiler vectorises. What is wrong is found by another. */
static bool are_below(const tg_node *nodes, int64_t count, tg_node limit)
{
    uint64_t signs = 0;
    for (int64_t i = 0; i < count; i++)
        signs |= (uint64_t)nodes[i] | ((uint64_t)limit - 1 - (uint64_t)nodes[i]);
    return !(signs & TG_SIGN_BIT);
}

static bool are_finite(const float *values, int64_t count)
{
    int bad = 0;
    for (int64_t i = 0; i < count; i++) bad |= !(fabsf(values[i]) <= FLT_MAX);
    return !bad;
}

tg_status tg_dataset_read_nodes(tg_dataset *dataset, tg_node_column column, tg_event first, int64_t count,
                                tg_node *nodes)
{
    const tg_h5_array *array = &dataset->nodes[column];
    const tg_node known = dataset->shape.nodes - dataset->shape.spare_nodes;
    const double limit = known < 0 ? TG_LARGEST_COUNT : (double)known;
    if (column != TG_NEGATIVES && tg_appended_read(&dataset->appended[column], first, &count, nodes))
        return TG_FAILED;
    if (array->kind == H5T_INTEGER && known >= 0) {
        if (read_numbers(array, first, count, INTEGERS, nodes)) return dataset->file.status;
        if (are_below(nodes, count, known)) return TG_OK;
    }
    if (read_numbers(array, first, count, DOUBLES, nodes)) return dataset->file.status;
    for (int64_t i = 0; i < count; i++) {
        double value;
        memcpy(&value, &nodes[i], sizeof value);
        if (!tg_is_count(value, limit))
            return tg_dataset_refuse(
                dataset, tg_fail(TG_BAD_INPUT, "%s[%" PRId64 "] is %s, not a node number from 0 to %.0f",
                                 array->name, first + i, tg_real_text(value).text, limit - 1));
        nodes[i] = (tg_node)value;
    }
    return TG_OK;
}

static tg_status read_stamps(tg_dataset *dataset, tg_event first, int64_t count, void *stamps)
{
    if (tg_appended_read(&dataset->appended[TG_APPENDED_TIMES], first, &count, stamps)) return TG_FAILED;
    return read_numbers(&dataset->time, first, count, dataset->time.kind == H5T_INTEGER ? INTEGERS : DOUBLES,
                        stamps);
}

static tg_short_text stamp_text(tg_stamp stamp, bool integer)
{
    if (!integer) return tg_real_text(stamp.real);
    tg_short_text result;
    snprintf(result.text, sizeof result.text, "%" PRId64, stamp.integer);
    return result;
}

tg_short_text tg_stamp_text(tg_clock clock, tg_time time)
{
    return stamp_text(tg_clock_stamp(clock, time), clock.integer);
}

static tg_status check_stamp(tg_dataset *dataset, tg_event event, tg_stamp stamp, tg_stamp previous)
{
    const bool integer = dataset->shape.clock.integer;
    if (!integer && !isfinite(stamp.real))
        return tg_dataset_refuse(dataset, tg_fail(TG_BAD_INPUT, "/events/time[%" PRId64 "] is %s", event,
                                                  isnan(stamp.real) ? "NaN" : "infinite"));
    if (integer && stamp.integer == INT64_MIN)
        return tg_dataset_refuse(dataset, tg_fail(TG_BAD_INPUT,
                                                  "/events/time[%" PRId64
                                                  "] is missing: it is the least int64, pandas' NaT",
                                                  event));
    if (integer && stamp.integer == INT64_MAX) /* where HDF5 clips larger unsigned values */
        return tg_dataset_refuse(
            dataset, tg_fail(TG_BAD_INPUT, "/events/time[%" PRId64 "] is too large for int64", event));
    if (integer ? stamp.integer < previous.integer : stamp.real < previous.real)
        return tg_dataset_refuse(
            dataset, tg_fail(TG_BAD_INPUT,
                             "/events/time[%" PRId64 "] is %s, before the previous event's %s; events "
                             "must be sorted by time",
                             event, stamp_text(stamp, integer).text, stamp_text(previous, integer).text));
    return TG_OK;
}

static tg_stamp stamp_at(const tg_time *bits)
{
    tg_stamp stamp;
    memcpy(&stamp, bits, sizeof stamp);
    return stamp;
}

/* Turns stamps into times, and returns whether they were in order. Its loop has no branch. */
static bool convert_stamps(tg_clock clock, tg_time *times, int64_t count)
{
    bool falls = false;
    for (uint64_t i = 0, previous = 0; i < (uint64_t)count; i++) {
        const uint64_t ordinal = tg_stamp_ordinal(stamp_at(times + i), clock.integer);
        falls |= ordinal < previous;
        times[i] = (previous = ordinal) - clock.origin;
    }
    return !falls;
}

/* Stamps that are in order are good if the first and the last are. */
tg_status tg_dataset_read_times(tg_dataset *dataset, tg_event first, int64_t count, tg_time *times)
{
    if (!count) return TG_OK;
    const tg_clock clock = dataset->shape.clock;
    tg_stamp previous = {0};
    tg_status status = read_stamps(dataset, tg_max(first - 1, 0), 1, &previous);
    if (!status) status = read_stamps(dataset, first, count, times);
    if (!status) status = check_stamp(dataset, first, stamp_at(times), previous);
    if (status) return status;
    const tg_stamp last = stamp_at(times + count - 1);
    if (convert_stamps(clock, times, count) &&
        (clock.integer ? last.integer < INT64_MAX : isfinite(last.real)))
        return TG_OK;
    for (int64_t i = 1; !status && i < count; i++)
        status = check_stamp(dataset, first + i, tg_clock_stamp(clock, times[i]),
                             tg_clock_stamp(clock, times[i - 1]));
    return status;
}

tg_status tg_dataset_start_clock(tg_dataset *dataset)
{
    tg_stamp first = {0};
    tg_time time = 0;
    const tg_status status = read_stamps(dataset, 0, 1, &first);
    dataset->shape.clock = tg_clock_starting_at(first, dataset->time.kind == H5T_INTEGER);
    return status ? status : tg_dataset_read_times(dataset, 0, 1, &time);
}

tg_status tg_dataset_read_types(tg_dataset *dataset, tg_event first, int64_t count, tg_type *types)
{
    const int limit = dataset->shape.types;
    double values[1 << 12];
    if (!limit && count) memset(types, 0, (size_t)count * sizeof *types);
    if (!limit) return TG_OK;
    if (tg_appended_read(&dataset->appended[TG_APPENDED_TYPES], first, &count, types)) return TG_FAILED;
    for (int64_t i = 0; i < count; i++) {
        double *value = &values[i % TG_COUNT(values)];
        if (value == values &&
            read_numbers(&dataset->types, first + i, tg_min(TG_COUNT(values), count - i), DOUBLES, values))
            return dataset->file.status;
        if (!tg_is_count(*value, limit))
            return tg_dataset_refuse(dataset, tg_fail(TG_BAD_INPUT,
                                                      "/events/type[%" PRId64
                                                      "] is %s, not a type's number from 0 to %d",
                                                      first + i, tg_real_text(*value).text, limit - 1));
        types[i] = (tg_type)*value;
    }
    return TG_OK;
}

static tg_status read_values(tg_dataset *dataset, tg_late_column column, tg_event first, int64_t count,
                             double *values)
{
    const bool labels = column == TG_LATE_LABEL;
    if (!(labels ? dataset->shape.has_labels : dataset->shape.has_outcomes)) {
        for (int64_t i = 0; i < count; i++) values[i] = NAN;
        return TG_OK;
    }
    const tg_h5_array *array = labels ? &dataset->labels : &dataset->outcomes;
    int64_t stored = count;
    if (tg_appended_read(&dataset->appended[labels ? TG_APPENDED_LABELS : TG_APPENDED_OUTCOMES], first,
                         &stored, values))
        return TG_FAILED;
    if (read_numbers(array, first, stored, DOUBLES, values)) return dataset->file.status;
    for (int64_t i = 0; i < stored; i++)
        if (labels ? isinf(values[i]) : fabs(values[i]) > FLT_MAX)
            return tg_dataset_refuse(dataset,
                                     tg_fail(TG_BAD_INPUT, "%s[%" PRId64 "] is %s", array->name, first + i,
                                             isinf(values[i]) ? "infinite" : "too large for float32"));
    tg_late_values_apply(&dataset->added_late, column, first, count, values);
    return TG_OK;
}

tg_status tg_dataset_read_labels(tg_dataset *dataset, tg_event first, int64_t count, double *labels)
{
    return read_values(dataset, TG_LATE_LABEL, first, count, labels);
}

tg_status tg_dataset_read_outcomes(tg_dataset *dataset, tg_event first, int64_t count, double *outcomes)
{
    return read_values(dataset, TG_LATE_OUTCOME, first, count, outcomes);
}

tg_status tg_dataset_read_late(tg_dataset *dataset, int64_t first, int64_t count, tg_late_value *changes)
{
    const tg_late_values *added = &dataset->added_late;
    const tg_appended rows = {dataset->late.rows, added->count, .row_bytes = sizeof *changes,
                              .rows = (char *)added->at};
    const tg_status status = tg_appended_read(&rows, first, &count, changes);
    return status ? status : read_numbers(&dataset->late, first, count, DOUBLES, changes);
}

static tg_status refuse_feature(tg_dataset *dataset, const tg_h5_array *array, int64_t row, int64_t column,
                                bool nan)
{
    return tg_dataset_refuse(dataset,
                             tg_fail(TG_BAD_INPUT, "%s[%" PRId64 ", %" PRId64 "] is %s", array->name, row,
                                     column, nan ? "NaN" : "infinite, or too large for float32"));
}

tg_status tg_dataset_read_features(tg_dataset *dataset, tg_feature_kind kind, int64_t first, int64_t count,
                                   float *rows)
{
    const tg_h5_array *array = &dataset->features[kind];
    if (read_numbers(array, first, count, FLOATS, rows)) return dataset->file.status;
    if (are_finite(rows, count * array->columns)) return TG_OK;
    for (int64_t i = 0; i < count * array->columns; i++)
        if (!isfinite(rows[i]))
            return refuse_feature(dataset, array, first + i / array->columns, i % array->columns,
                                  isnan(rows[i]));
    return TG_OK;
}

tg_status tg_dataset_read_packed(tg_dataset *dataset, tg_feature_kind kind, int64_t first, int64_t count,
                                 void *rows)
{
    enum { HALF_MAGNITUDE = 0x7fff, HALF_INFINITY = 0x7c00 };
    const tg_element element =
        kind == TG_EDGE_FEATURES ? dataset->shape.edge_element : dataset->shape.node_element;
    const tg_h5_array *array = &dataset->features[kind];
    const tg_appended *appended = &dataset->appended[TG_APPENDED_FEATURES + kind];
    const int64_t spare = tg_min(count, first + count - array->rows - appended->count),
                  words = tg_packed_words((int)array->columns, element);
    if (spare > 0) {
        count -= spare;
        memset((float *)rows + count * words, 0, (size_t)(spare * words) * sizeof(float));
    }
    if (tg_appended_read(appended, first, &count, rows)) return TG_FAILED;
    if (element == TG_FLOAT32) return tg_dataset_read_features(dataset, kind, first, count, rows);
    if (read_numbers(array, first, count, PACKED, rows)) return dataset->file.status;
    const uint16_t *halves = rows;
    const int64_t stride = tg_round_up(array->columns, 2);
    for (int64_t i = 0; element == TG_FLOAT16 && i < count * stride; i++) {
        const int magnitude = halves[i] & HALF_MAGNITUDE;
        if (magnitude >= HALF_INFINITY)
            return refuse_feature(dataset, array, first + i / stride, i % stride, magnitude > HALF_INFINITY);
    }
    return TG_OK;
}

tg_status tg_dataset_read_unpacked(tg_dataset *dataset, tg_feature_kind kind, int64_t first, int64_t count,
                                   float *packed, float *rows)
{
    const tg_dataset_shape *shape = &dataset->shape;
    const int columns = tg_feature_count(shape, kind);
    const tg_element element = kind == TG_EDGE_FEATURES ? shape->edge_element : shape->node_element;
    const tg_status status = columns ? tg_dataset_read_packed(dataset, kind, first, count, packed) : TG_OK;
    for (int64_t row = 0; !status && row < count; row++, packed += tg_packed_words(columns, element))
        for (int column = 0; column < columns; column++)
            *rows++ = element == TG_FLOAT32 ? packed[column] : tg_unpack(packed, column, element);
    return status;
}
