/* Queries that are routed to their owners, and answered there by a function on the host. Begin, then poll. */
#pragma once

#include "comm/exchange.h"

typedef struct {
    void *queries; /* for the caller to fill, with their `owners` */
    int *owners;

    tg_route route;
    size_t answer_size;
    char *served, *arrived;
    bool routing;
    tg_comm_request request;
} tg_remote_query;

/* For up to `capacity` queries from each rank. The caller checks the arena's status. */
void tg_remote_query_create(tg_remote_query *remote, tg_channel *channel, tg_row capacity, size_t query_size,
                            size_t answer_size, tg_arena *arena);

/* Collective. Nothing else may use the channel until the poll returns true. */
void tg_remote_query_begin(tg_remote_query *remote, tg_row count);

/* Calls `answer` once, for all the queries that have come to this rank. */
typedef void tg_query_handler(void *context, const void *queries, void *answers, tg_row count);
bool tg_remote_query_poll(tg_remote_query *remote, tg_query_handler *answer, void *context);

static inline const void *tg_remote_query_answer(const tg_remote_query *remote, tg_row query)
{
    return tg_route_answer(&remote->route, remote->route.position[query], remote->served, remote->arrived,
                           remote->answer_size);
}
