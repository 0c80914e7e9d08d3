/* The one way to ask an owner: queries are routed to the ranks that own what they are about, a function
 * answers them there, and the answers come back. Begin, then poll. */
#pragma once

#include "comm/exchange.h"
#include "comm/replies.h"

typedef struct {
    void *queries; /* for the caller to fill, with their `owners` */
    int *owners;
    size_t answer_size; /* may be lowered between exchanges */
    bool is_local;      /* every rank answers its own queries, whatever their owners */

    tg_route route;
    char *served, *arrived; /* the answers that this rank gives, and those that it gets from others */
    enum { TG_QUERY_REPLYING, TG_QUERY_ROUTING, TG_QUERY_ANSWERING } state;
    tg_comm_request request;
} tg_remote_query;

typedef struct {
    tg_row capacity; /* queries from each rank */
    size_t query_size, answer_size;
    size_t answer_bytes; /* of all answers to one rank; 0 for `capacity` answers */
    void *served;        /* room for that on every rank, if the caller wants answers made in its own memory */
} tg_remote_query_shape;

/* The caller checks the arena's status. */
void tg_remote_query_create(tg_remote_query *remote, tg_channel *channel, tg_remote_query_shape shape,
                            tg_arena *arena);

/* Collective. Nothing else may use the channel until the poll returns true. */
void tg_remote_query_begin(tg_remote_query *remote, tg_row count);

/* Answers all the queries that have come to this rank, and returns whether the answers are ready. One that
 * leaves the work to a device is called again until they are. */
typedef bool tg_query_handler(void *context, const void *queries, void *answers, tg_row count);

bool tg_remote_query_poll(tg_remote_query *remote, tg_query_handler *answer, void *context);

/* Where the answers are, once the poll has returned true. */
static inline tg_replies tg_remote_query_replies(const tg_remote_query *remote)
{
    return (tg_replies){remote->served, remote->arrived, remote->route.position, remote->route.mine.own,
                        remote->answer_size};
}

static inline const void *tg_remote_query_answer(const tg_remote_query *remote, tg_row query)
{
    const tg_replies replies = tg_remote_query_replies(remote);
    return tg_reply_to(&replies, query);
}
