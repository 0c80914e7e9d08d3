#include "train/local_events.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/shuffle.h"
#include "comm/scatter.h"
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
    tg_local_events *local;
    tg_dataset *dataset;
    tg_node *columns[3]; /* of a slice, by tg_node_column */
    tg_time *times;
    int64_t taken;
    uint64_t fingerprint;
} loading;

static tg_status read_columns(const loading *l, const tg_slice *slice)
{
    const tg_node_column last = l->local->has_negatives ? TG_NEGATIVES : TG_DESTINATIONS;
    tg_status status = tg_dataset_read_times(l->dataset, slice->first, slice->rows, l->times);
    for (tg_node_column column = 0; !status && column <= last; column++)
        status = tg_dataset_read_nodes(l->dataset, column, slice->first, slice->rows, l->columns[column]);
    return status;
}

static tg_status read_events(void *context, tg_slice *slice)
{
    loading *l = context;
    const tg_local_events *local = l->local;
    slice->first += local->loaded;
    const tg_status status = read_columns(l, slice);
    const uint64_t origin = tg_dataset_shape_of(l->dataset)->clock.origin;
    for (; !status && slice->count < slice->rows; slice->count++) {
        const tg_row i = slice->count;
        const tg_event event = slice->first + i;
        const tg_interaction e = {l->columns[TG_SOURCES][i], l->columns[TG_DESTINATIONS][i], l->times[i],
                                  l->columns[TG_NEGATIVES][i]};
        ((tg_interaction *)slice->records)[i] = e;
        slice->ranks[i] = tg_rank_of_event(local->distribution, event);
        l->fingerprint += tg_event_fingerprint(event, e.source, e.destination, e.time + origin);
    }
    return status;
}

static tg_status take_events(void *context, const void *records, tg_row count)
{
    loading *l = context;
    memcpy(l->local->events + l->taken, records, (size_t)count * sizeof(tg_interaction));
    l->taken += count;
    return TG_OK;
}

/* Deals the events from those that the stream has up to `end`. */
static tg_status scatter_events(tg_local_events *local, tg_dataset *dataset, tg_event end,
                                const tg_comm *comm)
{
    const tg_event events = end - local->loaded;
    tg_arena arena = {0};
    const tg_row slice = tg_slice_rows(comm, events, sizeof(tg_interaction));
    loading l = {.local = local,
                 .dataset = dataset,
                 .times = tg_arena_take(&arena, slice, sizeof(tg_time)),
                 .taken = tg_local_count_before(local->distribution, local->loaded)};
    for (int i = 0; i < TG_COUNT(l.columns); i++)
        l.columns[i] = tg_arena_take(&arena, slice, sizeof(tg_node));
    tg_status status = tg_comm_agree(comm, tg_arena_status(&arena, "reading the data set"));
    const tg_scatter_args scatter = {events, sizeof(tg_interaction), 1, read_events, take_events};
    if (!status) status = tg_scatter_rows(comm, &scatter, &l);
    tg_arena_release(&arena);
    local->fingerprint += tg_comm_sum(comm, l.fingerprint);
    local->loaded = end;
    return status;
}

/* As DyGLib does (Yu et al., NeurIPS 2023). `later` is an empty pool to work in. */
static void hold_out(tg_local_events *local, const tg_local_events_settings *s, tg_pool *later,
                     const tg_comm *comm)
{
    const int64_t end = tg_local_count_before(local->distribution, s->split.end);
    for (int64_t place = tg_local_count_before(local->distribution, s->split.train_end); place < end;
         place++) {
        tg_pool_add(later, local->events[place].source);
        tg_pool_add(later, local->events[place].destination);
    }
    tg_pool_finish(later, comm);
    const uint64_t key = tg_mix_pair(s->held_out_seed, TG_DRAW_HOLDOUT);
    const int64_t count = tg_min((int64_t)(s->held_out_share * (double)s->nodes), later->size);
    for (int64_t i = 0; i < count; i++)
        tg_pool_add(&local->held_out, tg_pool_member(later, tg_shuffled(key, i, later->size)));
    tg_pool_finish(&local->held_out, comm);
}

static void note_destinations(tg_local_events *local, tg_event first, tg_event end, const tg_comm *comm)
{
    const int64_t last = tg_local_count_before(local->distribution, end);
    for (int64_t place = tg_local_count_before(local->distribution, first); place < last; place++)
        tg_pool_add(&local->destinations, local->events[place].destination);
    tg_pool_finish(&local->destinations, comm);
}

/* Returns how many of this rank's events training keeps. */
static uint64_t admit(tg_local_events *local, tg_event end, const tg_comm *comm)
{
    const int64_t last = tg_local_count_before(local->distribution, end);
    uint64_t kept = 0;
    for (int64_t place = tg_local_count_before(local->distribution, local->admitted); place < last; place++) {
        const tg_interaction *e = &local->events[place];
        if (!tg_local_events_keeps(local, e)) continue;
        tg_pool_add(&local->train_destinations, e->destination);
        tg_pool_add(&local->trained, e->source);
        tg_pool_add(&local->trained, e->destination);
        kept++;
    }
    tg_pool_finish(&local->train_destinations, comm);
    tg_pool_finish(&local->trained, comm);
    local->admitted = end;
    return kept;
}

/* The time from the stream's start to the last event before `end`. */
static double time_until(const tg_local_events *local, tg_event end, tg_clock clock, const tg_comm *comm)
{
    const int64_t count = tg_local_count_before(local->distribution, end);
    return tg_comm_max(comm, count ? tg_clock_gap(clock, local->events[count - 1].time, 0) : 0);
}

tg_status tg_local_events_load(tg_local_events *local, tg_dataset *dataset, const tg_local_events_settings *s,
                               const tg_comm *comm)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    local->distribution = (tg_distribution){tg_ceil_div(s->batch_size, comm->size), comm->rank, comm->size};
    local->negatives = s->negatives;
    local->has_negatives = s->negatives == TG_NEGATIVES_STORED && shape->has_negatives;
    local->keeps_collisions = s->keeps_collisions;
    local->draws_trained_nodes = s->draws_trained_nodes;
    local->nodes = s->nodes;
    local->events = tg_arena_take(&local->arena, tg_local_count_before(local->distribution, shape->events),
                                  sizeof(tg_interaction));
    tg_pool later;
    tg_pool *const pools[] = {&local->train_destinations, &local->destinations, &local->held_out,
                              &local->trained, &later};
    for (int i = 0; i < TG_COUNT(pools); i++) tg_pool_create(pools[i], shape->nodes, &local->arena);
    tg_status status = tg_comm_agree(comm, tg_arena_status(&local->arena, "this rank's events"));
    if (!status) status = scatter_events(local, dataset, s->grows ? s->split.end : shape->events, comm);
    if (status) return status;

    if (s->held_out_share > 0) hold_out(local, s, &later, comm);
    note_destinations(local, 0, s->split.end, comm);
    local->kept_share =
        (double)tg_comm_sum(comm, admit(local, s->split.train_end, comm)) / (double)s->split.train_end;
    local->span = time_until(local, local->loaded, shape->clock, comm);
    const double training_span = time_until(local, s->split.train_end, shape->clock, comm);
    local->pace = training_span > 0 ? training_span / (double)s->split.train_end : s->fallback_pace;
    if (local->kept_share > 0) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "--holdout-nodes %g leaves no event to train on", s->held_out_share);
}

void tg_local_events_destroy(tg_local_events *local)
{
    tg_arena_release(&local->arena);
}

/* ---- Growing ---- */

tg_status tg_local_events_extend(tg_local_events *local, tg_dataset *dataset, tg_event end,
                                 const tg_comm *comm)
{
    const tg_event first = local->loaded;
    if (end <= first) return TG_OK;
    const tg_status status = scatter_events(local, dataset, end, comm);
    if (!status) note_destinations(local, first, end, comm);
    return status;
}

void tg_local_events_admit(tg_local_events *local, tg_event end, const tg_comm *comm)
{
    admit(local, end, comm);
}

/* Events keep their places, so only the pages from the oldest to the newest are ever in memory. */
void tg_local_events_forget(tg_local_events *local, tg_event first)
{
    const uintptr_t page = (uintptr_t)sysconf(_SC_PAGESIZE);
    char *const start = (char *)local->events;
    char *from = (char *)(local->events + tg_local_count_before(local->distribution, local->forgotten));
    char *to = (char *)(local->events + tg_local_count_before(local->distribution, first));
    const int64_t skipped = (int64_t)(-(uintptr_t)start % page); /* the first page may hold something else */
    const int64_t low = tg_max(skipped, from - start - (int64_t)((uintptr_t)from % page));
    const int64_t high = to - start - (int64_t)((uintptr_t)to % page);
    if (low < high) madvise(start + low, (size_t)(high - low), MADV_DONTNEED);
    local->forgotten = tg_max(local->forgotten, first);
}

/* ---- Asking ---- */

/* What negatives are drawn from; NULL for all nodes. */
static const tg_pool *negative_pool(const tg_local_events *local, bool training)
{
    if (local->negatives != TG_NEGATIVES_NODES)
        return training ? &local->train_destinations : &local->destinations;
    return training && local->draws_trained_nodes ? &local->trained : NULL;
}

tg_node tg_local_events_negative(const tg_local_events *local, int64_t place, int k, uint64_t key,
                                 bool training)
{
    enum {
        REDRAW = 1 << 16,   /* more than there can be negatives */
        MOST_REDRAWS = 4096 /* for a collision, which only the lack of another node makes last */
    };
    const tg_interaction *e = &local->events[place];
    if (local->has_negatives && !k && !(training && tg_pool_has(&local->held_out, e->negative)))
        return e->negative;
    const uint64_t event = (uint64_t)tg_global_event(local->distribution, place);
    const tg_pool *pool = negative_pool(local, training);
    if (pool && pool->size == 1 && !local->keeps_collisions) pool = NULL;
    for (uint32_t attempt = 0;; attempt++) {
        const tg_random_block bits = tg_random(key, TG_DRAW_NEGATIVE, event, (uint32_t)k + attempt * REDRAW);
        const tg_node node = pool ? tg_pool_member(pool, tg_random_below(bits, 0, pool->size))
                                  : tg_random_below(bits, 0, local->nodes);
        const bool collides = node == e->destination && !local->keeps_collisions && attempt < MOST_REDRAWS;
        if (!collides && !(training && tg_pool_has(&local->held_out, node))) return node;
    }
}

void tg_local_events_make_queries(const tg_local_events *local, tg_event first, tg_event end, uint64_t key,
                                  bool training, tg_queries *queries)
{
    const tg_labels *labels = &local->labels;
    const int64_t last = tg_local_count_before(local->distribution, end);
    tg_node *candidate = queries->candidates;
    queries->count = 0;
    queries->writes = true;
    for (int64_t place = tg_local_count_before(local->distribution, first); place < last; place++) {
        const tg_interaction *e = &local->events[place];
        if (training && !tg_local_events_keeps(local, e)) continue;
        const tg_row truth = labels->classes ? labels->of_place[place] : TG_NO_ROW;
        const bool known = truth != TG_NO_ROW && truth < labels->classes;
        queries->items[queries->count++] =
            (tg_query){e->source, e->time, tg_global_event(local->distribution, place),
                       known ? truth : TG_NO_ROW, known ? labels->weights[truth] : 0};
        *candidate++ = e->destination;
        for (int k = 0; k + 1 < queries->width; k++)
            *candidate++ = tg_local_events_negative(local, place, k, key, training);
    }
}
