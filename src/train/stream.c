#include "train/stream.h"

#include "base/random.h"
#include "comm/deal.h"
#include "io/provenance.h"

const char *const tg_negatives_names[] = {
    [TG_NEGATIVES_RANDOM] = "random", [TG_NEGATIVES_NODES] = "nodes", [TG_NEGATIVES_STORED] = "stored", NULL};

int64_t tg_dealt_before(tg_dealing dealing, tg_event event)
{
    const int64_t turn = dealing.run * dealing.ranks, into_run = event % turn - dealing.rank * dealing.run;
    return event / turn * dealing.run + tg_max(0, tg_min(into_run, dealing.run));
}

tg_event tg_dealt_event(tg_dealing dealing, int64_t place)
{
    return (place / dealing.run * dealing.ranks + dealing.rank) * dealing.run + place % dealing.run;
}

typedef struct {
    tg_stream *stream;
    tg_dataset *dataset;
    tg_node *columns[3]; /* of a slice, by tg_node_column */
    tg_time *times;
    tg_event train_end;
    int64_t taken;
} loading;

static tg_status read_columns(const loading *l, const tg_slice *slice)
{
    const tg_node_column last = l->stream->negatives == TG_NEGATIVES_STORED ? TG_NEGATIVES : TG_DESTINATIONS;
    tg_status status = tg_dataset_read_times(l->dataset, slice->first, slice->rows, l->times);
    for (tg_node_column column = 0; !status && column <= last; column++)
        status = tg_dataset_read_nodes(l->dataset, column, slice->first, slice->rows, l->columns[column]);
    return status;
}

static tg_status read_events(void *context, tg_slice *slice)
{
    const loading *l = context;
    tg_stream *stream = l->stream;
    const tg_status status = read_columns(l, slice);
    const uint64_t origin = tg_dataset_shape_of(l->dataset)->clock.origin;
    for (; !status && slice->count < slice->rows; slice->count++) {
        const tg_row i = slice->count;
        const tg_event event = slice->first + i;
        const tg_interaction e = {l->columns[TG_SOURCES][i], l->columns[TG_DESTINATIONS][i], l->times[i],
                                  l->columns[TG_NEGATIVES][i]};
        ((tg_interaction *)slice->records)[i] = e;
        slice->ranks[i] = (int)(event / stream->dealing.run % stream->dealing.ranks);
        tg_pool_add(&stream->destinations, e.destination);
        if (event < l->train_end) tg_pool_add(&stream->train_destinations, e.destination);
        stream->fingerprint += tg_event_fingerprint(event, e.source, e.destination, e.time + origin);
    }
    return status;
}

static tg_status take_events(void *context, const void *records, tg_row count)
{
    loading *l = context;
    memcpy(l->stream->events + l->taken, records, (size_t)count * sizeof(tg_interaction));
    l->taken += count;
    return TG_OK;
}

tg_status tg_stream_load(tg_stream *stream, tg_dataset *dataset, const tg_split *split, int64_t batch_size,
                         tg_negatives negatives, const tg_comm *comm)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    if (negatives == TG_NEGATIVES_STORED && !shape->has_negatives)
        return tg_fail(TG_BAD_INPUT, "--negatives stored: %s has no /events/negative",
                       tg_dataset_path(dataset));
    stream->dealing = (tg_dealing){tg_ceil_div(batch_size, comm->size), comm->rank, comm->size};
    stream->negatives = negatives;
    stream->nodes = shape->nodes;
    stream->events = tg_arena_take(&stream->arena, tg_dealt_before(stream->dealing, shape->events),
                                   sizeof(tg_interaction));
    tg_pool_create(&stream->train_destinations, shape->nodes, &stream->arena);
    tg_pool_create(&stream->destinations, shape->nodes, &stream->arena);

    tg_arena arena = {0};
    const tg_row slice = tg_slice_rows(comm, shape->events, sizeof(tg_interaction));
    loading l = {stream, dataset, {0}, tg_arena_take(&arena, slice, sizeof(tg_time)), split->train_end, 0};
    for (int i = 0; i < TG_COUNT(l.columns); i++)
        l.columns[i] = tg_arena_take(&arena, slice, sizeof(tg_node));
    tg_status status = tg_arena_status(&stream->arena, "this rank's events");
    if (!status) status = tg_arena_status(&arena, "reading the data set");
    status = tg_comm_agree(comm, status);

    const tg_dealer dealer = {shape->events, sizeof(tg_interaction), 1, read_events, take_events};
    if (!status) status = tg_deal(comm, &dealer, &l);
    tg_arena_release(&arena);
    if (status) return status;
    tg_pool_finish(&stream->train_destinations, comm);
    tg_pool_finish(&stream->destinations, comm);
    stream->fingerprint = tg_comm_sum(comm, stream->fingerprint);
    return TG_OK;
}

void tg_stream_destroy(tg_stream *stream)
{
    tg_arena_release(&stream->arena);
}

tg_node tg_stream_negative(const tg_stream *stream, int64_t place, uint64_t key, bool training)
{
    if (stream->negatives == TG_NEGATIVES_STORED) return stream->events[place].negative;
    const tg_random_block bits =
        tg_random(key, TG_DRAW_NEGATIVE, (uint64_t)tg_dealt_event(stream->dealing, place), 0);
    if (stream->negatives == TG_NEGATIVES_NODES) return tg_random_below(bits, 0, stream->nodes);
    const tg_pool *pool = training ? &stream->train_destinations : &stream->destinations;
    return tg_pool_member(pool, tg_random_below(bits, 0, pool->size));
}
