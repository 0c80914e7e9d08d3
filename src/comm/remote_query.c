#include "comm/remote_query.h"

void tg_remote_query_create(tg_remote_query *remote, tg_channel *channel, tg_remote_query_shape shape,
                            tg_arena *arena)
{
    const int ranks = channel->comm->size;
    const size_t bytes = shape.answer_bytes ? shape.answer_bytes : (size_t)shape.capacity * shape.answer_size;
    *remote = (tg_remote_query){.answer_size = shape.answer_size};
    tg_route_create(&remote->route, channel, shape.capacity, shape.query_size, arena);
    remote->queries = tg_arena_take(arena, shape.capacity, shape.query_size);
    remote->owners = tg_arena_take(arena, shape.capacity, sizeof *remote->owners);
    remote->served = shape.served ? shape.served : tg_arena_take(arena, ranks, bytes);
    remote->arrived = tg_arena_take(arena, ranks > 1, bytes);
}

void tg_remote_query_begin(tg_remote_query *remote, tg_row count)
{
    remote->state = TG_QUERY_ROUTING;
    tg_route_begin(&remote->route, remote->queries, remote->is_local ? NULL : remote->owners, count);
}

bool tg_remote_query_poll(tg_remote_query *remote, tg_query_handler *answer, void *context)
{
    const tg_route *route = &remote->route;
    if (remote->state == TG_QUERY_ROUTING && tg_route_poll(&remote->route))
        remote->state = TG_QUERY_ANSWERING;
    if (remote->state == TG_QUERY_ANSWERING &&
        answer(context, route->asked, remote->served, route->theirs.total)) {
        const tg_alltoall_args reply = {&route->theirs, &route->mine,
                                        remote->served + (size_t)route->theirs.own * remote->answer_size,
                                        remote->arrived, remote->answer_size};
        tg_alltoall_begin(&remote->request, route->channel, &reply);
        remote->state = TG_QUERY_REPLYING;
    }
    return remote->state == TG_QUERY_REPLYING && tg_comm_request_poll(&remote->request);
}
