/* What the option `init` brings besides weights: the options that give them their meaning, and warnings where
 * they don't fit the run. */
#pragma once

#include "api/options.h"

/* Before the defaults: sets those of these options that weren't given as `recorded` has them, if that is of
 * the same model. They borrow from it. */
tg_status tg_init_inherit(tg_options *options, json_t *recorded);

/* Collective, with an agreed status. The same from the file of `init`, if there is one and it is a
 * checkpoint. They borrow from the zeroed `header`; release it whatever the status. */
tg_status tg_init_read(tg_options *options, tg_checkpoint_header *header, const tg_comm *comm);

/* The same, but first refuses a damaged checkpoint. */
tg_status tg_init_adopt(tg_options *options, tg_checkpoint_header *header, const tg_comm *comm);

/* Collective, with an agreed status. Refuses a checkpoint with other types. Warns of one that had other
 * options than the run's `record`, or trained on this run's validation or test events. */
tg_status tg_init_check(const tg_trainer *trainer, const json_t *record);
