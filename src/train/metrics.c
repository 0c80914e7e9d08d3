#include "train/metrics.h"

#include <stdlib.h>

#include "base/arena.h"

enum { GROUP_EVENTS = 200 }; /* papers average over batches of this size */

typedef struct {
    float logit;
    bool positive;
} scored;

static int highest_first(const void *a, const void *b)
{
    const float x = ((const scored *)a)->logit, y = ((const scored *)b)->logit;
    return (x < y) - (x > y);
}

/* Sorts `items`, half of which are positive, and takes one threshold for each distinct logit. */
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
    tg_metrics metrics = tg_metrics_blank(count / 2);
    metrics.of[TG_AP] = ap / positives;
    metrics.of[TG_AUC] = area / (positives * negatives);
    return metrics;
}

tg_status tg_metrics_compute(tg_metrics *metrics, const float *logits, int64_t events)
{
    *metrics = tg_metrics_blank(0);
    if (events <= 0) return TG_OK;
    tg_arena arena = {0};
    scored *items = tg_arena_take(&arena, 2 * events, sizeof *items);
    if (!items) return tg_arena_status(&arena, "the metrics");
    for (int64_t i = 0; i < 2 * events; i++) items[i] = (scored){logits[i], i % 2 == 0};

    double sum = 0;
    for (int64_t first = 0; first < events; first += GROUP_EVENTS)
        sum += measure(items + 2 * first, 2 * tg_min(GROUP_EVENTS, events - first)).of[TG_AP];
    *metrics = measure(items, 2 * events);
    metrics->of[TG_AP_PER_200] = sum / (double)tg_ceil_div(events, GROUP_EVENTS);
    tg_arena_release(&arena);
    return TG_OK;
}
