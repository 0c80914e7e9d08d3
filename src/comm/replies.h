/* The answers to a rank's queries, whether it gave them itself or got them from others. Compiled as C and as
 * CUDA. */
#pragma once

#include "base/types.h"

typedef struct {
    const char *own, *others;
    const tg_row
        *position; /* of each query's answer, with the own ones first. NULL if all are own, and in order */
    tg_row own_count;
    size_t size;
} tg_replies;

TG_SCALAR tg_replies tg_own_replies(const void *first, size_t size)
{
    const tg_replies replies = {(const char *)first, NULL, NULL, INT32_MAX, size};
    return replies;
}

TG_SCALAR const void *tg_reply_to(const tg_replies *replies, tg_row query)
{
    const tg_row place = replies->position ? replies->position[query] : query;
    return place < replies->own_count
               ? replies->own + (size_t)place * replies->size
               : replies->others + (size_t)(place - replies->own_count) * replies->size;
}
