/* Reads a data set: any HDF5 file that has its arrays, in any numeric type, and any rows that were appended
 * to it in memory. See docs/reference/data-file.md. */
#pragma once

#include "base/element.h"
#include "base/text.h"
#include "base/time.h"
#include "comm/comm.h"
#include "io/hdf5/formats.h"
#include "io/hdf5/late_values.h"

#define TG_TYPE_NAMES "/events/type_name"

/* The widest feature row that is accepted. */
enum { TG_MAX_FEATURES = 1 << 20 };

/* By kind: "edge" or "node", and the array's path in a file. */
extern const char *const tg_feature_kind_names[], *const tg_feature_arrays[];

typedef struct {
    tg_event events; /* at least one */
    tg_node nodes;
    tg_node spare_nodes; /* the last of those, which the file lacks */
    int edge_dim, node_dim;
    tg_element edge_element, node_element;
    int types; /* of its events; 0 if they have none */
    bool has_labels, has_outcomes, has_negatives, has_names;
    bool has_type_names;
    bool has_wide_labels;        /* float32 may round some */
    tg_event train_end, val_end; /* as stored, or -1 */
    tg_clock clock;
    int64_t late_values;
} tg_dataset_shape;

static inline int tg_feature_count(const tg_dataset_shape *shape, tg_feature_kind kind)
{
    return kind == TG_EDGE_FEATURES ? shape->edge_dim : shape->node_dim;
}

typedef struct tg_dataset tg_dataset;

/* Opens a file and checks its checksums, types and shapes. With `comm` it is collective, goes through
 * parallel HDF5, and the ranks agree on the status; with NULL it is this rank's alone. `*opened` is NULL
 * after a failure. */
tg_status tg_dataset_open(tg_dataset **opened, const char *path, const tg_comm *comm);

/* Refuses far more nodes than the events could use. The message completes "PATH declares". */
tg_status tg_dataset_check_node_count(const tg_dataset_shape *shape);

/* Collective if the opening was. Accepts NULL. */
void tg_dataset_close(tg_dataset *dataset);

const tg_dataset_shape *tg_dataset_shape_of(const tg_dataset *dataset);
const char *tg_dataset_path(const tg_dataset *dataset);

/* Collective if the opening was. A digest of all that the file holds of its first events and nodes, but for
 * ids, negatives and candidates. Appending to the file leaves it as it is, unless that widens a type. */
tg_status tg_dataset_digest(tg_dataset *dataset, tg_event events, tg_node nodes, uint64_t *digest);

/* From now on the data set is only its first events and nodes, with this stored split. */
void tg_dataset_narrow(tg_dataset *dataset, tg_event events, tg_node nodes, tg_event train_end,
                       tg_event val_end);

/* From now on it has only its first `types`, or none for 0; and without `outcomes`, none of those. */
void tg_dataset_narrow_columns(tg_dataset *dataset, int types, bool outcomes);

/* From now on it has this many more nodes, which are in no event and whose packed features are zeros. */
void tg_dataset_add_spare_nodes(tg_dataset *dataset, tg_node count);

/* A run of events, by columns. */
typedef struct {
    tg_node *sources, *destinations;
    tg_stamp *stamps;
    double *labels;  /* unused without labels */
    float *features; /* [count, edge_dim] */
    int64_t capacity;
    tg_type *types; /* these two are unused where the data set has none */
    double *outcomes;
} tg_event_columns;

/* Adds events, which are valid and no earlier than the last, and new nodes with their features, in memory
 * alone. The new nodes take the numbers of any spare ones, which move on. The types grow to the highest that
 * occurs. A failure changes nothing. Not collective. */
tg_status tg_dataset_append(tg_dataset *dataset, const tg_event_columns *events, int64_t count,
                            const float *node_features, tg_node nodes);

/* Moves most of what was added from memory to temporary files, where it can still be read. What a failure
 * leaves stays in memory. Not collective. */
tg_status tg_dataset_spill(tg_dataset *dataset);

/* Changes labels and outcomes, in memory alone, once there is room for that many changes. Not collective. */
tg_status tg_dataset_reserve_late(tg_dataset *dataset, int64_t count);
void tg_dataset_add_late(tg_dataset *dataset, const tg_late_values *changes);

/* Readers of rows [first, first + count), none of them collective. Each refuses the first bad value by its
 * place: a node out of range, a time that isn't finite or is before the previous event's, a feature that
 * isn't finite as a float32, an infinite label or outcome, a type out of range. A label or an outcome of NaN
 * is a missing one. Where the data set has none, all are missing, and all types are 0. */
typedef enum { TG_SOURCES, TG_DESTINATIONS, TG_NEGATIVES } tg_node_column;
tg_status tg_dataset_read_nodes(tg_dataset *dataset, tg_node_column column, tg_event first, int64_t count,
                                tg_node *nodes);
tg_status tg_dataset_read_times(tg_dataset *dataset, tg_event first, int64_t count, tg_time *times);
tg_status tg_dataset_read_labels(tg_dataset *dataset, tg_event first, int64_t count, double *labels);
tg_status tg_dataset_read_outcomes(tg_dataset *dataset, tg_event first, int64_t count, double *outcomes);
tg_status tg_dataset_read_types(tg_dataset *dataset, tg_event first, int64_t count, tg_type *types);
tg_status tg_dataset_read_late(tg_dataset *dataset, int64_t first, int64_t count, tg_late_value *changes);
tg_status tg_dataset_read_features(tg_dataset *dataset, tg_feature_kind kind, int64_t first, int64_t count,
                                   float *rows); /* of the file alone */

/* Features in their tg_element, each row tg_packed_words long. */
tg_status tg_dataset_read_packed(tg_dataset *dataset, tg_feature_kind kind, int64_t first, int64_t count,
                                 void *rows);

/* The same as floats. `packed` is room for them as they are. */
tg_status tg_dataset_read_unpacked(tg_dataset *dataset, tg_feature_kind kind, int64_t first, int64_t count,
                                   float *packed, float *rows);

/* A time as the data set has it. */
tg_short_text tg_stamp_text(tg_clock clock, tg_time time);
