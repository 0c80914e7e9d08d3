/* What `predict` and `embed` share. All collective, with an agreed status. */
#pragma once

#include "train/scoring/inference.h"

typedef struct {
    tg_trained trained;
    tg_ids ids;           /* on rank 0, as is the next */
    tg_requests requests; /* empty at first */
    const char *output;
    tg_arena arena;
} tg_inference_command;

/* Finds the checkpoint and the data set's ids, and refuses an output that can't be written. `command` must
 * stay where it is; end it whatever the status. */
tg_status tg_inference_command_begin(tg_inference_command *command, const tg_trained_settings *trained,
                                     const tg_request_settings *requests, const char *output, bool replace,
                                     tg_comm *comm);

/* Loads the model, on the whole data set. */
tg_status tg_inference_command_load(tg_inference_command *command, bool ranks);

/* Answers the requests, on rank 0. */
tg_status tg_inference_command_answer(tg_inference_command *command, tg_inference inference, void **answers);

/* Says where the output went, if all is well. It was written as `format`, "CSV" or "HDF5". */
tg_status tg_inference_command_end(tg_inference_command *command, const char *format, tg_status status);
