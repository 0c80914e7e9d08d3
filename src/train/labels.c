#include "train/labels.h"

#include <math.h>

#include "comm/scatter.h"

typedef struct {
    tg_labels *labels;
    tg_dataset *dataset;
    tg_distribution distribution;
    double *read; /* a slice */
    int64_t taken;
} loading;

/* How many classes are below a label. */
static int place_of(const tg_labels *labels, double label)
{
    int low = 0;
    for (int count = labels->classes, half; count; count = half) {
        half = count / 2;
        low += labels->values[low + half] < label ? count - half : 0;
    }
    return low;
}

tg_row tg_labels_class_of(const tg_labels *labels, double label)
{
    if (isnan(label)) return TG_NO_ROW;
    const int place = place_of(labels, label);
    return place < labels->classes && labels->values[place] == label ? place : labels->classes;
}

static tg_status add_class(tg_labels *labels, double label)
{
    if (tg_labels_class_of(labels, label) < labels->classes) return TG_OK;
    if (labels->classes == TG_MAX_CLASSES)
        return tg_fail(TG_BAD_INPUT,
                       "/events/label has more than %d distinct values; a label is a class, not a quantity",
                       TG_MAX_CLASSES);
    const int place = place_of(labels, label);
    memmove(labels->values + place + 1, labels->values + place,
            (size_t)(labels->classes++ - place) * sizeof label);
    labels->values[place] = label;
    return TG_OK;
}

/* Sends nothing: each rank notes the labels that it reads. */
static tg_status note_classes(void *context, tg_slice *slice)
{
    const loading *l = context;
    tg_status status = tg_dataset_read_labels(l->dataset, slice->first, slice->rows, l->read);
    for (tg_row i = 0; !status && i < slice->rows; i++) status = add_class(l->labels, l->read[i]);
    return status;
}

static tg_status read_classes(void *context, tg_slice *slice)
{
    const loading *l = context;
    const tg_status status = tg_dataset_read_labels(l->dataset, slice->first, slice->rows, l->read);
    for (; !status && slice->count < slice->rows; slice->count++) {
        ((tg_row *)slice->records)[slice->count] = tg_labels_class_of(l->labels, l->read[slice->count]);
        slice->ranks[slice->count] = tg_rank_of_event(l->distribution, slice->first + slice->count);
    }
    return status;
}

static tg_status take_classes(void *context, const void *records, tg_row count)
{
    loading *l = context;
    if (count) memcpy(l->labels->of_place + l->taken, records, (size_t)count * sizeof(tg_row));
    l->taken += count;
    return TG_OK;
}

static tg_status scatter_labels(loading *l, tg_event end, tg_status (*read)(void *, tg_slice *),
                                const tg_comm *comm)
{
    tg_arena arena = {0};
    l->read = tg_arena_take(&arena, tg_slice_rows(comm, end, sizeof(tg_row)), sizeof *l->read);
    tg_status status = tg_comm_agree(comm, tg_arena_status(&arena, "reading the labels"));
    if (!status)
        status = tg_scatter_rows(comm, &(tg_scatter_args){end, sizeof(tg_row), 1, read, take_classes}, l);
    tg_arena_release(&arena);
    return status;
}

/* Each rank in turn tells the others of its classes. `told` is room for those. */
static tg_status unite(tg_labels *labels, double *told, const tg_comm *comm)
{
    tg_status status = TG_OK;
    for (int rank = 0; rank < comm->size; rank++) {
        int count = labels->classes;
        memcpy(told, labels->values, (size_t)count * sizeof *told);
        tg_comm_broadcast(comm, &count, sizeof count, rank);
        tg_comm_broadcast(comm, told, (size_t)count * sizeof *told, rank);
        for (int i = 0; !status && i < count; i++) status = add_class(labels, told[i]);
    }
    return tg_comm_agree(comm, status);
}

tg_status tg_labels_list(tg_labels *labels, tg_dataset *dataset, tg_event train_end, const tg_comm *comm,
                         tg_arena *arena)
{
    const char *path = tg_dataset_path(dataset);
    if (!tg_dataset_shape_of(dataset)->has_labels)
        return tg_fail(TG_BAD_INPUT, "--task: %s has no /events/label; import it with a label column", path);
    *labels = (tg_labels){.values = tg_arena_take(arena, TG_MAX_CLASSES, sizeof *labels->values)};
    double *told = tg_arena_take(arena, TG_MAX_CLASSES, sizeof *told);
    tg_status status = tg_comm_agree(comm, tg_arena_status(arena, "the classes"));
    if (!status)
        status =
            scatter_labels(&(loading){.labels = labels, .dataset = dataset}, train_end, note_classes, comm);
    if (!status) status = unite(labels, told, comm);
    if (status || labels->classes >= 2) return status;
    return tg_fail(TG_BAD_INPUT, "--task: the training split of %s has %s, so there is nothing to tell apart",
                   path, labels->classes ? "only one label" : "no labels");
}

static void weigh(tg_local_events *local, tg_event train_end, bool balanced, const tg_comm *comm)
{
    tg_labels *labels = &local->labels;
    uint64_t *counts = labels->counts;
    for (int64_t place = 0; place < tg_local_count_before(local->distribution, train_end); place++)
        if (labels->of_place[place] != TG_NO_ROW && tg_local_events_keeps(local, &local->events[place]))
            counts[labels->of_place[place]]++;
    tg_comm_sum_each(comm, counts, labels->classes);
    double labelled = 0, present = 0;
    for (int c = 0; c < labels->classes; c++) labelled += (double)counts[c], present += counts[c] > 0;
    for (int c = 0; c < labels->classes; c++)
        if (counts[c] > counts[labels->commonest]) labels->commonest = c;
    for (int c = 0; c < labels->classes; c++)
        if (counts[c])
            labels->weights[c] = (float)(local->kept_share * (double)train_end /
                                         (balanced ? present * (double)counts[c] : labelled));
}

static void warn_of_strangers(const tg_local_events *local, tg_event events, const tg_comm *comm)
{
    const tg_labels *labels = &local->labels;
    uint64_t count = 0;
    for (int64_t place = 0; place < tg_local_count_before(local->distribution, events); place++)
        count += labels->of_place[place] == labels->classes;
    count = tg_comm_sum(comm, count);
    if (count)
        tg_comm_note(comm, "warning: %s later events have a label that the training split lacks, and %s",
                     tg_count_text((int64_t)count).text,
                     labels->classes == 2 ? "are left out of AP and AUC" : "can only be predicted wrongly");
}

tg_status tg_labels_load(tg_local_events *local, tg_dataset *dataset, tg_event train_end, bool balanced,
                         const tg_comm *comm)
{
    tg_labels *labels = &local->labels;
    tg_arena *arena = &local->arena;
    const tg_event events = tg_dataset_shape_of(dataset)->events;
    tg_status status = tg_labels_list(labels, dataset, train_end, comm, arena);
    if (status) return status;
    labels->of_place =
        tg_arena_take(arena, tg_local_count_before(local->distribution, events), sizeof *labels->of_place);
    labels->weights = tg_arena_take(arena, labels->classes, sizeof *labels->weights);
    labels->counts = tg_arena_take(arena, labels->classes, sizeof *labels->counts);
    status = tg_comm_agree(comm, tg_arena_status(arena, "the labels"));
    loading l = {.labels = labels, .dataset = dataset, .distribution = local->distribution};
    if (!status) status = scatter_labels(&l, events, read_classes, comm);
    if (!status) warn_of_strangers(local, events, comm);
    if (!status) weigh(local, train_end, balanced, comm);
    return status;
}
