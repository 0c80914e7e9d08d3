/* A model's training step on seeded inputs of given sizes, with no data set behind it. */
#pragma once

#include "models/model.h"
#include "nn/program.h"
#include "selftest/operand.h"

typedef struct {
    tg_workspace workspace;
    tg_model *model;
    tg_program program; /* bound, with its starting weights on the device */
    tg_row rows[TG_DIMS];
    float *weights; /* the host's copy */
    tg_operand operands[TG_PORTS];
    void *host[TG_PORTS], *device[TG_PORTS]; /* by port; NULL where the model has no such port */
} tg_mock_step;

/* Of the rows[dim] rows, the last `padding` events and edges are padding. Not collective. Destroy `step`
 * whatever the status. */
tg_status tg_mock_step_create(tg_mock_step *step, const tg_model_kind *kind,
                              const tg_model_settings *settings, const tg_row rows[TG_DIMS], tg_row padding,
                              tg_backend *backend, const tg_comm *comm);
void tg_mock_step_destroy(tg_mock_step *step);
