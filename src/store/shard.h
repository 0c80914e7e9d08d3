/* What a rank owns of a data set: its nodes' events in both roles, their features and their memory, and the
 * features of the events that they are the source of. */
#pragma once

#include "graph/graph.h"
#include "io/features.h"
#include "store/placement.h"
#include "store/similar.h"
#include "store/table.h"

typedef struct {
    tg_partition partition;
    tg_graph_view graph;                         /* the device's */
    tg_table memory, features[TG_FEATURE_KINDS]; /* packed */
    tg_feature_file *files[TG_FEATURE_KINDS];    /* for features that stay on disk, whose table has no rows */
    tg_similarity similarity;
    tg_placement placement;

    tg_graph host_graph; /* empty where the device has a copy */
    tg_event *featured;  /* the event of each row of edge features; NULL if that is the row itself */
    tg_arena host, places[TG_PLACES];
} tg_shard;

typedef struct {
    tg_partition partition; /* whose table is borrowed */
    int memory_width;
    tg_placement_wish placement;
    bool features_on_disk;
    tg_event similar_until; /* finds the similarity over the events before this one, if any */
} tg_shard_settings;

/* Collective. Every rank reads a slice of the file and ends up with its part; the memory is zero. Any bad
 * value in the file is refused. Destroy the zeroed `shard` whatever the status. */
tg_status tg_shard_load(tg_shard *shard, tg_dataset *dataset, const tg_shard_settings *settings,
                        tg_backend *backend, const tg_comm *comm);
void tg_shard_destroy(tg_shard *shard);

/* The row of an event's features, on its source's owner. */
tg_row tg_shard_event_row(const tg_shard *shard, tg_event event);

/* Queues a return to the start of the stream. */
void tg_shard_clear_memory(const tg_shard *shard, tg_backend *backend);
