/* What a rank owns of a data set: its nodes' events in both roles, their features and their memory, and the
 * features of the events that they are the source of. */
#pragma once

#include "graph/history.h"
#include "graph/pool.h"
#include "io/features.h"
#include "store/placement.h"
#include "store/similar.h"
#include "store/table.h"

typedef struct {
    tg_graph_view view; /* the device's */
    tg_graph host;      /* empty where the device has a copy, unless there is a history */
    tg_history history; /* if it was asked for */
} tg_adjacency;

typedef struct {
    tg_partition partition;
    tg_adjacency all, kept; /* the second only if nodes are held out: the training events without them */
    tg_table memory, features[TG_FEATURE_KINDS]; /* packed */
    tg_feature_file *files[TG_FEATURE_KINDS];    /* for features that stay on disk, whose table has no rows */
    tg_similarity similarity;
    tg_placement placement;

    tg_event *featured; /* the event of each row of edge features; NULL if that is the row itself */
    tg_arena host, places[TG_PLACES];
} tg_shard;

typedef struct {
    tg_partition partition; /* whose table is borrowed */
    int memory_width;
    tg_placement_wish placement;
    bool features_on_disk;
    bool skips[TG_FEATURE_KINDS]; /* those that the model doesn't read */
    bool directed;                /* lists an event with its source alone */
    bool history;
    const tg_pool *held_out; /* or NULL */
    tg_event train_end;
    bool similarity;
} tg_shard_settings;

/* Collective. Every rank reads a slice of the file and ends up with its part; the memory is zero. Any bad
 * value in the file is refused. Destroy the zeroed `shard` whatever the status. */
tg_status tg_shard_load(tg_shard *shard, tg_dataset *dataset, const tg_shard_settings *settings,
                        tg_backend *backend, const tg_comm *comm);
void tg_shard_destroy(tg_shard *shard);

static inline const tg_adjacency *tg_shard_adjacency(const tg_shard *shard, bool training)
{
    return training && shard->kept.view.spans ? &shard->kept : &shard->all;
}

/* The row of an event's features, on its source's owner. */
tg_row tg_shard_event_row(const tg_shard *shard, tg_event event);

/* Queues a return to the start of the stream. */
void tg_shard_clear_memory(const tg_shard *shard, tg_backend *backend);
