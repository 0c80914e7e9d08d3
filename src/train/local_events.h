/* The events that this rank trains on and scores, by their local index, and the sets that negatives are drawn
 * from. */
#pragma once

#include "graph/pool.h"
#include "train/distribution.h"
#include "train/plan/queries.h"
#include "train/split.h"

/* The last three are for evaluation: training under them draws as TG_NEGATIVES_RANDOM does. */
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
} tg_local_events_settings;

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
    tg_distribution distribution;
    tg_interaction *events;               /* by local index */
    tg_event forgotten, admitted, loaded; /* the ends of the released, the trainable and the held events */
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
} tg_local_events;

/* Collective. Destroy the zeroed `local` whatever the status. */
tg_status tg_local_events_load(tg_local_events *local, tg_dataset *dataset,
                               const tg_local_events_settings *settings, const tg_comm *comm);
void tg_local_events_destroy(tg_local_events *local);

/* For a set of events that grows. Extending loads the events up to `end`, so that they can be scored.
 * Admitting lets training see those up to `end`. Both are collective. Forgetting frees the events before
 * `first`. */
tg_status tg_local_events_extend(tg_local_events *local, tg_dataset *dataset, tg_event end,
                                 const tg_comm *comm);
void tg_local_events_admit(tg_local_events *local, tg_event end, const tg_comm *comm);
void tg_local_events_forget(tg_local_events *local, tg_event first);

static inline bool tg_local_events_keeps(const tg_local_events *local, const tg_interaction *event)
{
    return !tg_pool_has(&local->held_out, event->source) &&
           !tg_pool_has(&local->held_out, event->destination);
}

/* Negative number `k` of the event at `place`, under the key of a pass. */
tg_node tg_local_events_negative(const tg_local_events *local, int64_t place, int k, uint64_t key,
                                 bool training);

/* Makes a query of each of this rank's events in [first, end). Its candidates are its destination, and as
 * many negatives as the queries' width leaves room for. Training leaves out the events of held-out nodes. */
void tg_local_events_make_queries(const tg_local_events *local, tg_event first, tg_event end, uint64_t key,
                                  bool training, tg_queries *queries);
