/* An epoch is a row of numbers, and the array's layout names them, so that releases can add columns. */
#include "io/run/epochs.h"

#include <math.h>
#include <stdio.h>

#include "base/arena.h"

enum { MOST_COLUMNS = 96, NAME_SIZE = 48, LAYOUT_SIZE = (MOST_COLUMNS + 1) * NAME_SIZE };
static const char array_name[] = "/progress/epochs", axes[] = "epoch, figure:";

typedef struct {
    char name[NAME_SIZE]; /* the key in an epoch of summary.json, or "outer/inner" */
    size_t offset;
    bool integer;
    double absent;
} column;

typedef struct {
    column at[MOST_COLUMNS];
    int count;
} column_list;

static void add(column_list *list, const char *outer, const char *inner, column details)
{
    snprintf(details.name, sizeof details.name, "%s%s%s", outer, inner ? "/" : "", inner ? inner : "");
    list->at[list->count++] = details;
}

#define AT(field, i) (offsetof(tg_epoch_result, field) + (size_t)(i) * sizeof(int64_t))

static void list_columns(column_list *list)
{
    list->count = 0;
    add(list, "epoch", NULL, (column){.offset = AT(epoch, 0), .integer = true});
    add(list, "steps", NULL, (column){.offset = AT(steps, 0), .integer = true});
    add(list, "loss", NULL, (column){.offset = AT(loss, 0)});
    add(list, "train_seconds", NULL, (column){.offset = AT(train_seconds, 0)});
    add(list, "stale_share", NULL, (column){.offset = AT(stale_share, 0)});
    add(list, "edge_hit_rate", NULL, (column){.offset = AT(hit_rate, TG_EDGE_FEATURES), .absent = -1});
    add(list, "node_hit_rate", NULL, (column){.offset = AT(hit_rate, TG_NODE_FEATURES), .absent = -1});
    add(list, "product_flops", NULL, (column){.offset = AT(product_flops, 0)});
    add(list, "edge_flops", NULL, (column){.offset = AT(edge_flops, 0)});
    add(list, "val", "events", (column){.offset = AT(val.events, 0), .integer = true});
    for (int f = 0; f < TG_METRIC_COUNT; f++)
        add(list, "val", tg_metric_infos[f].name, (column){.offset = AT(val.of, f), .absent = NAN});
    for (int s = 0; s < TG_STAGES; s++) {
        add(list, "stage_seconds", tg_stage_names[s], (column){.offset = AT(stage_seconds, s)});
        add(list, "stage_bytes", tg_stage_names[s], (column){.offset = AT(stage_bytes, s), .integer = true});
    }
}

static double get(const tg_epoch_result *epoch, const column *c)
{
    const void *field = (const char *)epoch + c->offset;
    return c->integer ? (double)*(const int64_t *)field : *(const double *)field;
}

static void set(tg_epoch_result *epoch, const column *c, double value)
{
    void *field = (char *)epoch + c->offset;
    if (c->integer)
        *(int64_t *)field = (int64_t)value;
    else
        *(double *)field = value;
}

tg_status tg_epochs_write(tg_checkpoint *checkpoint, const tg_results *results, const tg_comm *comm)
{
    column_list list;
    list_columns(&list);
    char layout[LAYOUT_SIZE];
    char *end = stpcpy(layout, axes);
    for (int j = 0; j < list.count; j++) end = stpcpy(stpcpy(end, " "), list.at[j].name);

    const int64_t finished = results->epoch_count - results->archived;
    const tg_saved_array array = {array_name, layout, TG_SAVED_DOUBLE, finished + 1, list.count};
    tg_arena arena = {0};
    double *values = tg_arena_take(&arena, array.rows * array.columns, sizeof *values);
    const tg_status status = tg_comm_agree(comm, tg_arena_status(&arena, "a checkpoint"));
    for (int64_t i = 0; !status && i < array.rows; i++)
        for (int j = 0; j < list.count; j++)
            values[i * list.count + j] =
                get(i < finished ? &results->epochs[results->archived + i] : &results->latest, &list.at[j]);
    if (!status) tg_checkpoint_put(checkpoint, &array, values);
    tg_arena_release(&arena);
    return status;
}

tg_status tg_epochs_reserve(tg_results *results, int64_t count)
{
    return tg_array_reserve((void *)&results->epochs, &results->epoch_capacity, count,
                            sizeof *results->epochs, "the epochs' figures");
}

/* Where a layout has the column `name`, or -1. */
static int place_in(const char *layout, const char *name)
{
    const char *word = strchr(layout, ':');
    for (int place = 0; word && (word = strchr(word, ' ')); place++) {
        const size_t length = strcspn(++word, " ");
        if (length == strlen(name) && !strncmp(word, name, length)) return place;
    }
    return -1;
}

tg_status tg_epochs_read(const char *path, tg_results *results)
{
    char layout[LAYOUT_SIZE];
    tg_saved_array array = {.name = array_name, .type = TG_SAVED_DOUBLE};
    tg_checkpoint *checkpoint = NULL;
    tg_status status = tg_checkpoint_open(&checkpoint, path, NULL);
    if (!status) tg_checkpoint_measure(checkpoint, &array);
    tg_arena arena = {0};
    double *values = tg_arena_take(&arena, array.rows * tg_max(1, array.columns), sizeof *values);
    if (!status) status = tg_arena_status(&arena, "a checkpoint");
    if (!status) status = tg_checkpoint_layout(checkpoint, array_name, layout, sizeof layout);
    if (!status) status = tg_checkpoint_get(checkpoint, &array, values);
    const int64_t first = results->epoch_count;
    if (!status) status = tg_epochs_reserve(results, first + tg_max(1, array.rows));
    if (!status) results->epoch_count += tg_max(0, array.rows - 1);

    column_list list;
    list_columns(&list);
    for (const column *c = list.at; !status && c < list.at + list.count; c++) {
        const int place = place_in(layout, c->name);
        const bool stored = place >= 0 && place < array.columns;
        for (int64_t i = 0; i < array.rows; i++)
            set(&results->epochs[first + i], c, stored ? values[i * array.columns + place] : c->absent);
    }
    if (!status) results->latest = results->epochs[results->epoch_count];
    tg_arena_release(&arena);
    return tg_checkpoint_close(checkpoint, status);
}
