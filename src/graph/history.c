#include "graph/history.h"

#include <stdlib.h>

enum { NODES_A_TURN = 64 };

static int by_kind_then_time(const void *a, const void *b, void *entries)
{
    const uint32_t i = *(const uint32_t *)a, j = *(const uint32_t *)b;
    const int64_t x = tg_entry_kind((const tg_entry *)entries + i),
                  y = tg_entry_kind((const tg_entry *)entries + j);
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
        const bool later =
            old && tg_entry_kind(&entries[known[old - 1]]) > tg_entry_kind(&entries[fresh[added - 1]]);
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
