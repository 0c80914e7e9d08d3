/* `summary`: arrays of the model and their gradients, each reduced to one number in a step.
 *
 * Scratch arrays share space, so each is copied to the host just after the last op that touches it. The ops
 * and the layout of memory stay as they are, and so does the result. */
#pragma once

#include "io/run/tensorboard.h"
#include "nn/program.h"

typedef struct {
    tg_program *program;
    tg_backend *backend;
    const tg_comm *comm;
    struct tg_summary *items;
    int count;
    const tg_row *rows; /* of each dim in the current step, without padding */
} tg_summaries;

/* `requests` is NULL, or a NULL-terminated list of "NAME:REDUCTION[,...]". Memory is from `workspace`. The
 * ranks don't agree on the status. */
tg_status tg_summaries_create(tg_summaries *all, const char *const *requests, tg_program *program,
                              const tg_row *capacity, tg_workspace *workspace, const tg_comm *comm);

/* Queues some of the program's ops, which are bound to the current step, with the copies among them. */
void tg_summaries_run(const tg_summaries *all, const tg_op *ops, int count);

/* Collective, once all of the step's copies have arrived. Adds each number to TensorBoard at `step`. */
void tg_summaries_reduce(const tg_summaries *all, tg_tensorboard *tensorboard, int64_t step);
