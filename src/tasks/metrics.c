#include "tasks/metrics.h"

#include <stdlib.h>

#include "base/arena.h"
#include "data/labels.h"

enum { GROUP_EVENTS = 200 /* papers average over batches of this size */, HIT_RANK = 10 };

typedef struct {
    float logit;
    bool positive;
} scored;

static int highest_first(const void *a, const void *b)
{
    const float x = ((const scored *)a)->logit, y = ((const scored *)b)->logit;
    return (x < y) - (x > y);
}

/* Sorts `items`, and takes one threshold for each distinct logit. Without both kinds there are no metrics. */
static tg_metrics measure(scored *items, int64_t count)
{
    qsort(items, (size_t)count, sizeof *items, highest_first);
    double ap = 0, area = 0, positives = 0, negatives = 0;
    for (int64_t first = 0, end = 0; first < count; first = end) {
        double hits = 0;
        for (; end < count && items[end].logit == items[first].logit; end++) hits += items[end].positive;
        const double misses = (double)(end - first) - hits;
        area += misses * (positives + hits / 2);
        positives += hits;
        negatives += misses;
        ap += hits * positives / (positives + negatives);
    }
    tg_metrics metrics = tg_metrics_blank(count);
    if (positives == 0 || negatives == 0) return metrics;
    metrics.of[TG_AP] = ap / positives;
    metrics.of[TG_AUC] = area / (positives * negatives);
    return metrics;
}

static const float *record_at(tg_records records, int64_t i)
{
    return records.first + i * records.stride;
}

tg_status tg_metrics_of_links(tg_metrics *metrics, tg_records records)
{
    const int64_t events = records.count;
    *metrics = tg_metrics_blank(0);
    if (!events) return TG_OK;
    tg_arena arena = {0};
    scored *items = tg_arena_take(&arena, 2 * events, sizeof *items);
    if (!items) return tg_arena_status(&arena, "the metrics");
    for (int64_t i = 0; i < 2 * events; i++)
        items[i] = (scored){record_at(records, i / 2)[i % 2], i % 2 == 0};

    double sum = 0;
    for (int64_t first = 0; first < events; first += GROUP_EVENTS)
        sum += measure(items + 2 * first, 2 * tg_min(GROUP_EVENTS, events - first)).of[TG_AP];
    *metrics = measure(items, 2 * events);
    metrics->events = events;
    metrics->of[TG_AP_PER_200] = sum / (double)tg_ceil_div(events, GROUP_EVENTS);
    tg_arena_release(&arena);
    return TG_OK;
}

void tg_metrics_of_ranks(tg_metrics *metrics, tg_records records)
{
    double reciprocals = 0, hits = 0;
    for (int64_t i = 0; i < records.count; i++) {
        const double rank = 1.0 + record_at(records, i)[1] + record_at(records, i)[2] / 2.0;
        reciprocals += 1 / rank;
        hits += rank <= HIT_RANK;
    }
    *metrics = tg_metrics_blank(records.count);
    if (!records.count) return;
    metrics->of[TG_MRR] = reciprocals / (double)records.count;
    metrics->of[TG_HITS_AT_10] = hits / (double)records.count;
}

static tg_metrics measure_two_classes(tg_records records, scored *items)
{
    int64_t count = 0;
    for (int64_t i = 0; i < records.count; i++) {
        const float *record = record_at(records, i);
        if (record[0] == 0 || record[0] == 1)
            items[count++] = (scored){record[2] - record[1], record[0] == 1};
    }
    return measure(items, count);
}

typedef struct {
    int64_t true_count, predicted, right;
} tally;

/* Macro F1 is the mean over the classes that are true or predicted at least once. */
static tg_metrics measure_many_classes(tg_records records, int classes, tally *tallies)
{
    int64_t events = 0, right = 0;
    for (int64_t i = 0; i < records.count; i++) {
        const float *logits = record_at(records, i) + 1;
        const int truth = (int)logits[-1];
        int best = 0;
        if (truth < 0) continue;
        for (int c = 1; c < classes; c++) best = logits[c] > logits[best] ? c : best;
        tallies[truth].true_count++;
        tallies[best].predicted++;
        tallies[best].right += best == truth;
        right += best == truth;
        events++;
    }
    double sum = 0, present = 0;
    for (const tally *t = tallies; t <= tallies + classes; t++)
        if (t->true_count + t->predicted)
            sum += 2.0 * (double)t->right / (double)(t->true_count + t->predicted), present++;
    tg_metrics metrics = tg_metrics_blank(events);
    if (!events) return metrics;
    metrics.of[TG_ACCURACY] = (double)right / (double)events;
    metrics.of[TG_MACRO_F1] = sum / present;
    return metrics;
}

tg_status tg_metrics_of_classes(tg_metrics *metrics, tg_records records, int classes)
{
    tg_arena arena = {0};
    void *room = classes == 2 ? tg_arena_take(&arena, records.count, sizeof(scored))
                              : tg_arena_take(&arena, classes + 1, sizeof(tally));
    if (!room) return tg_arena_status(&arena, "the metrics");
    *metrics =
        classes == 2 ? measure_two_classes(records, room) : measure_many_classes(records, classes, room);
    tg_arena_release(&arena);
    return TG_OK;
}

void tg_metrics_of_one_class(tg_metrics *metrics, tg_records records, int classes, int predicted)
{
    bool present[TG_MAX_CLASSES + 1] = {false};
    double right = 0, kinds = 1;
    int64_t events = 0;
    present[predicted] = true;
    for (int64_t i = 0; i < records.count; i++) {
        const int truth = (int)tg_min(classes, (int)*record_at(records, i));
        if (truth < 0) continue;
        kinds += !present[truth];
        present[truth] = true;
        right += truth == predicted;
        events++;
    }
    *metrics = tg_metrics_blank(events);
    if (!events) return;
    metrics->of[TG_ACCURACY] = right / (double)events;
    metrics->of[TG_MACRO_F1] = 2 * right / (right + (double)events) / kinds;
}
