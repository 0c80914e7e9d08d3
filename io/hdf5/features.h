/* Rows of features that stay in a data set's file, which a rank reads alone, one at a time. */
#pragma once

#include "io/hdf5/dataset.h"

typedef struct tg_feature_file tg_feature_file;

/* Of a data set whose features have been checked, which it borrows. Close `*file` whatever the status. */
tg_status tg_feature_file_open(tg_feature_file **file, tg_dataset *dataset, tg_feature_kind kind);
void tg_feature_file_close(tg_feature_file *file);

/* Packed, as by tg_dataset_read_packed. */
tg_status tg_feature_file_read(tg_feature_file *file, int64_t row, void *packed);
