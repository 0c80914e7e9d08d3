/* What `time-slices auto` comes to. It depends on the batch, the model and the data, and never on the ranks.
 */
#pragma once

#include "api/options.h"

/* Not collective. For resolved options, which have these `settings`, and data that is open and has its
 * `split`. */
tg_status tg_choose_time_slices(const tg_options *o, const tg_settings *settings, const tg_data *data,
                                int64_t *count);
