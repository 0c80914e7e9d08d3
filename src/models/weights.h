/* A model's weights and its optimizer's state: at the start, and to and from checkpoints. All collective,
 * with an agreed status. */
#pragma once

#include "io/run/checkpoint.h"
#include "models/model.h"

typedef struct {
    uint64_t seed;
    const uint64_t *class_counts; /* a classifier starts by predicting these classes' shares; or NULL */
    const char *path;             /* of a file whose /model replaces the drawn weights, or NULL */
} tg_weights_start;

/* Draws the weights, and clears the optimizer. A link model's file can start a classifier, which then keeps
 * its own head. `*read` tells whether any weight came from the file. */
tg_status tg_weights_start_from(tg_model *model, const tg_weights_start *start, const tg_comm *comm,
                                bool *read);

/* From a checkpoint of the same model, apart from heads that this one has no use for. */
tg_status tg_weights_load(tg_model *model, const char *path, const tg_comm *comm);
tg_status tg_weights_load_optimizer(tg_model *model, const char *path, const tg_comm *comm);

/* Gives a model the weights of the same names that another has. */
tg_status tg_weights_copy(tg_model *model, const tg_model *from, const tg_comm *comm);

/* Writes both, after so many steps. Refuses weights that aren't finite. */
tg_status tg_weights_save(const tg_model *model, tg_checkpoint *file, int64_t steps, const tg_comm *comm);
