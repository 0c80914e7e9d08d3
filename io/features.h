/* Feature rows that stay in a data set's file, read one at a time by a rank alone. */
#pragma once

#include "io/dataset.h"

typedef struct tg_feature_file tg_feature_file;

/* Of a data set whose features have been checked. Close `*file` whatever the status. */
tg_status tg_feature_file_open(tg_feature_file **file, const char *path, tg_feature_kind kind);
void tg_feature_file_close(tg_feature_file *file);

/* Packed, as by tg_dataset_read_packed. */
tg_status tg_feature_file_read(tg_feature_file *file, int64_t row, void *packed);
