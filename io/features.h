/* A data set's features as a rank alone reads them: their names, and rows that stay in the file. */
#pragma once

#include "base/arena.h"
#include "io/dataset.h"

/* Names each of the `columns` features of a kind, in `arena`: as the imported table did, a category's as
 * NAME=VALUE; or else by its number. */
tg_status tg_feature_names(const char *path, tg_feature_kind kind, int columns, tg_arena *arena,
                           const char ***names);

typedef struct tg_feature_file tg_feature_file;

/* Of a data set whose features have been checked. Close `*file` whatever the status. */
tg_status tg_feature_file_open(tg_feature_file **file, const char *path, tg_feature_kind kind);
void tg_feature_file_close(tg_feature_file *file);

/* Packed, as by tg_dataset_read_packed. */
tg_status tg_feature_file_read(tg_feature_file *file, int64_t row, void *packed);
