/* The kinds of HDF5 file that tgpipe writes, as their attribute `format` names them. */
#pragma once

#define TG_DATASET_FORMAT "tgpipe data set"
#define TG_PARTITION_TABLE_FORMAT "tgpipe partition table"
#define TG_CHECKPOINT_FORMAT "tgpipe checkpoint"
#define TG_RESULTS_FORMAT "tgpipe results"
#define TG_SCORES_FORMAT "tgpipe scores"
#define TG_EMBEDDINGS_FORMAT "tgpipe embeddings"

/* The others have version 1. */
enum { TG_CHECKPOINT_VERSION = 2 };
