/* What `time-slices auto` comes to. It depends on the batch, the model and the data, and never on the ranks.
 */
#pragma once

#include "api/options.h"

/* Collective, with an agreed status. Replaces TG_AUTO in resolved options, which have these `settings`. The
 * data set has that `split`, or with NULL that of the settings' rule. */
tg_status tg_choose_time_slices(tg_options *options, const tg_settings *settings, const tg_split *split,
                                const tg_comm *comm);
