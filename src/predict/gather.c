#include "predict/gather.h"

#include <string.h>

int64_t tg_gathering_most(const tg_gathering *g)
{
    return tg_min(g->end - g->begin,
                  tg_ceil_div(g->end - g->begin, g->distribution.ranks) + g->distribution.block);
}

void tg_gather(const tg_gathering *g, void *records, void *all, const tg_comm *comm)
{
    const size_t bytes = g->record_bytes;
    tg_distribution from = g->distribution;
    for (from.rank = 0; from.rank < comm->size; from.rank++) {
        if (comm->rank && comm->rank != from.rank) continue;
        const int64_t first = tg_local_count_before(from, g->begin),
                      count = tg_local_count_before(from, g->end) - first;
        tg_comm_hand_in(comm, from.rank, records, (size_t)count * bytes);
        for (int64_t i = 0; !comm->rank && i < count; i++) {
            const int64_t item = tg_global_event(from, first + i) - g->begin;
            memcpy((char *)all + (size_t)(g->places ? g->places[item] : item) * bytes,
                   (const char *)records + (size_t)i * bytes, bytes);
        }
    }
}
