/* What users call a data set's features. Not collective. */
#pragma once

#include "base/arena.h"
#include "io/hdf5/dataset.h"

typedef struct {
    const char *name;   /* as in the imported table, a category's as COLUMN=VALUE; or else its number */
    const char *column; /* of that table; the features of a category share the pointer */
    bool is_category;
} tg_feature_name;

/* Gives one for each feature of a kind, in `arena`. */
tg_status tg_feature_names(const tg_dataset *dataset, tg_feature_kind kind, tg_arena *arena,
                           tg_feature_name **names);
