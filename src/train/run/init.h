/* What --init brings besides weights: the flags that give them their meaning, and warnings where they don't
 * fit the run. */
#pragma once

#include "train/job.h"

/* Before the defaults: sets those of these flags that weren't given as `recorded` has them, if that is of the
 * same model. They borrow from it. */
tg_status tg_init_inherit(tg_train_settings *settings, json_t *recorded);

/* Collective, with an agreed status. The same from the file of --init, if there is one and it is a
 * checkpoint. They borrow from the zeroed `header`; release it whatever the status. */
tg_status tg_init_adopt(tg_train_settings *settings, tg_checkpoint_header *header, const tg_comm *comm);

/* Collective. Warns of a checkpoint that is damaged, had other settings, or trained on this run's validation
 * or test events. */
void tg_init_advise(const tg_job *job);
