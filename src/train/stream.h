/* The events that a rank trains on and scores. */
#pragma once

#include "graph/pool.h"
#include "train/dealing.h"
#include "train/plan/questions.h"
#include "train/split.h"

/* The last three only judge: training under them draws as TG_NEGATIVES_RANDOM does. */
typedef enum {
    TG_NEGATIVES_RANDOM,
    TG_NEGATIVES_NODES,
    TG_NEGATIVES_STORED,
    TG_NEGATIVES_HISTORICAL,
    TG_NEGATIVES_INDUCTIVE,
    TG_NEGATIVES_ALL
} tg_negatives;
extern const char *const tg_negatives_names[];

typedef struct {
    tg_node source, destination;
    tg_time time;
    tg_node negative; /* if stored */
} tg_interaction;

typedef struct {
    int64_t batch_size;
    tg_negatives negatives;
    bool keeps_collisions;    /* a drawn negative may be the true destination */
    bool draws_trained_nodes; /* TG_NEGATIVES_NODES trains on the training split's nodes alone */
    double fallback_pace;     /* for a training split with a single time */
    /* Negatives and held-out nodes come from the split's events and from this many nodes, which a data set
     * that has grown has more of. */
    tg_split split;
    tg_node nodes;
    bool grows;            /* it begins with the split's events alone, and has room for the data set's */
    double held_out_share; /* of those nodes, chosen among those with events after training */
    uint64_t held_out_seed;
} tg_stream_settings;

/* A class for each of a rank's events, and each class's weight in the loss. See train/labels.h. */
typedef struct {
    int classes;
    double *values; /* by class, ascending: the label that it stands for */
    float *weights;
    uint64_t *counts; /* of the training split's events */
    int commonest;
    tg_row *of_place; /* TG_NO_ROW without a label, and `classes` for a label that training never saw */
} tg_labels;

typedef struct {
    tg_dealing dealing;
    tg_interaction *events;               /* by place */
    tg_event forgotten, admitted, loaded; /* how far it has let events go, may train on them, and has them */
    tg_labels labels;                     /* if they were loaded */
    tg_negatives negatives;
    bool has_negatives; /* one stored for each event */
    bool keeps_collisions, draws_trained_nodes;
    tg_node nodes;
    tg_pool train_destinations, destinations;
    tg_pool held_out, trained; /* the nodes that training may not see, and those that it does */
    double kept_share;         /* of the training split's events: those without a held-out node */
    uint64_t fingerprint;      /* of all events' endpoints and times, the same on any number of ranks */
    double span, pace;         /* of all events' times; and the training split's time per event */
    tg_arena arena;
} tg_stream;

/* Collective. Destroy the zeroed `stream` whatever the status. */
tg_status tg_stream_load(tg_stream *stream, tg_dataset *dataset, const tg_stream_settings *settings,
                         const tg_comm *comm);
void tg_stream_destroy(tg_stream *stream);

/* For a stream that grows. The first two are collective. It takes the events up to `end`, to be scored; lets
 * training see those up to `end`; and gives back the memory of those before `first`. */
tg_status tg_stream_extend(tg_stream *stream, tg_dataset *dataset, tg_event end, const tg_comm *comm);
void tg_stream_admit(tg_stream *stream, tg_event end, const tg_comm *comm);
void tg_stream_forget(tg_stream *stream, tg_event first);

static inline bool tg_stream_keeps(const tg_stream *stream, const tg_interaction *event)
{
    return !tg_pool_has(&stream->held_out, event->source) &&
           !tg_pool_has(&stream->held_out, event->destination);
}

/* Negative number `k` of the event at `place`, under the key of a pass. */
tg_node tg_stream_negative(const tg_stream *stream, int64_t place, int k, uint64_t key, bool training);

/* Asks about this rank's events in [first, end), each with its destination and as many negatives as the
 * questions' width leaves room for. Training leaves out those that it may not see. */
void tg_stream_pose(const tg_stream *stream, tg_event first, tg_event end, uint64_t key, bool training,
                    tg_questions *questions);
