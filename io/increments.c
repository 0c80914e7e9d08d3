#include "io/increments.h"

#include <math.h>

#include "base/arena.h"
#include "io/json.h"

/* A checkpoint's columns: counts, reals, and last the figures, so that releases can add to those. */
static const char *const keys[] = {"increment", "first_event", "events",        "scored",
                                   "steps",     "replayed",    "held_events",   "held_bytes",
                                   "loss",      "add_seconds", "score_seconds", "tune_seconds"};
enum { COUNTS = 8, OWN = TG_COUNT(keys), COLUMNS = OWN + TG_FIGURES };
static const char array_name[] = "/progress/increments";

static const char *key_of(int64_t column)
{
    return column < OWN ? keys[column] : tg_figures[column - OWN].name;
}

/* What is NaN is left out. */
static tg_status add_row(json_t *list, const double *row, int64_t columns)
{
    json_t *item = json_object();
    for (int64_t j = 0; j < tg_min(columns, COLUMNS); j++)
        if (isfinite(row[j]))
            json_object_set_new(item, key_of(j),
                                j < COUNTS ? json_integer((json_int_t)row[j]) : json_real(row[j]));
    return json_array_append_new(list, item) ? tg_fail(TG_FAILED, "out of memory") : TG_OK;
}

tg_status tg_increments_add(json_t *list, const tg_increment_result *r)
{
    double row[COLUMNS] = {(double)json_array_size(list) + 1,
                           (double)r->first_event,
                           (double)r->events,
                           (double)r->metrics.events,
                           (double)r->steps,
                           (double)r->replayed,
                           (double)r->held_events,
                           (double)r->held_bytes,
                           r->loss,
                           r->add_seconds,
                           r->score_seconds,
                           r->tune_seconds};
    for (tg_figure f = 0; f < TG_FIGURES; f++)
        row[OWN + f] = tg_metrics_have(&r->metrics, f) ? r->metrics.of[f] : NAN;
    return add_row(list, row, COLUMNS);
}

tg_metrics tg_increments_mean(const json_t *list)
{
    double sums[TG_FIGURES] = {0}, weights[TG_FIGURES] = {0};
    tg_metrics mean = tg_metrics_blank(0);
    const json_t *item = NULL;
    size_t i = 0;
    json_array_foreach (list, i, item) {
        const double scored = tg_number_at(item, "scored");
        mean.events += (int64_t)scored;
        for (tg_figure f = 0; f < TG_FIGURES; f++) {
            if (!json_object_get(item, tg_figures[f].name)) continue;
            sums[f] += scored * tg_number_at(item, tg_figures[f].name);
            weights[f] += scored;
        }
    }
    for (tg_figure f = 0; f < TG_FIGURES; f++)
        if (weights[f] > 0) mean.of[f] = sums[f] / weights[f];
    return mean;
}

tg_status tg_increments_write(tg_checkpoint *checkpoint, const json_t *list, const tg_comm *comm)
{
    char layout[32 * COLUMNS];
    char *end = stpcpy(layout, "increment, figure:");
    for (int j = 0; j < COLUMNS; j++) end = stpcpy(stpcpy(end, " "), key_of(j));
    const tg_saved_array array = {array_name, layout, TG_SAVED_DOUBLE, (int64_t)json_array_size(list),
                                  COLUMNS};
    tg_arena arena = {0};
    double *values = tg_arena_take(&arena, array.rows * COLUMNS, sizeof *values);
    const tg_status status = tg_comm_agree(comm, tg_arena_status(&arena, "a checkpoint"));
    for (int64_t i = 0; !status && i < array.rows * COLUMNS; i++) {
        const json_t *value =
            json_object_get(json_array_get(list, (size_t)(i / COLUMNS)), key_of(i % COLUMNS));
        values[i] = value ? json_number_value(value) : NAN;
    }
    if (!status && array.rows) tg_checkpoint_put(checkpoint, &array, values);
    tg_arena_release(&arena);
    return status;
}

tg_status tg_increments_read(const char *path, json_t *list)
{
    tg_saved_array array = {.name = array_name, .type = TG_SAVED_DOUBLE};
    tg_checkpoint *file = NULL;
    tg_arena arena = {0};
    tg_status status = tg_checkpoint_open(&file, path, NULL);
    if (!status) tg_checkpoint_measure(file, &array);
    double *values = tg_arena_take(&arena, array.rows * tg_max(1, array.columns), sizeof *values);
    if (!status) status = tg_arena_status(&arena, "a checkpoint");
    if (!status && array.rows) status = tg_checkpoint_get(file, &array, values);
    for (int64_t i = 0; !status && i < array.rows; i++)
        status = add_row(list, values + i * array.columns, array.columns);
    tg_arena_release(&arena);
    return tg_checkpoint_close(file, status);
}
