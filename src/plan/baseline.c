#include "plan/baseline.h"

#include <math.h>

#include "graph/sampler.h"

/* What has never happened counts as this many times as old as the stream. */
static const double never = 1000;

typedef struct {
    int64_t row;
    tg_time time;
    tg_node partner; /* TG_NO_NODE asks about the node itself */
} history_query;

/* A candidate's score is the sum of so many answers. */
static int terms_of(const tg_model_settings *model)
{
    return tg_classifies(model) ? 1 : 2;
}

void tg_baseline_create(tg_baseline *baseline, const tg_capacity *capacity, tg_channel *channel,
                        tg_workspace *workspace)
{
    *baseline = (tg_baseline){.threads = workspace->backend->host_threads};
    const tg_remote_query_shape shape = {terms_of(capacity->model) * capacity->rows[TG_DIM_CANDIDATES],
                                         sizeof(history_query), .answer_size = sizeof(double)};
    tg_remote_query_create(&baseline->remote, channel, shape, &workspace->host);
}

static void ask(const tg_baseline *baseline, tg_row i, tg_node node, tg_time time, tg_node partner)
{
    const tg_partition *partition = baseline->builder->from.partition;
    baseline->remote.owners[i] = tg_partition_owner(partition, node);
    ((history_query *)baseline->remote.queries)[i] =
        (history_query){tg_partition_row(partition, node), time, partner};
}

void tg_baseline_begin(tg_baseline *baseline, tg_plan_builder *builder)
{
    const tg_queries *queries = &builder->plan->queries;
    if (!queries->wants_baseline) return;
    baseline->builder = builder;
    const bool links = !tg_classifies(builder->from.model);
    tg_row count = 0;
    for (tg_row c = 0; c < queries->count * queries->width; c++) {
        const tg_query *query = &queries->items[c / queries->width];
        const tg_node candidate = queries->candidates[c];
        if (candidate == TG_NO_NODE) continue;
        ask(baseline, count++, query->source, query->time, links ? candidate : TG_NO_NODE);
        if (links) ask(baseline, count++, candidate, query->time, TG_NO_NODE);
    }
    tg_remote_query_begin(&baseline->remote, count);
}

/* NULL if there is none. */
static const tg_entry *latest_with_partner(const tg_history *history, const history_query *q)
{
    const tg_entry *latest = NULL;
    for (tg_role role = 0; role < TG_ROLES; role++) {
        const tg_meetings met = tg_history_meetings(history, (tg_row)q->row, q->partner, role);
        const int64_t count = tg_meetings_before(met, q->time);
        if (count && (!latest || tg_meeting(met, count - 1)->time > latest->time))
            latest = tg_meeting(met, count - 1);
    }
    return latest;
}

static double term_of(const tg_plan_builder *builder, const history_query *q)
{
    const tg_adjacency *graph = tg_builder_graph(builder);
    const tg_entry *latest = NULL;
    if (q->partner == TG_NO_NODE) {
        const tg_span span = graph->host.spans[q->row];
        const int64_t degree = tg_entries_before(graph->host.entries + span.first, span.count, q->time);
        if (tg_classifies(builder->from.model)) return (double)degree;
        if (degree) latest = graph->host.entries + span.first + degree - 1;
    } else {
        latest = latest_with_partner(&graph->history, q);
    }
    const double age =
        tg_clock_gap(builder->plan->step->clock, q->time, latest ? latest->time : 0) / builder->from.pace;
    return -log(latest ? age : never * (age + 1));
}

static bool answer(void *context, const void *queries, void *answers, tg_row count)
{
    const tg_baseline *baseline = context;
#pragma omp parallel for schedule(static) num_threads(baseline->threads)
    for (tg_row i = 0; i < count; i++)
        ((double *)answers)[i] = term_of(baseline->builder, (const history_query *)queries + i);
    return true;
}

bool tg_baseline_poll(tg_baseline *baseline)
{
    if (!baseline->builder) return true;
    if (!tg_remote_query_poll(&baseline->remote, answer, baseline)) return false;
    const tg_queries *queries = &baseline->builder->plan->queries;
    const int terms = terms_of(baseline->builder->from.model);
    for (tg_row c = 0, asked = 0; c < queries->count * queries->width; c++) {
        double sum = 0;
        for (int k = 0; k < terms && queries->candidates[c] != TG_NO_NODE; k++)
            sum += *(const double *)tg_remote_query_answer(&baseline->remote, asked++);
        queries->baseline[c] = (float)sum;
    }
    baseline->builder = NULL;
    return true;
}
