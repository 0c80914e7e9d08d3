/* All of a step that needs no weights: its rows, the maps between them, and what each rank will send to each.
 * models/inputs.h says what the arrays mean. They lie in one block, which reaches a device in one copy. */
#pragma once

#include "base/distinct.h"
#include "io/dataset.h"
#include "models/model.h"
#include "nn/program.h"
#include "store/transfer.h"

/* The rows of the largest step that a rank can meet. */
typedef struct {
    tg_row rows[TG_DIMS];
    int hops;
} tg_capacity;

/* For steps of up to `events` events on each rank. Refuses more than can be indexed. */
tg_status tg_capacity_find(tg_capacity *capacity, const tg_model_settings *model,
                           const tg_dataset_shape *data, int64_t events, int ranks);

typedef struct {
    tg_row *index, *starts, *members;
} tg_map;

typedef struct {
    tg_event first, end;    /* the step's events, on all ranks */
    tg_row rows[TG_DIMS];   /* as found */
    tg_row padded[TG_DIMS]; /* as computed */
    tg_lookup nodes, featured,
        writes; /* of tg_key: a node; an event with its source; a node with its last event */

    tg_mirror block;
    size_t block_bytes;
    /* On the block's host side. */
    tg_step *step;
    tg_time *time;
    uint64_t *subject;
    double *age[TG_MAX_HOPS];
    tg_map maps[TG_MAPS];
} tg_plan;

/* The lookups' routes use `channel`. The caller checks the workspace's status. */
void tg_plan_create(tg_plan *plan, const tg_capacity *capacity, tg_channel *channel, tg_workspace *workspace);

/* Pads the rows as the backend wants, and makes the inverse of each map for which inverted[map]. */
void tg_plan_finish(tg_plan *plan, const tg_capacity *capacity, const bool inverted[TG_MAPS],
                    const tg_backend *backend);

/* Sets the ports that are in the block to their places on the device. */
void tg_plan_ports(const tg_plan *plan, void *ports[TG_PORTS]);
