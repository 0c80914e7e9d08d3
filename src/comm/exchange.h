/* The all-to-all exchange, through which neighbours, features, memory and the data set itself cross ranks.
 *
 * A *route* sends each key to the rank that owns it. An all-to-all then moves one row for each key along that
 * route, in either direction, as often as needed. Both are non-blocking and must be polled, since MPI moves
 * nothing between calls. A rank's own share never goes through MPI, and with one rank nothing does. All
 * memory here is the host's. */
#pragma once

#include "base/arena.h"
#include "comm/comm.h"

/* A communicator for one stage. All ranks must begin its transfers in the same order, and a route has it to
 * itself until it ends. */
typedef struct {
    const tg_comm *comm;
    struct tg_channel_mpi *mpi;
    int64_t bytes_sent; /* to other ranks, so far */
} tg_channel;

/* Collective. MPI's profilers and debuggers show the name. */
void tg_channel_create(tg_channel *channel, const tg_comm *comm, const char *name);
void tg_channel_destroy(tg_channel *channel);

/* From now on the channel's exchanges travel `count` at a time, as one collective that starts when the last
 * of them has begun. So that many routes, which go through the same stages, cost the messages of one. The
 * caller polls them all, and none may be under way at this call. */
enum { TG_MOST_COMBINED = 16 };
void tg_channel_combine(tg_channel *channel, int count);

/* A list of rows grouped by rank: this rank's own first, then the other ranks' in order. */
typedef struct {
    tg_row own, total;
    int *counts, *offsets; /* by rank; offsets count from the end of the own share, whose count here is 0 */
    bool is_local;         /* every rank knows that no rank has rows for another, so none calls MPI */
} tg_shares;

/* Where a rank's share is in the whole list, and how long. */
tg_row tg_shares_first(const tg_shares *shares, const tg_comm *comm, int rank);
tg_row tg_shares_count(const tg_shares *shares, const tg_comm *comm, int rank);

/* The arguments of an all-to-all. `from` and `to` point just past the rank's own shares. */
typedef struct {
    const tg_shares *sent, *received;
    const void *from;
    void *to;
    size_t row_bytes;
} tg_alltoall_args;

/* A non-blocking collective. Zeroed, it is complete. */
typedef struct {
    bool active;
    tg_channel *combined; /* which completes it with others; else: */
    uint64_t handle[2];   /* room for MPI's handle */
} tg_comm_request;

/* Collective. The arrays are borrowed until tg_comm_request_poll returns true. */
void tg_alltoall_begin(tg_comm_request *request, tg_channel *channel, const tg_alltoall_args *alltoall);

/* Collective. Begins replacing `values` by their sum over the ranks. */
void tg_allreduce_begin(tg_comm_request *request, tg_channel *channel, float *values, int count);

/* Whether the collective is complete. */
bool tg_comm_request_poll(tg_comm_request *request);

typedef struct {
    tg_shares mine;   /* this rank's keys, by owner */
    tg_shares theirs; /* the keys that this rank owns, by who has them */
    tg_row *position; /* for each key as it was given: its place in `mine` */
    void *asked;      /* the keys of `theirs` */

    size_t key_size;
    tg_row capacity;
    void *leaving;
    tg_channel *channel;
    tg_comm_request request;
    bool counting;
} tg_route;

/* Takes room for `capacity` keys from each rank, this one included. Their total must fit a tg_row. */
void tg_route_create(tg_route *route, tg_channel *channel, tg_row capacity, size_t key_size, tg_arena *arena);

/* Collective. Groups `keys` by `owners`, keeping their order within a group, and begins to send them. `mine`
 * and `position` are ready at once, and the arguments are free again. If all ranks give no `owners`, each
 * keeps its keys, and no message is sent. */
void tg_route_begin(tg_route *route, const void *keys, const int *owners, tg_row count);

/* Makes it a complete route of `count` keys that no rank sends. They are in `asked`, and have no `position`.
 */
void tg_route_keep(tg_route *route, tg_row count);

/* Whether `theirs` and `asked` are ready. */
bool tg_route_poll(tg_route *route);

/* These poll until the operation is complete. The deadline aborts the ranks. */
void tg_route_wait(tg_route *route);
void tg_comm_request_wait(tg_comm_request *request, const tg_comm *comm);
