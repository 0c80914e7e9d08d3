/* Sums a step's gradients over the ranks, in two parts, so that the first travels while the backward pass
 * computes the second. It goes from device to device where the backend can do that, and else through MPI. */
#pragma once

#include "nn/program.h"

enum { TG_GRADIENT_PARTS = 2 };

typedef struct {
    tg_program *program;
    tg_backend *backend;
    tg_channel channel;

    struct {
        int64_t next, end; /* what has yet to go to MPI */
        tg_fence on_host;
    } parts[TG_GRADIENT_PARTS];
    int begun, sent;
    tg_comm_request request;
} tg_gradient_sum;

/* Collective. Destroy its channel. */
void tg_gradient_sum_create(tg_gradient_sum *sum, tg_program *program, tg_backend *backend,
                            const tg_comm *comm);

/* Collective. Begins on the next part: the program's early gradients and the loss, and then the rest. The ops
 * that compute it are on the queue. */
void tg_gradient_sum_begin(tg_gradient_sum *sum);

/* Whether the parts that have begun need nothing more from the host. */
bool tg_gradient_sum_poll(tg_gradient_sum *sum);

/* After that, for both parts: makes the queue's later ops find the sums. */
void tg_gradient_sum_end(tg_gradient_sum *sum);
