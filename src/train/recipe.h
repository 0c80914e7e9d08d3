/* From what the user said to all that a model needs. */
#pragma once

#include <jansson.h>

#include "io/dataset.h"
#include "models/model.h"
#include "train/settings.h"

/* Fills in the model's defaults, for a job on `ranks` ranks, and refuses what the option table can't. A flag
 * that doesn't apply is dropped, with a note unless `comm` is NULL. Doing it twice changes nothing more. */
tg_status tg_recipe_complete(tg_train_settings *settings, int ranks, const tg_comm *comm);

/* Refuses the same, and changes nothing. */
tg_status tg_recipe_check(const tg_train_settings *settings, int ranks);

/* A new record of the same settings, with every option of this release in one spelling. NULL on failure. */
json_t *tg_recipe_canonical(const json_t *record);

/* From complete settings. Leaves `classes` to the caller. */
tg_status tg_recipe_model(tg_model_settings *model, const tg_train_settings *settings,
                          const tg_dataset_shape *data);
