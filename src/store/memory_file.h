/* Node memory as a checkpoint has it. All collective, with an agreed status. A model without memory has no
 * arrays. */
#pragma once

#include "io/run/checkpoint.h"
#include "store/store.h"

/* Each part of a row is an array of its own. It has every node, in order; or, where most of a large memory is
 * empty, a list of the others. */
tg_status tg_memory_save(const tg_store *store, tg_checkpoint *file);

/* From a file that has the first `nodes` nodes. Any others start at zero. */
tg_status tg_memory_load(tg_store *store, tg_checkpoint *file, tg_node nodes);

/* The rows of any time slices. Within an epoch, those include what the previous one left for them to read. */
tg_status tg_sliced_memory_save(const tg_store *store, tg_checkpoint *file, bool within_epoch);

/* Into rows that are still empty. */
tg_status tg_sliced_memory_load(tg_store *store, tg_checkpoint *file);
