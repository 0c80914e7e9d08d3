/* What a rank owns of a data set: its nodes' events in both roles, their features and their memory, and the
 * features of the events that they are the source of. */
#pragma once

#include "graph/pool.h"
#include "io/features.h"
#include "store/adjacency.h"
#include "store/placement.h"
#include "store/ring.h"
#include "store/similar.h"
#include "store/table.h"

typedef struct {
    tg_partition partition;
    tg_adjacency all, kept; /* the second only if nodes are held out: the training events without them */
    tg_table memory, features[TG_FEATURE_KINDS]; /* packed */
    tg_feature_file *files[TG_FEATURE_KINDS];    /* for features that stay on disk, whose table has no rows */
    tg_scaler scalers[TG_FEATURE_KINDS];         /* of those that are scaled as they are loaded */
    tg_node first_spare;                         /* the nodes from this one on have no features */
    tg_similarity similarity;
    tg_placement placement;

    tg_event first, end; /* the events that the ranks hold */
    tg_ring ring;        /* of the edge features */
    bool directed, features_on_disk;
    tg_degrees tally; /* of the events that are coming or going */
    tg_arena host, counters, places[TG_PLACES];
} tg_shard;

/* For a shard that grows, which has no held-out nodes. */
typedef struct {
    tg_event first, end; /* the events that it begins with */
    int64_t most;        /* that the ranks expect to hold at once; 0 for a shard that has all, and stays so */
} tg_growth;

typedef struct {
    tg_partition partition; /* whose table is borrowed */
    int memory_width;
    tg_placement_choice placement;
    bool features_on_disk;
    bool skips[TG_FEATURE_KINDS]; /* those that the model doesn't read */
    tg_scaler scalers[TG_FEATURE_KINDS];
    bool directed; /* lists an event with its source alone */
    bool history;
    const tg_pool *held_out; /* or NULL */
    tg_event train_end;
    bool similarity;
    tg_growth growth;
} tg_shard_settings;

/* Collective. Every rank reads a slice of the file and ends up with its part; the memory is zero. Any bad
 * value in the file is refused. Destroy the zeroed `shard` whatever the status. */
tg_status tg_shard_load(tg_shard *shard, tg_dataset *dataset, const tg_shard_settings *settings,
                        tg_backend *backend, const tg_comm *comm);
void tg_shard_destroy(tg_shard *shard);

/* For a shard that grows, while the device is idle. Collective, with an agreed status. They take the events
 * up to `end`, and let those before `first` go, each at an amortised cost proportional to their number; a
 * history adds a pass over the entries of the nodes that those events have. Views made before are stale. */
tg_status tg_shard_append(tg_shard *shard, tg_dataset *dataset, tg_event end, tg_backend *backend,
                          const tg_comm *comm);
tg_status tg_shard_release(tg_shard *shard, tg_dataset *dataset, tg_event first, tg_backend *backend,
                           const tg_comm *comm);

static inline const tg_adjacency *tg_shard_adjacency(const tg_shard *shard, bool training)
{
    return training && shard->kept.view.spans ? &shard->kept : &shard->all;
}

/* The row of an event's features, on its source's owner. */
tg_row tg_shard_event_row(const tg_shard *shard, tg_event event);

/* Queues a return to the start of the stream. */
void tg_shard_clear_memory(const tg_shard *shard, tg_backend *backend);
