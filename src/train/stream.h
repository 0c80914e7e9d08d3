/* The events that a rank trains on and scores.
 *
 * The stream is dealt to the ranks in turn, in runs of the batch size over the ranks. A full step then has
 * one run's worth for each rank wherever it begins, so the dealing holds for every split and epoch. */
#pragma once

#include "train/pool.h"
#include "train/split.h"

typedef enum { TG_NEGATIVES_RANDOM, TG_NEGATIVES_NODES, TG_NEGATIVES_STORED } tg_negatives;
extern const char *const tg_negatives_names[];

typedef struct {
    tg_node source, destination;
    tg_time time;
    tg_node negative; /* if stored */
} tg_interaction;

typedef struct {
    int64_t run;
    int rank, ranks;
} tg_dealing;

/* How many of the events before `event` are the rank's: so, the place among its events of the next one. */
int64_t tg_dealt_before(tg_dealing dealing, tg_event event);

/* The event at a place among the rank's. */
tg_event tg_dealt_event(tg_dealing dealing, int64_t place);

typedef struct {
    tg_dealing dealing;
    tg_interaction *events; /* by place */
    tg_negatives negatives;
    tg_node nodes;
    tg_pool train_destinations, destinations;
    uint64_t fingerprint; /* of all events' endpoints and times, the same on any number of ranks */
    tg_arena arena;
} tg_stream;

/* Collective. Destroy the zeroed `stream` whatever the status. */
tg_status tg_stream_load(tg_stream *stream, tg_dataset *dataset, const tg_split *split, int64_t batch_size,
                         tg_negatives negatives, const tg_comm *comm);
void tg_stream_destroy(tg_stream *stream);

/* The negative of the event at `place`, under the key of a pass. */
tg_node tg_stream_negative(const tg_stream *stream, int64_t place, uint64_t key, bool training);
