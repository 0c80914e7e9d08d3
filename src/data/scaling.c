#include "data/scaling.h"

#include <float.h>
#include <math.h>
#include <zlib.h>

#include "data/feature_choice.h"
#include "data/statistics.h"
#include "io/hdf5/h5.h"
#include "io/hdf5/times.h"
#include "io/text/types.h"

static const float most_scales = 1e4F; /* a value is clipped this far from the center */

/* ---- In a checkpoint ---- */

static const tg_saved_array unit_array = {"/scaling/time_unit", "value", TG_SAVED_DOUBLE, 1, 0};
static const tg_saved_array window_array = {"/scaling/window", "value", TG_SAVED_DOUBLE, 1, 0};

static const tg_saved_array types_array = {"/scaling/types", "value", TG_SAVED_INTEGER, 1, 0};
static const tg_saved_array names_array = {"/scaling/type_names", "checksum", TG_SAVED_INTEGER, 1, 0};
static const tg_saved_array outcomes_array = {"/scaling/outcomes",
                                              "statistic: center scale, column: label outcome",
                                              TG_SAVED_FLOAT, 2, TG_OUTCOME_COLUMNS};

static tg_saved_array features_array(const tg_scaling *scaling, tg_feature_kind kind)
{
    const int columns = scaling->features[kind].columns;
    return (tg_saved_array){kind == TG_EDGE_FEATURES ? "/scaling/edge_features" : "/scaling/node_features",
                            "statistic: center scale, feature", TG_SAVED_FLOAT, columns ? 2 : 0, columns};
}

static tg_saved_array summarized_array(const tg_scaling *scaling)
{
    return (tg_saved_array){"/scaling/summarized", "summary: feature", TG_SAVED_INTEGER,
                            scaling->summarized_count, 0};
}

void tg_scaling_save(const tg_scaling *scaling, tg_checkpoint *file)
{
    tg_checkpoint_put(file, &unit_array, &scaling->time_unit);
    if (scaling->window > 0) tg_checkpoint_put(file, &window_array, &scaling->window);
    if (scaling->types) tg_checkpoint_put(file, &types_array, &scaling->types);
    if (scaling->types) tg_checkpoint_put(file, &names_array, &scaling->type_names);
    const tg_saved_array summarized = summarized_array(scaling);
    tg_checkpoint_put(file, &summarized, scaling->summarized);
    if (scaling->has_outcomes) tg_checkpoint_put(file, &outcomes_array, scaling->outcomes);
    for (tg_feature_kind kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        const tg_saved_array array = features_array(scaling, kind);
        tg_checkpoint_put(file, &array, scaling->features[kind].center);
    }
}

/* Sets `*found` if that checkpoint has the array, in that shape. */
static tg_status recall(const char *origin, const tg_saved_array *array, void *values, bool *found)
{
    tg_checkpoint *file = NULL;
    tg_saved_array stored = {.name = array->name};
    tg_status status = origin ? tg_checkpoint_open(&file, origin, NULL) : TG_OK;
    if (origin && !status) tg_checkpoint_measure(file, &stored);
    *found = stored.rows == array->rows && stored.columns == array->columns;
    if (*found) status = tg_checkpoint_get(file, array, values);
    return tg_checkpoint_close(file, status);
}

/* ---- Time ---- */

static tg_status find_times(tg_scaling *scaling, const tg_scaling_sources *from)
{
    const tg_scaling_settings *s = from->settings;
    const char *origin = from->checkpoint;
    tg_times times = {.dataset = from->dataset};
    scaling->tick = tg_times_tick(&times, 0, from->train_end);
    if (scaling->tick == 0) scaling->tick = 1; /* there are no spans but 0 */
    scaling->time_unit = s->time_unit > 0 ? s->time_unit : scaling->tick;
    bool found = false;
    tg_status status = times.status;
    if (!status && s->time_unit <= 0) status = recall(origin, &unit_array, &scaling->time_unit, &found);
    if (!status && s->auto_window) status = recall(origin, &window_array, &scaling->window, &found);
    return status;
}

/* A window that is a large part of the stream says little of how recent a neighbour is. A quarter more keeps
 * its edge off the grid of coarse times. */
tg_status tg_scaling_find_window(tg_scaling *scaling, const tg_gaps *training, double share, double span,
                                 const tg_comm *comm)
{
    if (scaling->window > 0) return TG_OK;
    double gap = 0;
    const tg_status status = tg_gaps_quantile(training, share, false, comm, &gap);
    scaling->window = 1.25 * fmin(gap, fmax(span / 10, scaling->tick));
    return status;
}

/* ---- Types ---- */

static tg_status find_types(tg_scaling *scaling, const tg_scaling_sources *from)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(from->dataset);
    scaling->types = shape->types;
    if (!scaling->types) return TG_OK;
    tg_type_names types = {0};
    tg_h5_file file;
    tg_status status = tg_h5_open(&file, tg_dataset_path(from->dataset), NULL);
    if (!status) status = tg_type_names_load(&types, &file, shape);
    status = tg_h5_close(&file, status);
    if (!status) status = recall(from->checkpoint, &types_array, &scaling->types, &(bool){false});
    for (int32_t i = 0; !status && i < tg_min(scaling->types, types.names.count); i++) {
        const char *name = tg_dictionary_text(&types.names, i);
        scaling->type_names =
            (int64_t)crc32_z((uLong)scaling->type_names, (const Bytef *)name, strlen(name) + 1);
    }
    tg_dictionary_destroy(&types.names);
    return status;
}

tg_status tg_scaling_check_types(const tg_scaling *scaling, const char *checkpoint, const tg_comm *comm)
{
    int64_t theirs = 0;
    bool found = false;
    tg_status status = comm->rank ? TG_OK : recall(checkpoint, &names_array, &theirs, &found);
    if (!status && found && theirs != scaling->type_names)
        status =
            tg_fail(TG_BAD_INPUT,
                    "{init}: the types of %s have other names than this data set's, or another order, so "
                    "one would be taken for another; append the new events to that run's data set",
                    checkpoint);
    return tg_comm_agree(comm, status);
}

/* ---- Labels and outcomes ---- */

static tg_status find_outcomes(tg_scaling *scaling, const tg_scaling_sources *from)
{
    bool found = false;
    tg_status status = recall(from->checkpoint, &outcomes_array, scaling->outcomes, &found);
    const tg_outcome_column first =
        tg_dataset_shape_of(from->dataset)->has_labels ? TG_LABEL_COLUMN : TG_OUTCOME_COLUMN;
    for (tg_outcome_column column = first; !status && !found && column < TG_OUTCOME_COLUMNS; column++)
        status =
            tg_measure_outcomes(from, column, &scaling->outcomes[0][column], &scaling->outcomes[1][column]);
    return status;
}

/* ---- Features ---- */

static tg_status find_summarized(tg_scaling *scaling, const tg_scaling_sources *from)
{
    const tg_saved_array array = summarized_array(scaling);
    bool found = !array.rows;
    const tg_status status = found ? TG_OK : recall(from->checkpoint, &array, scaling->summarized, &found);
    if (status || found) return status;
    return tg_features_choose_summarized(from, scaling->dropped[TG_EDGE_FEATURES], scaling->summarized);
}

static tg_status find_features(tg_scaling *scaling, const tg_scaling_sources *from)
{
    const char *origin = from->checkpoint;
    const char *dropped = from->settings->dropped;
    tg_status status = dropped ? tg_features_mark_dropped(from->dataset, dropped, scaling->dropped) : TG_OK;
    for (tg_feature_kind kind = 0; !status && kind < TG_FEATURE_KINDS; kind++) {
        const tg_saved_array array = features_array(scaling, kind);
        bool found = !array.rows;
        if (!found) status = recall(origin, &array, scaling->features[kind].center, &found);
        if (!status && !found)
            status = tg_measure_features(from, kind, scaling->features[kind].center,
                                         scaling->features[kind].scale);
    }
    return status ? status : find_summarized(scaling, from);
}

/* ---- All of it ---- */

tg_status tg_scaling_find(tg_scaling *scaling, const tg_scaling_sources *from, const tg_comm *comm)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(from->dataset);
    for (tg_feature_kind kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        scaling->dropped[kind] = tg_arena_take(&scaling->arena, tg_feature_count(shape, kind), sizeof(bool));
        const int columns = from->settings->robust ? from->columns[kind] : 0;
        float *both = tg_arena_take(&scaling->arena, 2 * (int64_t)columns, sizeof *both);
        scaling->features[kind].columns = columns;
        scaling->features[kind].center = both;
        scaling->features[kind].scale = both ? both + columns : NULL;
    }
    tg_status status = tg_arena_status(&scaling->arena, "the features' statistics");
    scaling->has_outcomes = from->outcomes && from->settings->robust;
    scaling->summarized_count = from->summarized;
    if (!status && !comm->rank) status = find_times(scaling, from);
    if (!status && !comm->rank) status = find_types(scaling, from);
    if (!status && !comm->rank && scaling->has_outcomes) status = find_outcomes(scaling, from);
    status = tg_comm_agree(comm, status || comm->rank ? status : find_features(scaling, from));
    if (status) return status;
    double *const spans[] = {&scaling->tick, &scaling->time_unit, &scaling->window};
    for (int i = 0; i < TG_COUNT(spans); i++) tg_comm_broadcast(comm, spans[i], sizeof *spans[i], 0);
    tg_comm_broadcast(comm, &scaling->types, sizeof scaling->types, 0);
    tg_comm_broadcast(comm, &scaling->type_names, sizeof scaling->type_names, 0);
    tg_comm_broadcast(comm, scaling->summarized, sizeof scaling->summarized, 0);
    tg_comm_broadcast(comm, scaling->outcomes, sizeof scaling->outcomes, 0);
    for (tg_feature_kind kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        tg_comm_broadcast(comm, scaling->dropped[kind], (size_t)tg_feature_count(shape, kind) * sizeof(bool),
                          0);
        tg_comm_broadcast(comm, scaling->features[kind].center,
                          2 * (size_t)scaling->features[kind].columns * sizeof(float), 0);
    }
    return TG_OK;
}

void tg_scaling_fill_table(const tg_scaling *scaling, tg_feature_kind kind, int columns, float *table)
{
    float *center = table, *factor = center + columns, *limit = factor + columns;
    const bool robust = scaling->features[kind].columns;
    for (int j = 0; j < columns; j++) {
        const float scale = robust ? scaling->features[kind].scale[j] : 1;
        center[j] = robust ? scaling->features[kind].center[j] : 0;
        factor[j] = scale > 0 ? fminf(FLT_MAX, 1 / scale) : FLT_MAX;
        limit[j] = !robust ? FLT_MAX : scale > 0 ? most_scales : 1;
        if (scaling->dropped[kind][j]) center[j] = factor[j] = 0;
    }
}

static float robustly(double value, float center, float scale)
{
    const double distance = value - center;
    if (isnan(distance) || distance == 0) return (float)distance;
    return (float)asinh(scale > 0 ? fmax(-most_scales, fmin(most_scales, distance / scale))
                                  : copysign(1, distance));
}

float tg_scale_outcome(const tg_scaling *scaling, tg_outcome_column column, double value)
{
    if (!scaling->has_outcomes) return (float)value;
    return robustly(value, scaling->outcomes[0][column], scaling->outcomes[1][column]);
}

float tg_scale_feature(const tg_scaling *scaling, int column, float value)
{
    const tg_feature_kind kind = TG_EDGE_FEATURES;
    if (scaling->dropped[kind][column]) return 0;
    return scaling->features[kind].columns ? robustly(value, scaling->features[kind].center[column],
                                                      scaling->features[kind].scale[column])
                                           : value;
}

void tg_scaling_destroy(tg_scaling *scaling)
{
    tg_arena_release(&scaling->arena);
}
