/* An index of a rank's graph by partner and by role, which tells what a pair or a node has done before any
 * time. It takes 8 bytes an entry, and lives on the host. */
#pragma once

#include "base/arena.h"
#include "graph/graph.h"

typedef enum { TG_AS_SOURCE, TG_AS_DESTINATION, TG_ROLES } tg_role;

/* Both arrays have an item at the place of each of the graph's entries, and count within a node's. */
typedef struct {
    tg_graph_view graph;
    uint32_t *order;   /* its entries by partner, then role, then time */
    uint32_t *sourced; /* how many, up to and with this one, have it as the source */
} tg_history;

/* Borrows the graph, whose pool must stay where it is. The caller checks the arena's status. */
void tg_history_create(tg_history *history, const tg_graph *graph, int threads, tg_arena *arena);

/* Call after a node whose span was `before` has gained entries, and before it loses its `count` oldest. Both
 * take a pass over that node's entries, and touch no other node's. */
void tg_history_extend(tg_history *history, tg_row row, tg_span before);
void tg_history_trim(tg_history *history, tg_row row, int64_t count);

/* A node's events with one partner in one role, oldest first. */
typedef struct {
    const tg_entry *entries;
    const uint32_t *order;
    int64_t count;
} tg_meetings;

static inline const tg_entry *tg_meeting(tg_meetings meetings, int64_t i)
{
    return &meetings.entries[meetings.order[i]];
}

/* Those at any time; and how many of them are strictly before `time`. */
tg_meetings tg_history_meetings(const tg_history *history, tg_row row, tg_node partner, tg_role role);
int64_t tg_meetings_before(tg_meetings meetings, tg_time time);

/* How many of a node's first `count` entries have it in that role; and the one of those that is number `n`,
 * from 1. */
int64_t tg_history_count(const tg_history *history, tg_row row, int64_t count, tg_role role);
const tg_entry *tg_history_nth(const tg_history *history, tg_row row, int64_t count, tg_role role, int64_t n);
