/* Resolves the flags that were given into complete settings, and into those of a model. */
#pragma once

#include <jansson.h>

#include "io/dataset.h"
#include "models/model.h"
#include "train/settings.h"

/* Fills in the model's defaults, for a job on `ranks` ranks, and refuses what the option table can't. A flag
 * that doesn't apply is dropped, with a note unless `comm` is NULL. Doing it twice changes nothing more. */
tg_status tg_settings_resolve(tg_train_settings *settings, int ranks, const tg_comm *comm);

/* Refuses what tg_settings_resolve would, and changes nothing. */
tg_status tg_settings_check(const tg_train_settings *settings, int ranks);

/* A new record of the same settings, with every option of this release in one spelling. NULL on failure. */
json_t *tg_settings_canonical(const json_t *record);

/* Fills `model` from resolved settings, but for `classes`. */
tg_status tg_settings_to_model(tg_model_settings *model, const tg_train_settings *settings,
                               const tg_dataset_shape *data);
