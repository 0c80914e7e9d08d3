/* What evaluation has found of each event, as a row of floats. No rank has all of them. */
#pragma once

#include "base/arena.h"
#include "comm/comm.h"

/* `count` records, `stride` floats apart. */
typedef struct {
    float *first;
    int64_t count, stride;
} tg_records;

static inline float *tg_record_at(tg_records records, int64_t i)
{
    return records.first + i * records.stride;
}

/* The same records, from one of their columns on. */
static inline tg_records tg_records_from(tg_records records, int column)
{
    return (tg_records){records.first + column, records.count, records.stride};
}

/* Which records are to be ordered, and how they are then divided. */
typedef struct {
    int64_t (*number_of)(void *context, int64_t i); /* is asked of each in turn; negative leaves it out */
    void *context;
    int64_t total; /* of the numbers, on all ranks */
    int64_t part;  /* so many consecutive ones go to a rank, from the first rank on */
    int64_t columns;
} tg_record_order;

/* Collective, with an agreed status. Gives each rank its part, in `arena`. */
tg_status tg_records_order(tg_records records, tg_record_order order, tg_records *part, const tg_comm *comm,
                           tg_arena *arena);
