/* All of a step that needs no weights: its rows, the maps between them, and what each rank will send to each.
 * models/inputs.h says what the arrays mean. They lie in one block, which reaches a device in few copies. */
#pragma once

#include "models/model.h"
#include "nn/program.h"

#include "store/fetcher.h"

/* The rows of the largest step that a rank can meet. */
typedef struct {
    const tg_model_settings *model;
    int candidates; /* of an event */
    tg_row rows[TG_DIMS];
    tg_row features[TG_FEATURE_KINDS]; /* 0 unless the model reads them */
} tg_capacity;

/* For steps of up to `events` events on each rank. Borrows `model`. Refuses more than can be indexed. */
tg_status tg_capacity_find(tg_capacity *capacity, const tg_model_settings *model,
                           const tg_dataset_shape *data, int64_t events, int candidates, int ranks);

typedef struct {
    tg_row *index, *starts, *members; /* NULL if the model has no such map */
} tg_map;

typedef struct {
    const tg_capacity *capacity;
    tg_event first, end;             /* the step's events, on all ranks */
    tg_event batch_first, batch_end; /* and its batch's */
    tg_time time;                    /* of that batch's first event, if it is known */
    const float *stretches;          /* by version, as TG_PORT_STRETCH; NULL for none */
    tg_memory_view memory;
    const tg_replica *replica; /* that it may use, or NULL */
    tg_queries queries;
    tg_row rows[TG_DIMS];             /* as found */
    tg_row padded[TG_DIMS];           /* as computed */
    tg_lookup nodes, similar, writes; /* of memory; plan/writes.h has the keys and rows of the last */
    tg_fetch_plan fetches[TG_FEATURE_KINDS];
    const tg_table *features_in_place; /* those of events, where they needn't be fetched; or NULL */
    tg_row first_kept;                 /* the row of memory from which the rows that it replaces are kept */

    tg_mirror block;
    size_t block_bytes;
    void *ports[TG_PORTS]; /* on the block's host side; NULL for those that aren't in it */
    tg_step *step;
    tg_map maps[TG_MAPS];
} tg_plan;

/* Takes the host's side. The lookups of memory use one channel, and those of features another. `capacity` is
 * borrowed, and the caller checks the workspace's status. */
void tg_plan_create(tg_plan *plan, const tg_capacity *capacity, tg_channel *for_memory,
                    tg_channel *for_features, tg_workspace *workspace);

/* Gives the block its device side. A plan needs one only shortly before its step, so plans take turns. */
void tg_plan_attach(tg_plan *plan, void *device_block);

/* Makes every map to a dim follow those rows to their new positions. */
void tg_plan_renumber(tg_plan *plan, int dim, const tg_row *position);

/* Pads the rows as the backend wants, makes the inverse of each map for which inverted[map], and queues the
 * copy to the device on TG_QUEUE_PLAN. */
void tg_plan_finish(tg_plan *plan, const bool inverted[TG_MAPS], tg_backend *backend);

/* Sets the ports that are in the block to their places on the device. */
void tg_plan_ports(const tg_plan *plan, void *ports[TG_PORTS]);
