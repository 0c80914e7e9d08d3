#include "comm/inquiry.h"

void tg_inquiry_create(tg_inquiry *inquiry, tg_channel *channel, tg_row capacity, size_t question_size,
                       size_t answer_size, tg_arena *arena)
{
    const int64_t ranks = channel->comm->size;
    *inquiry = (tg_inquiry){.answer_size = answer_size};
    tg_route_create(&inquiry->route, channel, capacity, question_size, arena);
    inquiry->questions = tg_arena_take(arena, capacity, question_size);
    inquiry->owners = tg_arena_take(arena, capacity, sizeof *inquiry->owners);
    inquiry->served = tg_arena_take(arena, capacity * ranks, answer_size);
    inquiry->arrived = tg_arena_take(arena, ranks > 1 ? capacity : 0, answer_size);
}

void tg_inquiry_begin(tg_inquiry *inquiry, tg_row count)
{
    inquiry->asking = true;
    tg_route_begin(&inquiry->route, inquiry->questions, inquiry->owners, count);
}

bool tg_inquiry_poll(tg_inquiry *inquiry, tg_answerer *answer, void *context)
{
    tg_route *route = &inquiry->route;
    if (inquiry->asking && tg_route_poll(route)) {
        answer(context, route->asked, inquiry->served, route->theirs.total);
        tg_route_reply(route, &inquiry->shipment, inquiry->served, inquiry->arrived, inquiry->answer_size);
        inquiry->asking = false;
    }
    return !inquiry->asking && tg_shipment_poll(&inquiry->shipment);
}
