/* Files of embeddings, as docs/using.md lays them out. Not collective. */
#pragma once

#include "io/requests.h"

#define TG_EMBEDDINGS_FORMAT "tgpipe embeddings"

typedef struct {
    const tg_requests *requests;
    const float *vectors; /* `dim` for each of their rows */
    int dim;
    tg_side side; /* of unknown ids */
    const char *model, *checkpoint;
} tg_embeddings;

/* They do for "-" and for a name that ends in .csv, and else as HDF5. */
bool tg_embeddings_go_as_csv(const char *path);

tg_status tg_embeddings_write(const tg_embeddings *embeddings, const char *path);
