/* Turns resolved options into the typed settings that the layers below take. Not collective. */
#pragma once

#include <jansson.h>

#include "api/options.h"

/* Parses the options that are text, such as `fanout` and `split`, and refuses bad values and combinations.
 * `settings` borrows the options' texts.
 */
tg_status tg_settings_from_options(tg_training_settings *settings, const tg_options *options);

/* Adds the hops of a list such as 10,10, of which there may be TG_MAX_HOPS. */
tg_status tg_parse_fanout(const char *text, int *fanouts, int *hops);

/* For comparing runs: a copy of a run's record, with the defaults filled in and its lists normalised. The
 * caller releases it. NULL on failure. */
json_t *tg_settings_canonical(const json_t *record);
