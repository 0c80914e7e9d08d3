/* The kinds of HDF5 file that tgpipe writes, as their attribute `format` names them. */
#pragma once

#include <string.h>

#define TG_DATASET_FORMAT "tgpipe data set"
#define TG_PARTITION_TABLE_FORMAT "tgpipe partition table"
#define TG_CHECKPOINT_FORMAT "tgpipe checkpoint"
#define TG_RESULTS_FORMAT "tgpipe results"
#define TG_SCORES_FORMAT "tgpipe scores"
#define TG_EMBEDDINGS_FORMAT "tgpipe embeddings"

enum { TG_DATASET_VERSION = 2, TG_CHECKPOINT_VERSION = 2, TG_EMBEDDINGS_VERSION = 2 };

/* The version of a format that this release writes, and the newest that it reads. */
static inline int tg_format_version(const char *format)
{
    if (!strcmp(format, TG_DATASET_FORMAT)) return TG_DATASET_VERSION;
    if (!strcmp(format, TG_CHECKPOINT_FORMAT)) return TG_CHECKPOINT_VERSION;
    return strcmp(format, TG_EMBEDDINGS_FORMAT) == 0 ? TG_EMBEDDINGS_VERSION : 1;
}
