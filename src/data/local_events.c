#include "data/local_events.h"

#include <stdlib.h>

#include "base/shuffle.h"
#include "comm/scatter.h"
#include "io/hdf5/provenance.h"

/* ---- Loading ---- */

typedef struct {
    tg_local_events *local;
    tg_dataset *dataset;
    tg_event first;
    tg_node *columns[3]; /* of a slice, by tg_node_column */
    tg_time *times;
    double *labels;
    tg_type *types;
    int64_t taken;
    uint64_t fingerprint, new_labels; /* the latter have a label that is no class */
} loading;

static tg_status read_columns(const loading *l, const tg_slice *slice)
{
    const tg_node_column last = l->local->has_negatives ? TG_NEGATIVES : TG_DESTINATIONS;
    tg_status status = tg_dataset_read_times(l->dataset, slice->first, slice->rows, l->times);
    if (!status) status = tg_dataset_read_types(l->dataset, slice->first, slice->rows, l->types);
    for (tg_node_column column = 0; !status && column <= last; column++)
        status = tg_dataset_read_nodes(l->dataset, column, slice->first, slice->rows, l->columns[column]);
    if (status || !tg_labels_are_targets(l->local->labels)) return status;
    return tg_dataset_read_labels(l->dataset, slice->first, slice->rows, l->labels);
}

static tg_status read_events(void *context, tg_slice *slice)
{
    loading *l = context;
    const tg_local_events *local = l->local;
    slice->first += l->first;
    const tg_status status = read_columns(l, slice);
    const uint64_t origin = tg_dataset_shape_of(l->dataset)->clock.origin;
    for (; !status && slice->count < slice->rows; slice->count++) {
        const tg_row i = slice->count;
        const tg_event event = slice->first + i;
        tg_interaction e = {l->columns[TG_SOURCES][i],
                            l->columns[TG_DESTINATIONS][i],
                            l->times[i],
                            {l->columns[TG_NEGATIVES][i]},
                            l->types[i]};
        if (local->labels->are_values) e.value = l->labels[i];
        if (local->labels->classes) {
            e.truth = tg_labels_class_of(local->labels, l->labels[i]);
            l->new_labels += e.truth == local->labels->classes;
        }
        ((tg_interaction *)slice->records)[i] = e;
        slice->ranks[i] = tg_rank_of_event(local->distribution, event);
        l->fingerprint += tg_event_fingerprint(event, e.source, e.destination, e.time + origin);
    }
    return status;
}

static tg_status take_events(void *context, const void *records, tg_row count)
{
    loading *l = context;
    tg_local_events *local = l->local;
    for (const tg_interaction *e = records; e < (const tg_interaction *)records + count; e++) {
        if (local->extras) local->extras[l->taken] = e->negative;
        if (local->types) local->types[l->taken] = e->type;
        local->events[l->taken++] = (tg_packed_event){e->time, (uint64_t)e->source & TG_NODE_MASK,
                                                      (uint64_t)e->destination & TG_NODE_MASK};
        tg_pool_add(&local->sources, e->source);
        tg_pool_add(&local->destinations, e->destination);
    }
    return TG_OK;
}

static tg_status reserve(tg_local_events *local, tg_event end, const tg_dataset_shape *shape)
{
    static const char purpose[] = "this rank's events";
    tg_pool *const pools[] = {&local->sources, &local->destinations,  &local->held_out,
                              &local->trained, &local->train_sources, &local->train_destinations};
    for (int i = 0; i < TG_COUNT(pools); i++) tg_pool_reserve(pools[i], shape->nodes, &local->arena);
    const int64_t count = tg_local_count_before(local->distribution, end) - local->first_held;
    tg_status status = tg_arena_status(&local->arena, purpose);
    if (!status && (local->has_negatives || tg_labels_are_targets(local->labels)))
        status = tg_array_reserve((void *)&local->extras, &local->extra_capacity, count,
                                  sizeof *local->extras, purpose);
    if (!status && shape->types)
        status = tg_array_reserve((void *)&local->types, &local->type_capacity, count, sizeof *local->types,
                                  purpose);
    return status ? status
                  : tg_array_reserve((void *)&local->events, &local->capacity, count, sizeof *local->events,
                                     purpose);
}

static void warn_of_new_labels(tg_local_events *local, uint64_t count, const tg_comm *comm)
{
    if (!count || local->has_new_labels) return;
    local->has_new_labels = true;
    tg_comm_note(comm,
                 "warning: %s later events have a label that the training split lacks, so it is never "
                 "predicted, and %s",
                 tg_count_text((int64_t)count).text,
                 local->labels->classes == 2 ? "left out of AP and AUC" : "counts as an error");
}

/* The events [first, end) follow those that are held. The caller has set the first three fields of `l`. */
static tg_status load(loading *l, tg_event end, const tg_comm *comm)
{
    tg_local_events *local = l->local;
    const tg_event events = end - l->first;
    tg_arena arena = {0};
    const tg_row slice = tg_slice_rows(comm, events, sizeof(tg_interaction));
    l->times = tg_arena_take(&arena, slice, sizeof(tg_time));
    l->labels = tg_arena_take(&arena, slice, sizeof(double));
    l->types = tg_arena_take(&arena, slice, sizeof(tg_type));
    l->taken = tg_local_count_before(local->distribution, l->first) - local->first_held;
    for (int i = 0; i < TG_COUNT(l->columns); i++)
        l->columns[i] = tg_arena_take(&arena, slice, sizeof(tg_node));
    tg_status status = tg_arena_status(&arena, "reading the data set");
    status = tg_comm_agree(comm, status ? status : reserve(local, end, tg_dataset_shape_of(l->dataset)));
    const tg_scatter_args scatter = {events, sizeof(tg_interaction), 1, read_events, take_events};
    if (!status) status = tg_scatter_rows(comm, &scatter, l);
    tg_arena_release(&arena);
    return status;
}

tg_status tg_local_events_extend(tg_local_events *local, tg_dataset *dataset, tg_event end,
                                 const tg_comm *comm)
{
    if (end <= local->loaded) return TG_OK;
    loading l = {local, dataset, .first = local->loaded};
    const tg_status status = load(&l, end, comm);
    if (status) return status;
    local->fingerprint += tg_comm_sum(comm, l.fingerprint);
    local->loaded = end;
    tg_pool_finish(&local->sources, comm);
    tg_pool_finish(&local->destinations, comm);
    warn_of_new_labels(local, tg_comm_sum(comm, l.new_labels), comm);
    return TG_OK;
}

void tg_local_events_destroy(tg_local_events *local)
{
    free(local->events);
    free(local->extras);
    free(local->types);
    tg_arena_release(&local->arena);
}

/* ---- Events that aren't held ---- */

tg_event_summary tg_local_events_summary(const tg_local_events *local)
{
    return (tg_event_summary){local->loaded,
                              local->fingerprint,
                              {local->sources.words, local->destinations.words, local->trained.words},
                              local->sources.word_count};
}

tg_status tg_local_events_skip(tg_local_events *local, const tg_event_summary *summary,
                               const tg_dataset_shape *shape, const tg_comm *comm)
{
    tg_pool *const pools[] = {&local->sources, &local->destinations, &local->trained};
    local->loaded = summary->events;
    local->fingerprint = summary->fingerprint;
    local->first_held = tg_local_count_before(local->distribution, local->loaded);
    const tg_status status = tg_comm_agree(comm, reserve(local, local->loaded, shape));
    for (int i = 0; !status && i < TG_COUNT(pools); i++) {
        memcpy(pools[i]->words, summary->words[i], (size_t)summary->word_count * sizeof(uint64_t));
        tg_pool_finish(pools[i], comm);
    }
    return status;
}

tg_status tg_local_events_recall(tg_local_events *local, tg_dataset *dataset, tg_event first,
                                 const tg_comm *comm)
{
    const int64_t place = tg_local_count_before(local->distribution, first);
    if (!tg_comm_sum(comm, place < local->first_held)) return TG_OK;
    local->first_held = place;
    const tg_status status = load(&(loading){local, dataset, .first = first}, local->loaded, comm);
    if (status) local->first_held = tg_local_count_before(local->distribution, local->loaded);
    return status;
}

/* ---- What training sees ---- */

tg_status tg_local_events_hold_out(tg_local_events *local, tg_event first, tg_event end, int64_t count,
                                   uint64_t seed, const tg_comm *comm)
{
    tg_pool later = {0};
    tg_pool_reserve(&later, 64 * local->held_out.word_count, &local->arena);
    const tg_status status = tg_comm_agree(comm, tg_arena_status(&local->arena, "the held-out nodes"));
    if (status) return status;
    const int64_t last = tg_local_count_before(local->distribution, end);
    for (int64_t place = tg_local_count_before(local->distribution, first); place < last; place++) {
        tg_pool_add(&later, tg_local_event(local, place).source);
        tg_pool_add(&later, tg_local_event(local, place).destination);
    }
    tg_pool_finish(&later, comm);
    const uint64_t key = tg_mix_pair(seed, TG_DRAW_HOLDOUT);
    for (int64_t i = 0; i < tg_min(count, later.size); i++)
        tg_pool_add(&local->held_out, tg_pool_member(&later, tg_shuffled(key, i, later.size)));
    tg_pool_finish(&local->held_out, comm);
    return TG_OK;
}

int64_t tg_local_events_admit(tg_local_events *local, tg_event end, const tg_comm *comm)
{
    const int64_t last = tg_local_count_before(local->distribution, end);
    uint64_t kept = 0;
    for (int64_t place = tg_local_count_before(local->distribution, local->admitted); place < last; place++) {
        const tg_interaction e = tg_local_event(local, place);
        if (!tg_local_events_keeps(local, e)) continue;
        tg_pool_add(&local->train_sources, e.source);
        tg_pool_add(&local->train_destinations, e.destination);
        tg_pool_add(&local->trained, e.source);
        tg_pool_add(&local->trained, e.destination);
        kept++;
    }
    tg_pool_finish(&local->train_sources, comm);
    tg_pool_finish(&local->train_destinations, comm);
    tg_pool_finish(&local->trained, comm);
    local->admitted = end;
    return (int64_t)tg_comm_sum(comm, kept);
}

/* The others move up once they are the fewer, so that this costs a constant for each event. */
void tg_local_events_forget(tg_local_events *local, tg_event first)
{
    const int64_t place = tg_local_count_before(local->distribution, tg_min(first, local->loaded));
    const int64_t left = tg_local_count_before(local->distribution, local->loaded) - place;
    if (place - local->first_held <= left) return;
    memmove(local->events, local->events + place - local->first_held, (size_t)left * sizeof *local->events);
    if (local->extras)
        memmove(local->extras, local->extras + place - local->first_held,
                (size_t)left * sizeof *local->extras);
    if (local->types)
        memmove(local->types, local->types + place - local->first_held, (size_t)left * sizeof *local->types);
    local->first_held = place;
}
