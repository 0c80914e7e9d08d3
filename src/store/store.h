/* What a rank owns of a data set: its nodes' events in both roles, their features and their memory, and the
 * features of the events that they are the source of. Create it, load it, and then let it grow.
 *
 * Whatever returns a status is collective, and the ranks agree on it. It needs an idle device. */
#pragma once

#include "data/data.h"
#include "io/hdf5/features.h"
#include "io/run/index.h"
#include "models/model.h"
#include "store/adjacency.h"
#include "store/placement.h"
#include "store/replica.h"
#include "store/ring.h"
#include "store/similar.h"
#include "store/sliced_memory.h"

typedef struct {
    const char *partition; /* a method's name, or a table's path */
    tg_placement_choice placement;
    bool features_on_disk;
    bool directed; /* lists an event with its source alone */
    tg_index_settings index;
} tg_store_settings;

/* What a store is to hold. Zeroed, it is the graph and all features as they are. */
typedef struct {
    tg_memory_shape memory;
    tg_row version_rows;          /* of memory, for evaluation: see plan/versions.h */
    bool skips[TG_FEATURE_KINDS]; /* features that the model doesn't read */
    bool history, by_relation, similarity;
    struct {
        tg_value_columns columns;
        const tg_scaling *scaling;
        const tg_labels *labels;
    } values;

    const tg_scaling *scaling; /* of the features, or NULL */
    int scale_variant;
    bool scaled_in_steps[TG_FEATURE_KINDS]; /* and so held as they are */

    const tg_pool *held_out; /* or NULL */
    tg_event train_end;
    uint64_t fingerprint; /* of the events, which a stored partition must have too */
} tg_store_contents;

/* What a model needs of loaded data, which it borrows. */
tg_store_contents tg_store_contents_for(const tg_model *model, const tg_data *data);

typedef struct tg_store {
    const tg_comm *comm;
    tg_backend *backend;
    tg_dataset *dataset;
    tg_store_settings settings;
    tg_store_contents contents;
    tg_partition partition;
    tg_placement placement;

    tg_event first, end;    /* the events that the ranks hold */
    tg_event indexed_end;   /* of those that were loaded from the index */
    tg_adjacency all, kept; /* the second only if nodes are held out: the training events without them */
    tg_ring ring;           /* of the edge features */

    tg_table memory, features[TG_FEATURE_KINDS]; /* packed; those by node may have rows to spare */
    tg_feature_file *files[TG_FEATURE_KINDS];    /* for features that stay on disk, whose table has no rows */
    tg_scaler scalers[TG_FEATURE_KINDS];
    tg_node first_spare; /* the nodes from this one on have no features */
    tg_similarity similarity;

    /* For passes over time slices. */
    tg_replica replica;
    tg_sliced_memory sliced;

    bool is_incomplete; /* tg_store_retain has failed, and it can only be destroyed */
    tg_degrees tally;   /* of the events that are coming or going */
    tg_workspace workspace;
    tg_arena counters, memory_arena, feature_arena;
} tg_store;

/* Chooses the nodes' owners, and holds nothing yet, so that an engine can take its memory first. The data
 * set, the backend and `comm` are borrowed. Destroy the zeroed `store` whatever the status. */
tg_status tg_store_create(tg_store *store, tg_dataset *dataset, const tg_store_settings *settings,
                          tg_store_contents contents, tg_backend *backend, const tg_comm *comm);
void tg_store_destroy(tg_store *store);

/* Places the tables, and takes in the nodes and the events [first, end): every rank reads a slice of them,
 * and ends up with its part. The memory is zero, and any bad value is refused. `expected` is the most events
 * that it will hold at once, if it is known to grow, or else 0. It may grow beyond that. The
 * graph comes from the index, as far as that has it. */
tg_status tg_store_load(tg_store *store, tg_event first, tg_event end, int64_t expected);

/* Takes in any nodes that the data set has gained, and its events up to `end`. The amortised cost is
 * proportional to their number; a history adds a pass over the entries of those events' nodes. Views made
 * before are stale. */
tg_status tg_store_append(tg_store *store, tg_event end);

/* For events whose labels or outcomes have changed in the data set. All ranks give the same ones. */
tg_status tg_store_reload_values(tg_store *store, const tg_event *events, int64_t count);

/* Makes `first` the oldest event that it holds. Letting events go costs as taking them in does. Going back
 * loads all of them again. */
tg_status tg_store_retain(tg_store *store, tg_event first);

static inline const tg_adjacency *tg_store_adjacency(const tg_store *store, bool training)
{
    return training && store->kept.view.spans ? &store->kept : &store->all;
}

static inline tg_index tg_store_index(const tg_store *store)
{
    return (tg_index){store->settings.index, store->dataset, store->comm, store->backend->host_threads};
}

/* The row of an event's features, on its source's owner. */
tg_row tg_store_event_row(const tg_store *store, tg_event event);

/* Whether the edge features that this rank owns are on its device, as floats that a step could read there. */
bool tg_store_has_features_at_hand(const tg_store *store);

/* Whether events write to its table of memory. That may hold learned vectors instead, which only training
 * changes.
 */
static inline bool tg_store_has_memory(const tg_store *store)
{
    return store->contents.memory.mail_width;
}

/* The memory that a pass over these batches uses. */
tg_memory_view tg_store_memory_for(const tg_store *store, const tg_batches *batches);

static inline int tg_most_batches_together(const tg_data_settings *data)
{
    return (int)tg_min(data->batch_size / data->eval_batch_size, TG_MOST_TIME_SLICES);
}

/* Whether evaluation scores several batches in a step. With a memory, that pays if the updater, which then
 * runs twice, is the smaller part of the model. */
static inline bool tg_scores_batches_together(const tg_model_settings *model, const tg_data_settings *data)
{
    return tg_most_batches_together(data) > 1 && !tg_has(model, TG_LOOKS_UP_PAIRS) &&
           (model->hops || !tg_has(model, TG_HAS_MEMORY));
}

/* Queues a return to the start of the stream. */
void tg_store_clear_memory(const tg_store *store);
