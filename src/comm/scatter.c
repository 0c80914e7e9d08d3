#include "comm/scatter.h"

#include "base/call.h"
#include "base/progress.h"
#include "base/system.h"
#include "comm/exchange.h"

/* One rank may be sent a whole round, so slices shrink once a round would exceed this many chunks. */
enum { CHUNKS_PER_ROUND = 16 };

tg_row tg_slice_rows(const tg_comm *comm, int64_t rows, size_t row_bytes)
{
    const int64_t most = tg_chunk_rows(row_bytes * (size_t)tg_ceil_div(comm->size, CHUNKS_PER_ROUND));
    return (tg_row)tg_max(1, tg_min(tg_min(most, INT32_MAX / 4 / comm->size), tg_ceil_div(rows, comm->size)));
}

static tg_status deliver(const tg_scatter_args *scatter, void *context, const tg_slice *slice,
                         tg_route *route)
{
    const tg_comm *comm = route->channel->comm;
    if (comm->size == 1) return slice->count ? scatter->take(context, slice->records, slice->count) : TG_OK;
    tg_route_begin(route, slice->records, slice->ranks, slice->count);
    tg_route_wait(route);
    tg_status status = TG_OK;
    for (int rank = 0; !status && rank < comm->size; rank++) {
        const size_t first = (size_t)tg_shares_first(&route->theirs, comm, rank);
        const tg_row count = tg_shares_count(&route->theirs, comm, rank);
        if (count)
            status = scatter->take(context, (char *)route->asked + first * scatter->record_size, count);
    }
    return status;
}

/* So many `readers` take turns at `most` rows, and this rank has that `turn`. */
static tg_status scatter_rounds(const tg_comm *comm, const tg_scatter_args *scatter, void *context,
                                int64_t most, int readers, int turn)
{
    const int64_t rows =
        tg_slice_rows(comm, most * (comm->size / readers), scatter->record_size * scatter->records_per_row);
    const tg_row capacity = (tg_row)rows * scatter->records_per_row;
    tg_arena arena = {0};
    tg_channel channel;
    tg_route route;
    tg_channel_create(&channel, comm, "scatter");
    tg_route_create(&route, &channel, capacity, scatter->record_size, &arena);
    tg_slice slice = {.records = tg_arena_take(&arena, capacity, scatter->record_size),
                      .ranks = tg_arena_take(&arena, capacity, sizeof(int))};
    tg_status status = tg_comm_agree(comm, tg_arena_status(&arena, "reading a file"));

    const tg_progress progress = tg_progress_begin("loading", scatter->rows, "rows");
    for (int64_t round = 0; !status && round < most; round += rows * readers) {
        slice.first = tg_min(round + rows * turn, scatter->rows);
        slice.rows = (tg_row)tg_min(rows, scatter->rows - slice.first);
        slice.count = 0;
        status = tg_call_check_cancelled();
        status = tg_comm_agree(comm, status || !slice.rows ? status : scatter->read(context, &slice));
        if (status) break;
        status = tg_comm_agree(comm, deliver(scatter, context, &slice, &route));
        tg_progress_show(&progress, (double)(tg_min(scatter->rows, round + rows * readers)));
    }
    tg_progress_end();
    tg_channel_destroy(&channel);
    tg_arena_release(&arena);
    return status;
}

tg_status tg_scatter_rows(const tg_comm *comm, const tg_scatter_args *scatter, void *context)
{
    return scatter_rounds(comm, scatter, context, scatter->rows, comm->size, comm->rank);
}

tg_status tg_scatter_own_rows(const tg_comm *comm, const tg_scatter_args *scatter, void *context)
{
    return scatter_rounds(comm, scatter, context, (int64_t)tg_comm_max(comm, (double)scatter->rows), 1, 0);
}
