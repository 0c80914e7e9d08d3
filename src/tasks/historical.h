/* Negatives that are pairs of the past (Poursafaei et al., NeurIPS 2022). */
#pragma once

#include "tasks/task.h"

typedef struct {
    tg_node source, destination;
} tg_pair_of_nodes;

/* Collective, with an agreed status. Draws one for each of this rank's events in `batches`: in each batch,
 * without replacement, from the pairs that first met at `since` or later but before the batch, and that don't
 * meet in it. Where those run out an event gets its own source and a random destination, and `*substitutes`
 * counts it. The store has a history. */
tg_status tg_historical_draw(const tg_task *task, const tg_store *store, const tg_batches *batches,
                             tg_event since, tg_pair_of_nodes *negatives, int64_t *substitutes);
