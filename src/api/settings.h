/* Turns resolved options into the typed settings that the layers below take. Not collective. */
#pragma once

#include <jansson.h>

#include "api/options.h"

/* Refuses a value that the tables only know as text, such as a list. `settings` borrows the options' texts.
 */
tg_status tg_settings_from_options(tg_training_settings *settings, const tg_options *options);

/* A new record of the same options, with each that this release has, in one spelling. NULL on failure. */
json_t *tg_settings_canonical(const json_t *record);
