#include "tasks/metrics.h"

#include "tasks/curves.h"

enum { GROUP_EVENTS = 200 /* papers average over batches of this size */, HIT_RANK = 10 };

int64_t tg_metrics_part(int64_t events, const tg_comm *comm)
{
    return tg_round_up(tg_max(1, tg_ceil_div(events, comm->size)), GROUP_EVENTS);
}

static tg_status take(void *room, tg_arena *arena, int64_t count, size_t item_size, const tg_comm *comm)
{
    *(void **)room = tg_arena_take(arena, count, item_size);
    return tg_comm_agree(comm, tg_arena_status(arena, "the metrics"));
}

static void list_links(tg_records records, int64_t first, int64_t count, tg_scored *items)
{
    for (int64_t i = 0; i < 2 * count; i++)
        items[i] = (tg_scored){tg_record_at(records, first + i / 2)[i % 2], i % 2 == 0, i % 2 == 1};
}

tg_status tg_metrics_of_links(tg_metrics *metrics, tg_records records, const tg_comm *comm)
{
    tg_arena arena = {0};
    tg_scored *items = NULL;
    tg_status status = take((void *)&items, &arena, 2 * records.count, sizeof *items, comm);
    double sum = 0;
    for (int64_t first = 0; !status && first < records.count; first += GROUP_EVENTS) {
        const int64_t count = tg_min(GROUP_EVENTS, records.count - first);
        list_links(records, first, count, items);
        sum += tg_curves_own_ap(items, 2 * count);
    }
    if (!status) list_links(records, 0, records.count, items);
    if (!status) status = tg_curves_measure(metrics, items, 2 * records.count, comm);
    tg_arena_release(&arena);
    if (status) return status;
    metrics->events /= 2;
    if (metrics->events)
        metrics->of[TG_AP_PER_200] =
            tg_comm_sum_real(comm, sum) / (double)tg_ceil_div(metrics->events, GROUP_EVENTS);
    return TG_OK;
}

void tg_metrics_of_ranks(tg_metrics *metrics, tg_records records, const tg_comm *comm)
{
    double reciprocals = 0, hits = 0;
    for (int64_t i = 0; i < records.count; i++) {
        const double rank = 1.0 + tg_record_at(records, i)[1] + tg_record_at(records, i)[2] / 2.0;
        reciprocals += 1 / rank;
        hits += rank <= HIT_RANK;
    }
    *metrics = tg_metrics_blank((int64_t)tg_comm_sum(comm, (uint64_t)records.count));
    if (!metrics->events) return;
    metrics->of[TG_MRR] = tg_comm_sum_real(comm, reciprocals) / (double)metrics->events;
    metrics->of[TG_HITS_AT_10] = tg_comm_sum_real(comm, hits) / (double)metrics->events;
}

/* ---- Classes ---- */

static tg_status measure_two_classes(tg_metrics *metrics, tg_records records, const tg_comm *comm)
{
    tg_arena arena = {0};
    tg_scored *items = NULL;
    tg_status status = take((void *)&items, &arena, records.count, sizeof *items, comm);
    int64_t count = 0;
    for (int64_t i = 0; !status && i < records.count; i++) {
        const float *record = tg_record_at(records, i);
        if (record[0] == 0 || record[0] == 1)
            items[count++] = (tg_scored){record[2] - record[1], record[0] == 1, record[0] == 0};
    }
    if (!status) status = tg_curves_measure(metrics, items, count, comm);
    tg_arena_release(&arena);
    return status;
}

enum { TRUE, PREDICTED, RIGHT, TALLIES };

/* Macro F1 is the mean over the classes that are true or predicted at least once. */
static tg_metrics judge(const uint64_t (*tallies)[TALLIES], int classes)
{
    double sum = 0, present = 0, right = 0;
    uint64_t events = 0;
    for (int c = 0; c <= classes; c++) {
        const uint64_t *of = tallies[c], mentions = of[TRUE] + of[PREDICTED];
        if (mentions) sum += 2.0 * (double)of[RIGHT] / (double)mentions, present++;
        right += (double)of[RIGHT];
        events += of[TRUE];
    }
    tg_metrics metrics = tg_metrics_blank((int64_t)events);
    if (!events) return metrics;
    metrics.of[TG_ACCURACY] = right / (double)events;
    metrics.of[TG_MACRO_F1] = sum / present;
    return metrics;
}

/* With a negative `predicted`, the highest logit predicts. */
tg_status tg_metrics_of_one_class(tg_metrics *metrics, tg_records records, int classes, int predicted,
                                  const tg_comm *comm)
{
    tg_arena arena = {0};
    uint64_t(*tallies)[TALLIES] = NULL;
    const tg_status status = take((void *)&tallies, &arena, classes + 1, sizeof *tallies, comm);
    for (int64_t i = 0; !status && i < records.count; i++) {
        const float *logits = tg_record_at(records, i) + 1;
        const int truth = (int)logits[-1];
        int best = (int)tg_max(0, predicted);
        if (truth < 0) continue;
        for (int c = 1; predicted < 0 && c < classes; c++) best = logits[c] > logits[best] ? c : best;
        tallies[truth][TRUE]++;
        tallies[best][PREDICTED]++;
        tallies[best][RIGHT] += best == truth;
    }
    if (!status) tg_comm_sum_each(comm, *tallies, TALLIES * ((int64_t)classes + 1));
    if (!status) *metrics = judge((const uint64_t(*)[TALLIES])tallies, classes);
    tg_arena_release(&arena);
    return status;
}

tg_status tg_metrics_of_classes(tg_metrics *metrics, tg_records records, int classes, const tg_comm *comm)
{
    return classes == 2 ? measure_two_classes(metrics, records, comm)
                        : tg_metrics_of_one_class(metrics, records, classes, -1, comm);
}
