/* A shard that takes new events and lets old ones go. */
#include "store/loader.h"

/* By half at least, so that moving the rows costs a constant for each. */
static tg_status widen_ring(const tg_loader *l)
{
    tg_shard *shard = l->shard;
    tg_ring *ring = &shard->ring;
    tg_table *table = &shard->features[TG_EDGE_FEATURES];
    const int64_t needed = ring->count + l->sourced;
    if (!table->width || shard->features_on_disk || needed <= ring->room) return TG_OK;
    return tg_ring_resize(ring, table,
                          tg_max(needed, tg_min(INT32_MAX, (int64_t)ring->room + ring->room / 2)),
                          l->comm->size > 1, l->backend, l->comm);
}

static tg_status take_in(tg_loader *l)
{
    tg_shard *shard = l->shard;
    const tg_degrees *tally = &shard->tally;
    tg_graph *graph = &shard->all.host;
    bool repacked = false;
    tg_span *before = tg_arena_take(&l->arena, tally->count, sizeof *before);
    tg_status status = tg_arena_status(&l->arena, "new events");
    for (tg_row i = 0; !status && i < tally->count; i++) before[i] = graph->spans[tally->rows[i]];
    if (!status) status = tg_graph_widen(graph, tally, &repacked);
    status = tg_comm_agree(l->comm, status ? status : widen_ring(l));
    if (!status) status = tg_loader_list(l);
    if (status) return status;
    status = repacked ? tg_adjacency_publish(&shard->all, l->backend, l->comm)
                      : tg_adjacency_extend(&shard->all, tally, before, l->backend, l->comm);
    status = tg_comm_agree(l->comm, status);
    return status ? status : tg_loader_features(l);
}

tg_status tg_shard_append(tg_shard *shard, tg_dataset *dataset, tg_event end, tg_backend *backend,
                          const tg_comm *comm)
{
    if (end <= shard->end) return TG_OK;
    tg_loader l = {shard, dataset, backend, comm, .first = shard->end, .end = end};
    tg_status status = tg_loader_count(&l);
    if (!status) status = take_in(&l);
    tg_loader_end(&l);
    shard->end = end;
    shard->placement.bytes[TG_HOLD_GRAPH] = tg_graph_bytes(&shard->all.host);
    shard->placement.bytes[TG_HOLD_EDGE_FEATURES] = tg_table_bytes(&shard->features[TG_EDGE_FEATURES]);
    return status;
}

/* The file says which nodes the events had, so the store needs no list of its own. */
tg_status tg_shard_release(tg_shard *shard, tg_dataset *dataset, tg_event first, tg_backend *backend,
                           const tg_comm *comm)
{
    if (first <= shard->first) return TG_OK;
    tg_loader l = {shard, dataset, backend, comm, .first = shard->first, .end = first};
    tg_status status = tg_loader_count(&l);
    if (!status) status = tg_comm_agree(comm, tg_adjacency_trim(&shard->all, &shard->tally, backend, comm));
    if (!status && shard->ring.count) tg_ring_pop(&shard->ring, (tg_row)l.sourced);
    tg_loader_end(&l);
    shard->first = first;
    return status;
}
