/* The notes and warnings of a trainer that is set up. */
#pragma once

#include "train/trainer.h"

/* Describes the data and where it is held. Notes options that have no effect, and warns of settings that suit
 * the data badly. Refuses a schedule that the split can't follow. */
tg_status tg_advise(const tg_trainer *trainer);
