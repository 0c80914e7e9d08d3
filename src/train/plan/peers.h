/* The part of a plan that mitigates staleness: for each node of a step that may be idle, whose memory to
 * blend with its own. Begin, then poll. */
#pragma once

#include "store/shard.h"
#include "train/plan/plan.h"

typedef tg_node tg_peer_list[TG_SIMILAR_NODES];

typedef struct {
    const tg_shard *shard;
    /* By row: a time that the node's memory is known to have reached. The step itself tests the memory's own
     * time; this only spares fetching the peers of nodes that are certainly not idle. */
    tg_time *reached;
    tg_peer_list *served, *arrived;
    tg_distinct distinct;
    int *owners;

    tg_plan *plan;
    enum { TG_PEERS_DONE, TG_PEERS_LISTING, TG_PEERS_ROUTING } state;
    tg_shipment shipment;
} tg_peers;

/* For a shard of `rows` nodes, which may be loaded later. The caller checks the arena's status. */
void tg_peers_create(tg_peers *peers, const tg_shard *shard, int64_t rows, const tg_capacity *capacity,
                     int ranks, tg_arena *arena);

/* For when the memory has gone back to an earlier state. */
void tg_peers_forget(tg_peers *peers);

/* Notes that the writes of an earlier step are in the memory that the coming ones read. */
void tg_peers_see(tg_peers *peers, const tg_plan *earlier);

/* Collective. Begins on a plan whose lookup of nodes is complete. */
void tg_peers_begin(tg_peers *peers, tg_plan *plan);
bool tg_peers_poll(tg_peers *peers);
