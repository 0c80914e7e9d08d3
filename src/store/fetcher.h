/* Fetches one kind of features for the steps: from the cache where it has them, else from their owners, or
 * from the file if they were left there. */
#pragma once

#include "base/distinct.h"
#include "store/cache.h"
#include "store/store.h"
#include "store/transfer.h"

/* Where one step's rows come from. They arrive in one buffer: those that the lookup brings, then the
 * cache's. */
typedef struct {
    tg_key *keys; /* distinct: a node or an event, with the node whose owner has its row */
    tg_row count;
    tg_row *position; /* of each key's row in the buffer */
    tg_lookup lookup;
    tg_row hits;
    tg_mirror hit_slots;  /* tg_row per hit */
    tg_mirror fill_slots; /* tg_row per row that the lookup brings */
} tg_fetch_plan;

typedef struct {
    tg_feature_kind kind;
    const tg_store *store;
    tg_ordered_channel *ordered;
    tg_row capacity;

    tg_cache cache; /* without slots if there is none */
    tg_table cached;
    bool caches_own;      /* this rank's own rows are far too */
    int64_t asked, found; /* rows that the cache could have had, and those that it had */

    /* For the current fetch plan. A row is *far*, and so worth caching, if it is on another rank, on disk, or
     * in the host's memory beside a GPU. */
    tg_key *missed;
    int *owners;
    int64_t *far_keys;
    tg_row *far_found, *far_fill, *fills;
} tg_fetcher;

/* For steps of up to `capacity` rows. The store may be loaded later. The caller checks the arena's status. */
void tg_fetcher_create(tg_fetcher *fetcher, tg_feature_kind kind, const tg_store *store,
                       tg_ordered_channel *ordered, tg_row capacity, tg_arena *arena);

/* Once the store is loaded: gives the fetcher a cache for `ratio` of the data's `rows`, or for the default
 * share if the ratio is negative. It gets none where every row is as near as a cache's would be. */
tg_status tg_fetcher_add_cache(tg_fetcher *fetcher, tg_cache_policy policy, double ratio, int64_t rows,
                               tg_workspace *workspace);

/* These count a fetch plan's keys in a TG_CACHE_COUNTER, or announce them to the fetcher's own cache. */
void tg_fetcher_count(tg_fetcher *fetcher, const tg_fetch_plan *fetch, tg_cache *counter);
void tg_fetcher_announce(tg_fetcher *fetcher, const tg_fetch_plan *fetch);

/* Collective. Completes the next fetch plan, whose keys are set: begin, poll its route, and find the rows.
 * `position` is ready at once. */
void tg_fetcher_begin(tg_fetcher *fetcher, tg_fetch_plan *fetch);
void tg_fetcher_find_rows(const tg_fetcher *fetcher, tg_fetch_plan *fetch);

/* Collective. Begins bringing the rows that the cache lacks. */
void tg_fetcher_fetch(const tg_fetcher *fetcher, const tg_fetch_plan *fetch, tg_transfer *transfer);

/* Once they have come, in step order: queues on TG_QUEUE_STEP the copies out of and into the cache. */
void tg_fetcher_complete(const tg_fetcher *fetcher, const tg_fetch_plan *fetch, const tg_transfer *transfer);
