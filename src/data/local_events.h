/* The events that this rank trains on and scores, and the sets of nodes that all ranks' events have. */
#pragma once

#include <math.h>

#include "data/distribution.h"
#include "data/labels.h"
#include "graph/pool.h"
#include "graph/sample.h"

typedef struct {
    tg_node source, destination;
    tg_time time;
    union {
        tg_node negative; /* the stored one, if those are loaded */
        tg_row truth;     /* or its class, as tg_labels_class_of gives it */
        double value;     /* or its label itself */
    };
    tg_type type;
} tg_interaction;

/* An event as it is held. */
typedef struct __attribute__((packed)) {
    tg_time time;
    uint64_t source : TG_NODE_BITS, destination : TG_NODE_BITS;
} tg_packed_event;

/* The owner sets the first four fields, and zeroes the rest. */
typedef struct {
    tg_distribution distribution;
    const tg_labels *labels;
    bool has_negatives; /* one is stored for each event, and is loaded */
    struct {
        int64_t first, end;
    } withheld; /* the local indices of the events whose labels count as missing */

    tg_packed_event *events; /* by local index, from `first_held` on */
    tg_node *extras;         /* likewise, with stored negatives or labels: the bits of those */
    tg_type *types;          /* likewise, if the events have any */
    int64_t first_held, capacity, extra_capacity, type_capacity;
    tg_event admitted,
        loaded;           /* the ends of the events that training may see, and of those that are loaded */
    uint64_t fingerprint; /* of the endpoints and times of all loaded events, on any number of ranks */
    bool has_new_labels;  /* that are of no class, among those */

    tg_pool sources, destinations;                      /* of the loaded events */
    tg_pool held_out;                                   /* the nodes that training may not see */
    tg_pool trained, train_sources, train_destinations; /* those of the events that it does */
    tg_arena arena;
} tg_local_events;

void tg_local_events_destroy(tg_local_events *local);

/* Collective, with an agreed status. Loads the events up to `end`, so that they can be scored. */
tg_status tg_local_events_extend(tg_local_events *local, tg_dataset *dataset, tg_event end,
                                 const tg_comm *comm);

/* All that a trained model needs of a data set's first events, until it goes through them. */
typedef struct {
    tg_event events;
    uint64_t fingerprint;
    uint64_t *words[3]; /* of the sources, the destinations, and the nodes of training */
    int64_t word_count;
} tg_event_summary;

/* Of the loaded events. It borrows. */
tg_event_summary tg_local_events_summary(const tg_local_events *local);

/* Collective, with an agreed status; before any event is loaded. Those events then count as loaded and
 * forgotten. */
tg_status tg_local_events_skip(tg_local_events *local, const tg_event_summary *summary,
                               const tg_dataset_shape *shape, const tg_comm *comm);

/* Collective, with an agreed status. Loads the events from `first` on again, if any of them were forgotten.
 */
tg_status tg_local_events_recall(tg_local_events *local, tg_dataset *dataset, tg_event first,
                                 const tg_comm *comm);

/* Collective, with an agreed status; before any event is admitted. Holds out `count` nodes, chosen among
 * those of the events [first, end), as DyGLib does (Yu et al., NeurIPS 2023). */
tg_status tg_local_events_hold_out(tg_local_events *local, tg_event first, tg_event end, int64_t count,
                                   uint64_t seed, const tg_comm *comm);

/* Collective. Lets training see the events up to `end`, and returns how many of the new ones it keeps. */
int64_t tg_local_events_admit(tg_local_events *local, tg_event end, const tg_comm *comm);

/* Says that the events before `first` are no longer needed. */
void tg_local_events_forget(tg_local_events *local, tg_event first);

/* The event with a local index. */
static inline tg_interaction tg_local_event(const tg_local_events *local, int64_t place)
{
    const int64_t i = place - local->first_held;
    const tg_packed_event *e = &local->events[i];
    tg_interaction event = {(tg_node)e->source,
                            (tg_node)e->destination,
                            e->time,
                            {local->extras ? local->extras[i] : 0},
                            local->types ? local->types[i] : 0};
    if (place >= local->withheld.end || place < local->withheld.first) return event;
    if (local->labels->are_values)
        event.value = NAN;
    else
        event.truth = TG_NO_ROW;
    return event;
}

/* The nodes that one in that role may have as its partner: in the events that training sees, or in all. */
static inline const tg_pool *tg_local_partners(const tg_local_events *local, int role, bool training)
{
    if (role == TG_AS_DESTINATION) return training ? &local->train_sources : &local->sources;
    return training ? &local->train_destinations : &local->destinations;
}

/* Whether training keeps an event: neither end is held out. */
static inline bool tg_local_events_keeps(const tg_local_events *local, tg_interaction event)
{
    return !tg_pool_has(&local->held_out, event.source) && !tg_pool_has(&local->held_out, event.destination);
}
