#include "comm/remote_query.h"

void tg_remote_query_create(tg_remote_query *remote, tg_channel *channel, tg_row capacity, size_t query_size,
                            size_t answer_size, tg_arena *arena)
{
    const int64_t ranks = channel->comm->size;
    *remote = (tg_remote_query){.answer_size = answer_size};
    tg_route_create(&remote->route, channel, capacity, query_size, arena);
    remote->queries = tg_arena_take(arena, capacity, query_size);
    remote->owners = tg_arena_take(arena, capacity, sizeof *remote->owners);
    remote->served = tg_arena_take(arena, capacity * ranks, answer_size);
    remote->arrived = tg_arena_take(arena, ranks > 1 ? capacity : 0, answer_size);
}

void tg_remote_query_begin(tg_remote_query *remote, tg_row count)
{
    remote->routing = true;
    tg_route_begin(&remote->route, remote->queries, remote->owners, count);
}

bool tg_remote_query_poll(tg_remote_query *remote, tg_query_handler *answer, void *context)
{
    tg_route *route = &remote->route;
    if (remote->routing && tg_route_poll(route)) {
        answer(context, route->asked, remote->served, route->theirs.total);
        tg_route_reply(route, &remote->request, remote->served, remote->arrived, remote->answer_size);
        remote->routing = false;
    }
    return !remote->routing && tg_comm_request_poll(&remote->request);
}
