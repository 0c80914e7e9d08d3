/* The nodes' memory as a checkpoint has it: each part of a row is an array of its own, in node order.
 * Both collective, with an agreed status. A model without memory has no arrays. */
#pragma once

#include "io/run/checkpoint.h"
#include "store/store.h"

tg_status tg_memory_save(const tg_store *store, tg_checkpoint *file);

/* From a file that has the first `nodes` nodes. Any others start at zero. */
tg_status tg_memory_load(tg_store *store, tg_checkpoint *file, tg_node nodes);
