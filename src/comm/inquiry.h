/* Questions that go to their owners by the exchange, and are answered there on the host. Begin, then poll. */
#pragma once

#include "comm/exchange.h"

typedef struct {
    void *questions; /* for the caller to fill, with their `owners` */
    int *owners;

    tg_route route;
    size_t answer_size;
    char *served, *arrived;
    bool asking;
    tg_shipment shipment;
} tg_inquiry;

/* For up to `capacity` questions from each rank. The caller checks the arena's status. */
void tg_inquiry_create(tg_inquiry *inquiry, tg_channel *channel, tg_row capacity, size_t question_size,
                       size_t answer_size, tg_arena *arena);

/* Collective. It has the channel to itself until the poll returns true. */
void tg_inquiry_begin(tg_inquiry *inquiry, tg_row count);

/* Calls `answer` once, for all the questions that have come to this rank. */
typedef void tg_answerer(void *context, const void *questions, void *answers, tg_row count);
bool tg_inquiry_poll(tg_inquiry *inquiry, tg_answerer *answer, void *context);

static inline const void *tg_inquiry_answer(const tg_inquiry *inquiry, tg_row question)
{
    return tg_route_answer(&inquiry->route, inquiry->route.position[question], inquiry->served,
                           inquiry->arrived, inquiry->answer_size);
}
