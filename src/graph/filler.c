#include "graph/filler.h"

#include <string.h>

/* Until its bucket is sorted, an entry has its row within that above the bits of `other`. */
enum { MOST_BUCKETS = 1024 };

static int64_t bucket_count(const tg_graph_filler *f)
{
    return ((int64_t)f->graph->nodes >> f->shift) + 1;
}

void tg_graph_filler_create(tg_graph_filler *f, tg_graph *graph, tg_arena *arena)
{
    *f = (tg_graph_filler){.graph = graph};
    while (bucket_count(f) > MOST_BUCKETS) f->shift++;
    f->buckets = tg_arena_take(arena, bucket_count(f), sizeof *f->buckets);
    int64_t largest = 0;
    for (tg_row row = 0; f->buckets && row < graph->nodes; row++) {
        tg_bucket *bucket = &f->buckets[row >> f->shift];
        if (!graph->room[row]) continue;
        if (!bucket->end) bucket->first = bucket->next = graph->spans[row].first;
        bucket->end = graph->spans[row].first + graph->room[row];
        largest = tg_max(largest, bucket->end - bucket->first);
    }
    f->copy = tg_arena_take(arena, largest, sizeof *f->copy);
}

bool tg_graph_filler_add(const tg_graph_filler *f, const tg_listing *listings, int64_t count)
{
    enum { ENTRIES_AHEAD = 4 };
    const int shift = f->shift;
    tg_entry *const entries = f->graph->entries;
    for (const tg_listing *listing = listings; listing < listings + count; listing++) {
        tg_bucket *bucket = &f->buckets[listing->row >> shift];
        if (bucket->next == bucket->end) return false;
        tg_entry entry = listing->entry;
        entry.other |= (listing->row & (((int64_t)1 << shift) - 1)) << TG_NODE_BITS;
        __builtin_prefetch(entries + tg_min(bucket->next + ENTRIES_AHEAD, bucket->end), 1);
        entries[bucket->next++] = entry;
    }
    return true;
}

bool tg_graph_filler_finish(const tg_graph_filler *f)
{
    const tg_graph *graph = f->graph;
    for (int64_t b = 0; b < bucket_count(f); b++) {
        const int64_t count = f->buckets[b].next - f->buckets[b].first;
        memcpy(f->copy, graph->entries + f->buckets[b].first, (size_t)count * sizeof *f->copy);
        for (int64_t i = 0; i < count; i++) {
            tg_entry entry = f->copy[i];
            const int64_t row = (b << f->shift) + (entry.other >> TG_NODE_BITS);
            tg_span *span = &graph->spans[row];
            if (span->count == graph->room[row]) return false;
            entry.other &= (tg_node)TG_NODE_MASK;
            graph->entries[span->first + span->count++] = entry;
        }
    }
    return true;
}
