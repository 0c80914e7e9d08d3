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
    TG_RELAYS = 4,    /* a source's latest distinct partners, whose own partners are looked at too */
    TG_NODE_FEATURES_OF_HISTORY = TG_ROLES * TG_TRAIL + 2,
    /* The features are the pair's own, the source's, the candidate's, and those of partners and walks. */
    TG_FIRST_OF_SOURCE = TG_ROLES * TG_TRAIL + 2,
    TG_PAIR_FEATURES = TG_FIRST_OF_SOURCE + 2 * TG_NODE_FEATURES_OF_HISTORY + 2 * 4 + 3 * 4 + 4
};

typedef struct {
    const tg_history *history;
    tg_clock clock;
    double pace; /* the unit of ages: the training split's time per event */
} tg_history_context;

typedef struct {
    float features[TG_NODE_FEATURES_OF_HISTORY];
    tg_entry latest; /* TG_NO_ENTRY if there is none */
    int partner_count;
    uint32_t received;             /* a bit for each partner that was the source */
    tg_node partners[TG_PARTNERS]; /* the latest first */
    float ages[TG_PARTNERS];       /* in paces */
} tg_node_record;

/* Lists a source's relays, and returns how many it has. */
int tg_relays_of(const tg_node_record *source, tg_node relays[TG_RELAYS]);

void tg_record_node(const tg_history_context *context, tg_row row, tg_time time, tg_node_record *record);

/* What else is known of a source and a destination, in that order. */
typedef enum {
    TG_MET_BEFORE = 1,           /* strictly before the time */
    TG_MET_IN_EARLIER_BATCH = 2, /* whatever the time */
    TG_MEET_NOW = 4              /* at that very time: the future, which only evaluation may use */
} tg_pair_mark;

typedef struct {
    float trails[TG_ROLES][TG_TRAIL]; /* by the source's role */
    float first_age;
    tg_entry latest; /* in either role */
    unsigned marks;
} tg_pair_record;

/* `row` is the source's. The batch begins with the event `first`. */
void tg_record_pair(const tg_history_context *context, tg_row row, tg_node candidate, tg_time time,
                    tg_event first, tg_pair_record *record);

/* The nodes at the ends of some walks from a source, as a hash table. */
enum { TG_WALK_SLOTS = 2 * TG_RELAYS * TG_PARTNERS };
typedef struct {
    tg_node nodes[TG_WALK_SLOTS];
    float weights[TG_WALK_SLOTS]; /* 0 in an empty slot */
    float ages[TG_WALK_SLOTS];    /* of the walk whose oldest event is the latest */
    bool received[TG_WALK_SLOTS]; /* in that walk's last event */
} tg_walks;

/* The walks from a source, which are found once for all its candidates. */
typedef struct {
    tg_node source;
    const tg_node_record *record;
    tg_walks one_step, two_steps;
} tg_source_walks;

/* `relays` are the records of those of tg_relays_of. */
void tg_source_walks_create(tg_source_walks *from, tg_node source, const tg_node_record *record,
                            const tg_node_record *const relays[TG_RELAYS]);

void tg_pair_features(const tg_source_walks *from, tg_node candidate, const tg_node_record *record,
                      const tg_pair_record *pair, float features[TG_PAIR_FEATURES]);
