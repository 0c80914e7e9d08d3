/* The ranks of a job, and the small collectives of set-up and reporting.
 *
 * A process that no launcher started is a job of one rank and never initialises MPI. Only the main thread may
 * call anything in this folder. A failure of MPI itself ends the job. */
#pragma once

#include "base/status.h"

typedef struct {
    int rank, size;
    int host_rank, host_size; /* among the ranks that share this host */
    double timeout;           /* seconds after which any wait ends the job; 0 for never */
    struct tg_comm_mpi *mpi;  /* NULL without a launcher */
} tg_comm;

/* Collective, once in a process. Refuses a launch whose ranks can't find each other. `comm` is usable after a
 * failure, to tell who prints it. */
tg_status tg_comm_create(tg_comm *comm);
void tg_comm_destroy(tg_comm *comm);

/* Collective. Gives every rank the status and message of the lowest rank that failed. */
tg_status tg_comm_agree(const tg_comm *comm, tg_status status);

/* For a failure that the other ranks can't be told of: prints tg_message() and ends the whole job. */
__attribute__((noreturn)) void tg_comm_abort(const tg_comm *comm, tg_status status);

/* Call on each turn of a loop that has waited for `what` since the time `since`. It yields the core, and ends
 * the job at the deadline, as base/watchdog.h describes. */
void tg_comm_idle(const tg_comm *comm, double since, const char *what);

/* tg_note from rank 0 alone. */
void tg_comm_note(const tg_comm *comm, const char *format, ...) TG_PRINTF(2, 3);

/* All collective, on host memory of any size. */
void tg_comm_barrier(const tg_comm *comm);
void tg_comm_broadcast(const tg_comm *comm, void *data, size_t bytes, int root);
void tg_comm_or(const tg_comm *comm, uint64_t *words, int64_t count);
void tg_comm_sum_each(const tg_comm *comm, uint64_t *values, int64_t count);
uint64_t tg_comm_sum(const tg_comm *comm, uint64_t value); /* modulo 2^64 */
double tg_comm_max(const tg_comm *comm, double value);

/* Collective. `all` receives each rank's few `bytes` in rank order: of the job, or of this host. */
void tg_comm_gather_all(const tg_comm *comm, const void *mine, int bytes, void *all);
void tg_comm_gather_host(const tg_comm *comm, const void *mine, int bytes, void *all);

/* Called by rank `from` and by rank 0, with the same size: copies the former's `data` into the latter's. */
void tg_comm_hand_in(const tg_comm *comm, int from, void *data, size_t bytes);
