#include "data/statistics.h"

#include <float.h>
#include <math.h>

#include "base/sort.h"

/* The sample is read in runs of consecutive rows. */
enum { MOST_SAMPLED_ROWS = 4096, LEAST_SAMPLED_ROWS = 64, MOST_SAMPLED_VALUES = 1 << 22, RUN_ROWS = 8 };

static const float normal_scale = 1.4826F; /* a normal distribution's deviation, in median distances */

typedef struct {
    float *rows;
    int64_t count, room;
    int columns;
} sample;

/* Adds those of some events that training may see. */
static tg_status sample_run(sample *s, tg_dataset *dataset, const tg_local_events *local, tg_event first,
                            int64_t count)
{
    tg_node sources[RUN_ROWS], destinations[RUN_ROWS];
    const float *read = s->rows + s->count * s->columns;
    tg_status status = tg_dataset_read_nodes(dataset, TG_SOURCES, first, count, sources);
    if (!status) status = tg_dataset_read_nodes(dataset, TG_DESTINATIONS, first, count, destinations);
    if (!status)
        status = tg_dataset_read_features(dataset, TG_EDGE_FEATURES, first, count,
                                          s->rows + s->count * s->columns);
    for (int64_t i = 0; !status && i < count; i++)
        if (tg_local_events_keeps(local,
                                  (tg_interaction){.source = sources[i], .destination = destinations[i]}))
            memmove(s->rows + s->count++ * s->columns, read + i * s->columns,
                    (size_t)s->columns * sizeof *read);
    return status;
}

static tg_status sample_events(sample *s, const tg_scaling_sources *from)
{
    const int64_t all = tg_ceil_div(from->train_end, RUN_ROWS), runs = tg_min(all, s->room / RUN_ROWS);
    tg_status status = TG_OK;
    for (int64_t run = 0; !status && run < runs; run++) {
        const tg_event first = run * all / runs * RUN_ROWS;
        status = sample_run(s, from->dataset, from->local, first, tg_min(RUN_ROWS, from->train_end - first));
    }
    return status;
}

static tg_status sample_nodes(sample *s, tg_dataset *dataset, const tg_pool *trained)
{
    tg_status status = TG_OK;
    for (const int64_t count = tg_min(trained->size, s->room); !status && s->count < count; s->count++)
        status = tg_dataset_read_features(dataset, TG_NODE_FEATURES,
                                          tg_pool_member(trained, s->count * trained->size / count), 1,
                                          s->rows + s->count * s->columns);
    return status;
}

/* Of sorted values, of which there is at least one. Their distances from the median rise to both sides of it,
 * so the median of those is found by merging. */
static float median_distance(const float *values, int64_t count, float median)
{
    int64_t below = (count - 1) / 2, above = below;
    while (below >= 0 && values[below] == median) below--;
    while (above < count && values[above] == median) above++;
    float distance = 0;
    for (int64_t left = (below + 1 + count - above + 1) / 2; left; left--) {
        const bool downward =
            above == count || (below >= 0 && median - values[below] < values[above] - median);
        distance = downward ? median - values[below--] : values[above++] - median;
    }
    return distance;
}

static void summarize(const sample *s, float *column, float *center, float *scale)
{
    for (int j = 0; s->count && j < s->columns; j++) {
        for (int64_t i = 0; i < s->count; i++) column[i] = s->rows[i * s->columns + j];
        tg_sort_floats(column, s->count);
        center[j] = column[(s->count - 1) / 2];
        scale[j] = fminf(FLT_MAX, normal_scale * median_distance(column, s->count, center[j]));
    }
}

tg_status tg_measure_features(const tg_scaling_sources *from, tg_feature_kind kind, float *centers,
                              float *scales)
{
    const int columns = from->columns[kind];
    tg_arena arena = {0};
    sample s = {.room = tg_max(LEAST_SAMPLED_ROWS, tg_min(MOST_SAMPLED_ROWS, MOST_SAMPLED_VALUES / columns)),
                .columns = columns};
    s.rows = tg_arena_take(&arena, s.room * columns, sizeof *s.rows);
    float *column = tg_arena_take(&arena, s.room, sizeof *column);
    tg_status status = tg_arena_status(&arena, "the features' statistics");
    if (!status)
        status = kind == TG_EDGE_FEATURES ? sample_events(&s, from)
                                          : sample_nodes(&s, from->dataset, &from->local->trained);
    if (!status) summarize(&s, column, centers, scales);
    tg_arena_release(&arena);
    return status;
}

static tg_status sample_outcomes(sample *s, tg_outcome_column column, const tg_scaling_sources *from)
{
    const int64_t all = tg_ceil_div(from->known_end, RUN_ROWS), runs = tg_min(all, s->room / RUN_ROWS);
    tg_status status = TG_OK;
    for (int64_t run = 0; !status && run < runs; run++) {
        double values[RUN_ROWS];
        const tg_event first = run * all / runs * RUN_ROWS;
        const int64_t count = tg_min(RUN_ROWS, from->known_end - first);
        status = (column == TG_LABEL_COLUMN ? tg_dataset_read_labels
                                            : tg_dataset_read_outcomes)(from->dataset, first, count, values);
        for (int64_t i = 0; !status && i < count; i++)
            if (!isnan(values[i])) s->rows[s->count++] = (float)fmax(-FLT_MAX, fmin(FLT_MAX, values[i]));
    }
    return status;
}

tg_status tg_measure_outcomes(const tg_scaling_sources *from, tg_outcome_column column, float *center,
                              float *scale)
{
    float values[MOST_SAMPLED_ROWS];
    sample s = {values, .room = MOST_SAMPLED_ROWS, .columns = 1};
    const tg_status status = sample_outcomes(&s, column, from);
    summarize(&s, values, center, scale);
    return status;
}
