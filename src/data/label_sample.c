#include "data/label_sample.h"

#include <stdlib.h>

#include "base/distinct.h"
#include "base/sort.h"

enum { MOST_EVENTS = 4096, MOST_VALUES = 1 << 24, LABELS_AT_ONCE = 4096, RANGES = 4 };

typedef struct {
    tg_label_sample *sample;
    tg_dataset *dataset;
    const tg_local_events *local;
    tg_event end;
    tg_feature_owner owner;
    double cuts[RANGES - 1]; /* of values: where each range but the first begins */
    int64_t quota;
    int64_t *totals, *passed, *offered; /* events by class */
    tg_distinct nodes;
} drawing;

/* An event with a held-out node has none. */
static tg_status read_labels(const drawing *d, tg_event first, int64_t count, double *labels)
{
    tg_node ends[2][LABELS_AT_ONCE];
    tg_status status = tg_dataset_read_labels(d->dataset, first, count, labels);
    if (!d->local->held_out.size) return status;
    for (tg_node_column end = TG_SOURCES; !status && end <= TG_DESTINATIONS; end++)
        status = tg_dataset_read_nodes(d->dataset, end, first, count, ends[end]);
    for (int64_t i = 0; !status && i < count; i++)
        if (!tg_local_events_keeps(d->local,
                                   (tg_interaction){.source = ends[0][i], .destination = ends[1][i]}))
            labels[i] = NAN;
    return status;
}

/* At the quartiles of the distinct ones among the first labels, so that no common value takes all ranges. */
static tg_status find_cuts(drawing *d)
{
    double labels[LABELS_AT_ONCE + LABELS_AT_ONCE];
    int64_t count = 0, distinct = 0;
    for (tg_event first = 0; first < d->end && count < LABELS_AT_ONCE; first += LABELS_AT_ONCE) {
        const int64_t rows = tg_min(LABELS_AT_ONCE, d->end - first);
        double *read = labels + count;
        const tg_status status = read_labels(d, first, rows, read);
        if (status) return status;
        for (int64_t i = 0; i < rows; i++)
            if (!isnan(read[i])) labels[count++] = read[i];
    }
    tg_sort_doubles(labels, count);
    for (int64_t i = 0; i < count; i++)
        if (!distinct || labels[i] > labels[distinct - 1]) labels[distinct++] = labels[i];
    for (int i = 1; distinct && i < RANGES; i++) d->cuts[i - 1] = labels[i * distinct / RANGES];
    return TG_OK;
}

/* TG_NO_ROW for a label that is missing, or of no class. */
static tg_row class_of(const drawing *d, double label)
{
    const tg_labels *labels = d->local->labels;
    if (!labels->are_values || isnan(label)) {
        const tg_row truth = tg_labels_class_of(labels, label);
        return truth == labels->classes ? TG_NO_ROW : truth;
    }
    tg_row range = 0;
    while (range + 1 < RANGES && label >= d->cuts[range]) range++;
    return range;
}

/* Takes an event if it is one of the evenly spaced ones of its class. */
static tg_status offer(drawing *d, tg_event event, int truth)
{
    tg_label_sample *s = d->sample;
    const int64_t total = d->totals[truth], wanted = tg_min(total, d->quota);
    if (total < TG_LEAST_SAMPLED_EVENTS || d->passed[truth]++ * wanted < d->offered[truth] * total)
        return TG_OK;
    d->offered[truth]++;
    int64_t row = event;
    if (d->owner != TG_EVENT_ITSELF) {
        const tg_status status = tg_dataset_read_nodes(
            d->dataset, d->owner == TG_EVENT_SOURCE ? TG_SOURCES : TG_DESTINATIONS, event, 1, &row);
        if (status || tg_distinct_add(&d->nodes, (tg_key){row, 0}) < s->count) return status;
    }
    s->sampled[truth]++;
    s->truths[s->count] = truth;
    return tg_dataset_read_features(d->dataset, tg_feature_kind_of(d->owner), row, 1,
                                    s->rows + s->count++ * s->columns);
}

/* The first pass counts the classes' events, and the second samples them. */
static tg_status scan_labels(drawing *d, bool sampling)
{
    double labels[LABELS_AT_ONCE];
    tg_status status = TG_OK;
    for (tg_event first = 0; !status && first < d->end; first += LABELS_AT_ONCE) {
        const int64_t count = tg_min(LABELS_AT_ONCE, d->end - first);
        status = read_labels(d, first, count, labels);
        for (int64_t i = 0; !status && i < count; i++) {
            const tg_row truth = class_of(d, labels[i]);
            if (truth == TG_NO_ROW) continue;
            if (sampling)
                status = offer(d, first + i, truth);
            else
                d->totals[truth]++;
        }
    }
    return status;
}

tg_status tg_label_sample_draw(tg_label_sample *s, tg_dataset *dataset, const tg_local_events *local,
                               tg_event end, tg_feature_owner owner, tg_arena *arena)
{
    *s = (tg_label_sample){.classes = local->labels->are_values ? RANGES : local->labels->classes,
                           .columns =
                               tg_feature_count(tg_dataset_shape_of(dataset), tg_feature_kind_of(owner))};
    drawing d = {
        s,
        dataset,
        local,
        end,
        owner,
        .quota = tg_max(TG_LEAST_SAMPLED_EVENTS, tg_min(MOST_EVENTS, MOST_VALUES / s->columns) / s->classes)};
    const int64_t room = tg_min(end, d.quota * s->classes);
    int64_t **const counts[] = {&d.totals, &d.passed, &d.offered, &s->sampled};
    for (int i = 0; i < TG_COUNT(counts); i++) *counts[i] = tg_arena_take(arena, s->classes, sizeof(int64_t));
    s->truths = tg_arena_take(arena, room, sizeof *s->truths);
    s->examples = tg_arena_take(arena, room, sizeof *s->examples);
    s->rows = tg_arena_take(arena, room * s->columns, sizeof *s->rows);
    tg_distinct_create(&d.nodes, (tg_row)room, arena);
    tg_status status = tg_arena_status(arena, "a sample of the features");
    if (status) return status;
    tg_distinct_reset(&d.nodes, (tg_row)room);
    if (local->labels->are_values) status = find_cuts(&d);
    if (!status) status = scan_labels(&d, false);
    return status ? status : scan_labels(&d, true);
}

static int by_value_and_class(const void *first, const void *second)
{
    const tg_example *a = first, *b = second;
    return a->value != b->value ? (a->value > b->value) - (a->value < b->value) : a->truth - b->truth;
}

void tg_label_sample_sort(const tg_label_sample *s, int column, int width)
{
    for (int64_t i = 0; i < s->count; i++) {
        const float *row = s->rows + i * s->columns + column;
        int set = 0;
        while (width > 1 && set < width && row[set] == 0) set++;
        s->examples[i] = (tg_example){width > 1 ? (float)set : *row, s->truths[i]};
    }
    if (s->count) qsort(s->examples, (size_t)s->count, sizeof *s->examples, by_value_and_class);
}
