/* The HDF5 file of embeddings, as docs/reference/predictions.md lays it out. Not collective. */
#pragma once

#include "predict/answers.h"

/* `model` and `checkpoint` become its attributes. */
tg_status tg_embeddings_write(const tg_answers *embeddings, const char *model, const char *checkpoint,
                              const char *path);
