#include "tasks/records.h"

#include <string.h>

#include "comm/scatter.h"

/* A record travels behind its number. */
typedef struct {
    tg_records from, to;
    tg_record_order order;
    size_t bytes;
} ordering;

static tg_status read_records(void *context, tg_slice *slice)
{
    const ordering *o = context;
    for (int64_t i = slice->first; i < slice->first + slice->rows; i++) {
        const int64_t number = o->order.number_of(o->order.context, i);
        if (number < 0) continue;
        char *record = (char *)slice->records + (size_t)slice->count * (sizeof number + o->bytes);
        memcpy(mempcpy(record, &number, sizeof number), tg_record_at(o->from, i), o->bytes);
        slice->ranks[slice->count++] = (int)(number / o->order.part);
    }
    return TG_OK;
}

static tg_status take_records(void *context, const void *records, tg_row count)
{
    const ordering *o = context;
    for (const char *record = records; count--; record += sizeof(int64_t) + o->bytes) {
        int64_t number = 0;
        memcpy(&number, record, sizeof number);
        memcpy(tg_record_at(o->to, number % o->order.part), record + sizeof number, o->bytes);
    }
    return TG_OK;
}

tg_status tg_records_order(tg_records records, tg_record_order order, tg_records *part, const tg_comm *comm,
                           tg_arena *arena)
{
    const size_t bytes = (size_t)order.columns * sizeof(float);
    const int64_t count = tg_max(0, tg_min(order.part, order.total - comm->rank * order.part));
    *part = (tg_records){tg_arena_take(arena, count, bytes), count, order.columns};
    const tg_status status = tg_comm_agree(comm, tg_arena_status(arena, "the scores"));
    const tg_scatter_args scatter = {records.count, sizeof(int64_t) + bytes, 1, read_records, take_records};
    return status ? status : tg_scatter_own_rows(comm, &scatter, &(ordering){records, *part, order, bytes});
}
