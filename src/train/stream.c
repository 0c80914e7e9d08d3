#include "train/stream.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/shuffle.h"
#include "comm/deal.h"
#include "io/provenance.h"

const char *const tg_negatives_names[] = {[TG_NEGATIVES_RANDOM] = "random",
                                          [TG_NEGATIVES_NODES] = "nodes",
                                          [TG_NEGATIVES_STORED] = "stored",
                                          [TG_NEGATIVES_HISTORICAL] = "historical",
                                          [TG_NEGATIVES_INDUCTIVE] = "inductive",
                                          [TG_NEGATIVES_ALL] = "all",
                                          NULL};

/* ---- Loading ---- */

typedef struct {
    tg_stream *stream;
    tg_dataset *dataset;
    tg_node *columns[3]; /* of a slice, by tg_node_column */
    tg_time *times;
    int64_t taken;
    uint64_t fingerprint;
} loading;

static tg_status read_columns(const loading *l, const tg_slice *slice)
{
    const tg_node_column last = l->stream->has_negatives ? TG_NEGATIVES : TG_DESTINATIONS;
    tg_status status = tg_dataset_read_times(l->dataset, slice->first, slice->rows, l->times);
    for (tg_node_column column = 0; !status && column <= last; column++)
        status = tg_dataset_read_nodes(l->dataset, column, slice->first, slice->rows, l->columns[column]);
    return status;
}

static tg_status read_events(void *context, tg_slice *slice)
{
    loading *l = context;
    const tg_stream *stream = l->stream;
    slice->first += stream->loaded;
    const tg_status status = read_columns(l, slice);
    const uint64_t origin = tg_dataset_shape_of(l->dataset)->clock.origin;
    for (; !status && slice->count < slice->rows; slice->count++) {
        const tg_row i = slice->count;
        const tg_event event = slice->first + i;
        const tg_interaction e = {l->columns[TG_SOURCES][i], l->columns[TG_DESTINATIONS][i], l->times[i],
                                  l->columns[TG_NEGATIVES][i]};
        ((tg_interaction *)slice->records)[i] = e;
        slice->ranks[i] = tg_dealt_to(stream->dealing, event);
        l->fingerprint += tg_event_fingerprint(event, e.source, e.destination, e.time + origin);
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

/* Deals the events from those that the stream has up to `end`. */
static tg_status deal_events(tg_stream *stream, tg_dataset *dataset, tg_event end, const tg_comm *comm)
{
    const tg_event events = end - stream->loaded;
    tg_arena arena = {0};
    const tg_row slice = tg_slice_rows(comm, events, sizeof(tg_interaction));
    loading l = {.stream = stream,
                 .dataset = dataset,
                 .times = tg_arena_take(&arena, slice, sizeof(tg_time)),
                 .taken = tg_dealt_before(stream->dealing, stream->loaded)};
    for (int i = 0; i < TG_COUNT(l.columns); i++)
        l.columns[i] = tg_arena_take(&arena, slice, sizeof(tg_node));
    tg_status status = tg_comm_agree(comm, tg_arena_status(&arena, "reading the data set"));
    const tg_dealer dealer = {events, sizeof(tg_interaction), 1, read_events, take_events};
    if (!status) status = tg_deal(comm, &dealer, &l);
    tg_arena_release(&arena);
    stream->fingerprint += tg_comm_sum(comm, l.fingerprint);
    stream->loaded = end;
    return status;
}

/* As DyGLib does (Yu et al., NeurIPS 2023). `later` is an empty pool to work in. */
static void hold_out(tg_stream *stream, const tg_stream_settings *s, tg_pool *later, const tg_comm *comm)
{
    const int64_t end = tg_dealt_before(stream->dealing, s->split.end);
    for (int64_t place = tg_dealt_before(stream->dealing, s->split.train_end); place < end; place++) {
        tg_pool_add(later, stream->events[place].source);
        tg_pool_add(later, stream->events[place].destination);
    }
    tg_pool_finish(later, comm);
    const uint64_t key = tg_mix_pair(s->held_out_seed, TG_DRAW_HOLDOUT);
    const int64_t count = tg_min((int64_t)(s->held_out_share * (double)s->nodes), later->size);
    for (int64_t i = 0; i < count; i++)
        tg_pool_add(&stream->held_out, tg_pool_member(later, tg_shuffled(key, i, later->size)));
    tg_pool_finish(&stream->held_out, comm);
}

static void note_destinations(tg_stream *stream, tg_event first, tg_event end, const tg_comm *comm)
{
    const int64_t last = tg_dealt_before(stream->dealing, end);
    for (int64_t place = tg_dealt_before(stream->dealing, first); place < last; place++)
        tg_pool_add(&stream->destinations, stream->events[place].destination);
    tg_pool_finish(&stream->destinations, comm);
}

/* Returns how many of this rank's events training keeps. */
static uint64_t admit(tg_stream *stream, tg_event end, const tg_comm *comm)
{
    const int64_t last = tg_dealt_before(stream->dealing, end);
    uint64_t kept = 0;
    for (int64_t place = tg_dealt_before(stream->dealing, stream->admitted); place < last; place++) {
        const tg_interaction *e = &stream->events[place];
        if (!tg_stream_keeps(stream, e)) continue;
        tg_pool_add(&stream->train_destinations, e->destination);
        tg_pool_add(&stream->trained, e->source);
        tg_pool_add(&stream->trained, e->destination);
        kept++;
    }
    tg_pool_finish(&stream->train_destinations, comm);
    tg_pool_finish(&stream->trained, comm);
    stream->admitted = end;
    return kept;
}

/* The time from the stream's start to the last event before `end`. */
static double time_until(const tg_stream *stream, tg_event end, tg_clock clock, const tg_comm *comm)
{
    const int64_t count = tg_dealt_before(stream->dealing, end);
    return tg_comm_max(comm, count ? tg_clock_gap(clock, stream->events[count - 1].time, 0) : 0);
}

tg_status tg_stream_load(tg_stream *stream, tg_dataset *dataset, const tg_stream_settings *s,
                         const tg_comm *comm)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    stream->dealing = (tg_dealing){tg_ceil_div(s->batch_size, comm->size), comm->rank, comm->size};
    stream->negatives = s->negatives;
    stream->has_negatives = s->negatives == TG_NEGATIVES_STORED && shape->has_negatives;
    stream->keeps_collisions = s->keeps_collisions;
    stream->draws_trained_nodes = s->draws_trained_nodes;
    stream->nodes = s->nodes;
    stream->events = tg_arena_take(&stream->arena, tg_dealt_before(stream->dealing, shape->events),
                                   sizeof(tg_interaction));
    tg_pool later;
    tg_pool *const pools[] = {&stream->train_destinations, &stream->destinations, &stream->held_out,
                              &stream->trained, &later};
    for (int i = 0; i < TG_COUNT(pools); i++) tg_pool_create(pools[i], shape->nodes, &stream->arena);
    tg_status status = tg_comm_agree(comm, tg_arena_status(&stream->arena, "this rank's events"));
    if (!status) status = deal_events(stream, dataset, s->grows ? s->split.end : shape->events, comm);
    if (status) return status;

    if (s->held_out_share > 0) hold_out(stream, s, &later, comm);
    note_destinations(stream, 0, s->split.end, comm);
    stream->kept_share =
        (double)tg_comm_sum(comm, admit(stream, s->split.train_end, comm)) / (double)s->split.train_end;
    stream->span = time_until(stream, stream->loaded, shape->clock, comm);
    const double training_span = time_until(stream, s->split.train_end, shape->clock, comm);
    stream->pace = training_span > 0 ? training_span / (double)s->split.train_end : s->fallback_pace;
    if (stream->kept_share > 0) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "--holdout-nodes %g leaves no event to train on", s->held_out_share);
}

void tg_stream_destroy(tg_stream *stream)
{
    tg_arena_release(&stream->arena);
}

/* ---- Growing ---- */

tg_status tg_stream_extend(tg_stream *stream, tg_dataset *dataset, tg_event end, const tg_comm *comm)
{
    const tg_event first = stream->loaded;
    if (end <= first) return TG_OK;
    const tg_status status = deal_events(stream, dataset, end, comm);
    if (!status) note_destinations(stream, first, end, comm);
    return status;
}

void tg_stream_admit(tg_stream *stream, tg_event end, const tg_comm *comm)
{
    admit(stream, end, comm);
}

/* Events keep their places, so only the pages from the oldest to the newest are ever in memory. */
void tg_stream_forget(tg_stream *stream, tg_event first)
{
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    char *const start = (char *)stream->events;
    char *from = (char *)(stream->events + tg_dealt_before(stream->dealing, stream->forgotten));
    char *to = (char *)(stream->events + tg_dealt_before(stream->dealing, first));
    const int64_t skipped = (int64_t)(-(uintptr_t)start % page); /* the first page may hold something else */
    const int64_t low = tg_max(skipped, from - start - (int64_t)((uintptr_t)from % page));
    const int64_t high = to - start - (int64_t)((uintptr_t)to % page);
    if (low < high) madvise(start + low, (size_t)(high - low), MADV_DONTNEED);
    stream->forgotten = tg_max(stream->forgotten, first);
}

/* ---- Asking ---- */

/* What negatives are drawn from; NULL for all nodes. */
static const tg_pool *negative_pool(const tg_stream *stream, bool training)
{
    if (stream->negatives != TG_NEGATIVES_NODES)
        return training ? &stream->train_destinations : &stream->destinations;
    return training && stream->draws_trained_nodes ? &stream->trained : NULL;
}

tg_node tg_stream_negative(const tg_stream *stream, int64_t place, int k, uint64_t key, bool training)
{
    enum {
        REDRAW = 1 << 16,   /* more than there can be negatives */
        MOST_REDRAWS = 4096 /* for a collision, which only the lack of another node makes last */
    };
    const tg_interaction *e = &stream->events[place];
    if (stream->has_negatives && !k && !(training && tg_pool_has(&stream->held_out, e->negative)))
        return e->negative;
    const uint64_t event = (uint64_t)tg_dealt_event(stream->dealing, place);
    const tg_pool *pool = negative_pool(stream, training);
    if (pool && pool->size == 1 && !stream->keeps_collisions) pool = NULL;
    for (uint32_t attempt = 0;; attempt++) {
        const tg_random_block bits = tg_random(key, TG_DRAW_NEGATIVE, event, (uint32_t)k + attempt * REDRAW);
        const tg_node node = pool ? tg_pool_member(pool, tg_random_below(bits, 0, pool->size))
                                  : tg_random_below(bits, 0, stream->nodes);
        const bool collides = node == e->destination && !stream->keeps_collisions && attempt < MOST_REDRAWS;
        if (!collides && !(training && tg_pool_has(&stream->held_out, node))) return node;
    }
}

void tg_stream_pose(const tg_stream *stream, tg_event first, tg_event end, uint64_t key, bool training,
                    tg_questions *questions)
{
    const tg_labels *labels = &stream->labels;
    const int64_t last = tg_dealt_before(stream->dealing, end);
    tg_node *candidate = questions->candidates;
    questions->count = 0;
    questions->writes = true;
    for (int64_t place = tg_dealt_before(stream->dealing, first); place < last; place++) {
        const tg_interaction *e = &stream->events[place];
        if (training && !tg_stream_keeps(stream, e)) continue;
        const tg_row truth = labels->classes ? labels->of_place[place] : TG_NO_ROW;
        const bool known = truth != TG_NO_ROW && truth < labels->classes;
        questions->items[questions->count++] =
            (tg_question){e->source, e->time, tg_dealt_event(stream->dealing, place),
                          known ? truth : TG_NO_ROW, known ? labels->weights[truth] : 0};
        *candidate++ = e->destination;
        for (int k = 0; k + 1 < questions->width; k++)
            *candidate++ = tg_stream_negative(stream, place, k, key, training);
    }
}
