#include "graph/history.h"

#include <stdlib.h>

enum { NODES_A_TURN = 64 };

/* Partner and role as one number. */
static int64_t kind_of(const tg_entry *entry)
{
    return TG_ROLES * entry->other + entry->code % 2;
}

static int by_kind_then_time(const void *a, const void *b, void *entries)
{
    const uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
    const int64_t x = kind_of((const tg_entry *)entries + i), y = kind_of((const tg_entry *)entries + j);
    return x != y ? (x > y) - (x < y) : (i > j) - (i < j);
}

/* The new entries are sorted in their places of `sourced`, and merged in from the back. */
void tg_history_extend(tg_history *history, tg_row row, tg_span before)
{
    const tg_span span = history->graph.spans[row];
    const tg_entry *entries = history->graph.entries + span.first;
    const uint32_t *known = history->order + before.first;
    uint32_t *order = history->order + span.first, *sourced = history->sourced + span.first;
    uint32_t *fresh = sourced + before.count;
    int64_t old = before.count, added = span.count - before.count;
    for (int64_t i = 0; i < added; i++) fresh[i] = (uint32_t)(old + i);
    qsort_r(fresh, (size_t)added, sizeof *fresh, by_kind_then_time, (void *)entries);
    while (added) {
        const int64_t place = old + added - 1;
        const bool later = old && kind_of(&entries[known[old - 1]]) > kind_of(&entries[fresh[added - 1]]);
        order[place] = later ? known[--old] : fresh[--added];
    }
    if (span.first != before.first) {
        memcpy(order, known, (size_t)old * sizeof *order);
        memcpy(sourced, history->sourced + before.first, (size_t)before.count * sizeof *sourced);
    }
    for (int64_t i = before.count; i < span.count; i++)
        sourced[i] = (i ? sourced[i - 1] : 0) + (entries[i].code % 2 == TG_AS_SOURCE);
}

void tg_history_trim(tg_history *history, tg_row row, int64_t count)
{
    const tg_span span = history->graph.spans[row];
    uint32_t *order = history->order + span.first, *sourced = history->sourced + span.first;
    for (int64_t from = span.count, to = span.count; from--;)
        if (order[from] >= count) order[--to] = order[from] - (uint32_t)count;
    for (int64_t i = count; count && i < span.count; i++) sourced[i] -= sourced[count - 1];
}

void tg_history_create(tg_history *history, const tg_graph *graph, int threads, tg_arena *arena)
{
    *history = (tg_history){.graph = tg_graph_view_of(graph)};
    history->order = tg_arena_take(arena, graph->capacity, sizeof *history->order);
    history->sourced = tg_arena_take(arena, graph->capacity, sizeof *history->sourced);
    if (!history->order || !history->sourced) return;
#pragma omp parallel for schedule(dynamic, NODES_A_TURN) num_threads(threads)
    for (tg_row row = 0; row < graph->nodes; row++)
        tg_history_extend(history, row, (tg_span){.first = graph->spans[row].first});
}

/* How many of the meetings come before those of a kind. */
static int64_t before_kind(tg_meetings all, int64_t kind)
{
    int64_t low = 0;
    for (int64_t count = all.count, half; count; count = half) {
        half = count / 2;
        low += kind_of(tg_meeting(all, low + half)) < kind ? count - half : 0;
    }
    return low;
}

tg_meetings tg_history_meetings(const tg_history *history, tg_row row, tg_node partner, tg_role role)
{
    const tg_span span = history->graph.spans[row];
    const int64_t kind = TG_ROLES * partner + role;
    tg_meetings found = {history->graph.entries + span.first, history->order + span.first, span.count};
    const int64_t first = before_kind(found, kind);
    found.order += first;
    found.count -= first;
    found.count = found.count && kind_of(tg_meeting(found, 0)) == kind ? before_kind(found, kind + 1) : 0;
    return found;
}

int64_t tg_meetings_before(tg_meetings meetings, tg_time time)
{
    int64_t low = 0;
    for (int64_t count = meetings.count, half; count; count = half) {
        half = count / 2;
        low += tg_meeting(meetings, low + half)->time < time ? count - half : 0;
    }
    return low;
}

int64_t tg_history_count(const tg_history *history, tg_row row, int64_t count, tg_role role)
{
    const int64_t sourced = count ? history->sourced[history->graph.spans[row].first + count - 1] : 0;
    return role == TG_AS_SOURCE ? sourced : count - sourced;
}

/* The entry is no earlier than n - 1, and no later than that with all of the other role before it. */
const tg_entry *tg_history_nth(const tg_history *history, tg_row row, int64_t count, tg_role role, int64_t n)
{
    int64_t low = n - 1;
    for (int64_t others = count - tg_history_count(history, row, count, role), half; others; others = half) {
        half = others / 2;
        low += tg_history_count(history, row, low + half + 1, role) < n ? others - half : 0;
    }
    return &history->graph.entries[history->graph.spans[row].first + low];
}
