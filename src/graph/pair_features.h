/* The numbers that describe a (source, candidate, time) by the events strictly before that time. A node's
 * owner makes a record of the node, and of the pair if it is the source; whoever asked puts them together. */
#pragma once

#include "graph/history.h"

enum {
    /* A *trail* sums up a list of events: its log count, and for four of the latest, whether there is one and
     * the log of its age. */
    TG_TRAIL_DEPTHS = 4,
    TG_TRAIL = 1 + 2 * TG_TRAIL_DEPTHS,
    TG_PARTNERS = 32, /* a node's latest, with repeats */
    TG_PARTNER_FEATURES = 4,
    TG_PAIR_FEATURES = 3 * TG_ROLES * TG_TRAIL + 2 * TG_PARTNER_FEATURES + 3
};

typedef struct {
    const tg_history *history;
    tg_clock clock;
    double pace; /* the unit of ages: the training split's time per event */
} tg_historian;

typedef struct {
    float trails[TG_ROLES][TG_TRAIL];
    tg_entry latest; /* TG_NO_ENTRY if there is none */
    int partner_count;
    tg_node partners[TG_PARTNERS]; /* the latest first */
} tg_node_record;

void tg_record_node(const tg_historian *historian, tg_row row, tg_time time, tg_node_record *record);

/* What else is known of a source and a destination, in that order. */
typedef enum {
    TG_MET_BEFORE = 1,          /* strictly before the time */
    TG_MET_IN_EARLIER_STEP = 2, /* whatever the time */
    TG_MEET_NOW = 4             /* at that very time: the future, which is only for judging scores */
} tg_pair_mark;

typedef struct {
    float trails[TG_ROLES][TG_TRAIL]; /* by the source's role */
    tg_entry latest;                  /* in either role */
    unsigned marks;
} tg_pair_record;

/* `row` is the source's. The step begins with the event `first`. */
void tg_record_pair(const tg_historian *historian, tg_row row, tg_node candidate, tg_time time,
                    tg_event first, tg_pair_record *record);

/* A source's partners as a hash table, made once for all its candidates. */
typedef struct {
    tg_node source;
    const tg_node_record *record;
    tg_node nodes[4 * TG_PARTNERS];
    float weights[4 * TG_PARTNERS]; /* 0 in an empty slot */
} tg_asker;

void tg_asker_create(tg_asker *asker, tg_node source, const tg_node_record *record);

void tg_pair_features(const tg_asker *asker, tg_node candidate, const tg_node_record *record,
                      const tg_pair_record *pair, float features[TG_PAIR_FEATURES]);
