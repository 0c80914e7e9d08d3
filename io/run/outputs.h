/* Reading back what a run wrote, in order to describe it. None is collective. Release each JSON object,
 * whatever the status. */
#pragma once

#include <jansson.h>

#include "base/arena.h"

typedef enum {
    TG_OTHER_FILE,
    TG_RUN_RESULTS,
    TG_RUN_CHECKPOINT,
    TG_RUN_SCORES,
    TG_EMBEDDINGS_FILE,
    TG_PARTITION_FILE
} tg_file_kind;

/* A folder and a .json file count as results, and a file that can't be read as another kind of file. */
tg_file_kind tg_file_kind_of(const char *path);

/* What summary.json holds, from a run folder or from either of its two files of results. */
tg_status tg_results_read(const char *path, json_t **summary);

/* A checkpoint's attributes, and the shapes of the arrays under `model`, `memory` and `optimizer`. */
tg_status tg_checkpoint_outline(const char *path, json_t **outline);

/* The attributes of a file of embeddings, with `rows` and `dim`; and of a partition table, with `data`. */
tg_status tg_embeddings_outline(const char *path, json_t **outline);
tg_status tg_partition_outline(const char *path, json_t **outline);
