/* The rows are sorted as the events are, so one sweep over the chunks of events that they name finds them
 * all. */
#include "data/late_labels.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/hdf5/dataset_writer.h"
#include "io/hdf5/h5_copy.h"
#include "io/hdf5/times.h"
#include "io/text/table.h"

enum { CHUNK = 512 };

/* What names an event, in the order of sorting. A part that the table lacks is zero. */
enum { EVENT, TIME, SOURCE, DESTINATION, TYPE, KEY_PARTS };
static const tg_column_kind key_kinds[KEY_PARTS] = {TG_COLUMN_EVENT, TG_COLUMN_TIME, TG_COLUMN_SOURCE,
                                                    TG_COLUMN_DESTINATION, TG_COLUMN_TYPE};

typedef struct {
    uint64_t key[KEY_PARTS];
    int64_t line;
    double values[TG_LATE_COLUMNS];
    bool found;
} late_row;

typedef struct {
    const tg_ids *ids;
    tg_dataset *dataset;
    tg_table_layout layout;
    bool has[KEY_PARTS];
    late_row *rows;
    int64_t count, capacity;
    int64_t unknown; /* rows that are skipped for naming no event */
    tg_late_values *changes;
} reader;

/* ---- Rows ---- */

static tg_status find_time(const tg_ids *ids, tg_moment moment, tg_time *time)
{
    const tg_clock clock = ids->shape.clock;
    if (!clock.integer && moment.integer) moment.stamp.real = (double)moment.stamp.integer;
    *time = tg_clock_time(clock, moment.stamp);
    if ((moment.integer || !clock.integer) && *time <= ids->last) return TG_OK;
    return tg_fail(TG_BAD_INPUT, "no event has this time; the data set's run from %s to %s",
                   tg_ids_time(ids, 0).text, tg_ids_time(ids, ids->last).text);
}

static tg_status find_key(const reader *r, const tg_table_entry *entry, uint64_t *key)
{
    const tg_ids *ids = r->ids;
    if (r->has[EVENT] && (key[EVENT] = (uint64_t)entry->event) >= (uint64_t)ids->shape.events)
        return tg_fail(TG_BAD_INPUT, "there is no event %" PRId64 "; the data set's count from 0 to %" PRId64,
                       entry->event, ids->shape.events - 1);
    for (int end = 0; end < 2; end++) {
        const tg_node node = r->has[SOURCE + end] ? tg_ids_find(ids, (tg_side)end, entry->ends[end]) : 0;
        if (node == TG_NO_NODE)
            return tg_fail(TG_BAD_INPUT, "no event has the %s '%.60s'", tg_side_names[end], entry->ends[end]);
        key[SOURCE + end] = (uint64_t)node;
    }
    if (r->has[TYPE] && (key[TYPE] = tg_type_names_find(&ids->type_names, entry->type)) == TG_UNKNOWN_TYPE)
        return tg_fail(TG_BAD_INPUT, "no event has the type '%.60s'", entry->type);
    return r->has[TIME] ? find_time(ids, entry->moment, &key[TIME]) : TG_OK;
}

static tg_status take_row(void *context, tg_table_entry *entry)
{
    reader *r = context;
    const tg_dictionary *classes = r->layout.classes;
    if (classes && entry->label >= r->ids->classes.count)
        return tg_fail(TG_BAD_INPUT, "the label '%.60s' is none of the data set's classes, such as '%.60s'",
                       tg_dictionary_text(classes, (int32_t)entry->label), tg_dictionary_text(classes, 0));
    late_row row = {.line = entry->row->line, .values = {entry->label, entry->outcome}};
    tg_status status = find_key(r, entry, row.key);
    r->unknown += status != TG_OK;
    if (status) return r->layout.settings.skip_bad_rows ? TG_OK : status;
    status = tg_array_reserve((void *)&r->rows, &r->capacity, r->count + 1, sizeof row, "late labels");
    if (!status) r->rows[r->count++] = row;
    return status;
}

static tg_status read_rows(reader *r, tg_rows *rows)
{
    tg_table_layout *layout = &r->layout;
    tg_dictionary classes = {0};
    tg_fields none = {0};
    tg_status status = tg_dictionary_extend(&classes, &r->ids->classes);
    for (int part = 0; part < KEY_PARTS; part++)
        r->has[part] = tg_columns_find(layout->kinds, layout->width, key_kinds[part]) >= 0;
    layout->classes = classes.count ? &classes : NULL;
    layout->rounds_labels = r->ids->rounds_labels;
    tg_layout_report(layout, false);
    if (!status) status = tg_table_read(rows, layout, &none, take_row, r, &(int64_t){0});
    layout->classes = NULL;
    tg_dictionary_destroy(&classes);
    return status;
}

/* ---- Their events ---- */

static int compare_keys(const uint64_t *a, const uint64_t *b)
{
    for (int part = 0; part < KEY_PARTS; part++)
        if (a[part] != b[part]) return a[part] < b[part] ? -1 : 1;
    return 0;
}

static int compare_rows(const void *first, const void *second)
{
    const late_row *a = first, *b = second;
    const int order = compare_keys(a->key, b->key);
    return order ? order : (a->line > b->line) - (a->line < b->line);
}

/* The first row from `low` on whose key isn't below that one. */
static int64_t first_row_from(const reader *r, int64_t low, const uint64_t *key)
{
    for (int64_t high = r->count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (compare_keys(r->rows[middle].key, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

typedef struct {
    tg_time times[CHUNK];
    tg_node ends[2][CHUNK];
    tg_type types[CHUNK];
    double values[TG_LATE_COLUMNS][CHUNK];
} chunk;

static tg_status read_chunk(tg_dataset *dataset, tg_event first, int64_t count, chunk *c)
{
    tg_status status = tg_dataset_read_times(dataset, first, count, c->times);
    for (tg_node_column end = TG_SOURCES; !status && end <= TG_DESTINATIONS; end++)
        status = tg_dataset_read_nodes(dataset, end, first, count, c->ends[end]);
    if (!status) status = tg_dataset_read_types(dataset, first, count, c->types);
    if (!status) status = tg_dataset_read_labels(dataset, first, count, c->values[TG_LATE_LABEL]);
    return status ? status : tg_dataset_read_outcomes(dataset, first, count, c->values[TG_LATE_OUTCOME]);
}

/* For the chunk's event `i`, which is `event`. `*next` is the first row that it or a later event may have. */
static tg_status match(reader *r, const chunk *c, int64_t i, tg_event event, int64_t *next)
{
    uint64_t key[KEY_PARTS] = {(uint64_t)event, c->times[i], (uint64_t)c->ends[0][i], (uint64_t)c->ends[1][i],
                               c->types[i]};
    for (int part = 0; part < KEY_PARTS; part++) key[part] *= r->has[part];
    const int leading = r->has[EVENT] ? EVENT : TIME;
    while (*next < r->count && r->rows[*next].key[leading] < key[leading]) ++*next;
    if (*next == r->count || r->rows[*next].key[leading] > key[leading]) return TG_OK;
    double values[TG_LATE_COLUMNS] = {NAN, NAN};
    for (int64_t at = first_row_from(r, *next, key); at < r->count && !compare_keys(r->rows[at].key, key);
         at++) {
        r->rows[at].found = true;
        for (int column = 0; column < TG_LATE_COLUMNS; column++)
            if (!isnan(r->rows[at].values[column])) values[column] = r->rows[at].values[column];
    }
    const tg_status status = tg_late_values_reserve(r->changes, TG_LATE_COLUMNS);
    for (int column = 0; !status && column < TG_LATE_COLUMNS; column++)
        if (!isnan(values[column]) && values[column] != c->values[column][i])
            r->changes->at[r->changes->count++] =
                (tg_late_value){(double)event, column, c->values[column][i], values[column]};
    return status;
}

static tg_status sweep(reader *r)
{
    const tg_event events = r->ids->shape.events;
    tg_times times = {.dataset = r->dataset};
    tg_status status = TG_OK;
    chunk c;
    qsort(r->rows, (size_t)r->count, sizeof *r->rows, compare_rows);
    for (int64_t next = 0, first = 0; !status && next < r->count && first < events; first += CHUNK) {
        const uint64_t *key = r->rows[next].key;
        if (r->has[EVENT]) first = tg_max(first, (tg_event)key[EVENT]);
        if (!r->has[EVENT] && tg_times_at(&times, tg_min(first + CHUNK, events) - 1) < key[TIME])
            first = tg_times_through(&times, key[TIME] - 1);
        const int64_t count = tg_min(CHUNK, events - first);
        status = times.status ? times.status : read_chunk(r->dataset, first, count, &c);
        for (int64_t i = 0; !status && i < count; i++) status = match(r, &c, i, first + i, &next);
    }
    return status;
}

static tg_status check_found(reader *r)
{
    int64_t line = INT64_MAX;
    for (const late_row *row = r->rows; row < r->rows + r->count; row++) {
        r->unknown += !row->found;
        if (!row->found) line = tg_min(line, row->line);
    }
    if (!r->unknown) return TG_OK;
    if (r->layout.settings.skip_bad_rows) {
        tg_note("  rows skipped that name no event: %s", tg_count_text(r->unknown).text);
        return TG_OK;
    }
    const tg_line others =
        tg_line_of(". Rows that name none: %s; %s leaves them out", tg_count_text(r->unknown).text,
                   tg_spell_options("{skip-bad-rows}").text);
    return tg_fail(TG_BAD_INPUT, "%s, line %" PRId64 ": the data set has no such event%s",
                   r->layout.sample.name, line, r->unknown > 1 ? others.text : "");
}

tg_status tg_late_labels_read(const tg_import_settings *given, const tg_ids *ids, tg_dataset *dataset,
                              tg_late_values *changes)
{
    if (!ids->shape.has_labels && !ids->shape.has_outcomes)
        return tg_fail(
            TG_BAD_INPUT,
            "%s has no column of labels or outcomes, and gains none; import it again with one, whose "
            "cells may be empty",
            tg_dataset_path(dataset));
    tg_import_settings settings = *given;
    if (!settings.quotes) settings.quotes = (int)ids->quotes;
    settings.no_comments |= ids->no_comments;
    reader r = {ids, dataset, .changes = changes};
    tg_rows rows = {0};
    tg_status status = tg_rows_open(&rows, &settings);
    if (!status)
        status = tg_layout_find_late(&r.layout, &rows, &settings, ids->table.width ? &ids->table : NULL,
                                     &ids->shape);
    if (!status) status = read_rows(&r, &rows);
    if (!status && r.count) status = sweep(&r);
    if (!status) status = check_found(&r);
    if (r.layout.empty) tg_note("note: %s", tg_message());
    if (r.layout.empty) status = TG_OK;
    free(r.rows);
    tg_layout_destroy(&r.layout);
    tg_rows_close(&rows);
    return status;
}

void tg_late_labels_warn_of_new(const tg_late_values *changes, const tg_labels *labels)
{
    const tg_late_value *first = NULL;
    int64_t count = 0;
    for (const tg_late_value *c = changes->at; labels->classes && c < changes->at + changes->count; c++)
        if (c->column == TG_LATE_LABEL && tg_labels_class_of(labels, c->after) == labels->classes && !count++)
            first = c;
    if (first)
        tg_note("warning: %s label%s of no class so far, such as %s or %s; the first is %s, of event %.0f",
                tg_count_text(count).text, count == 1 ? " is" : "s are", tg_real_text(labels->values[0]).text,
                tg_real_text(labels->values[1]).text, tg_real_text(first->after).text, first->event);
}

/* ---- In a file ---- */

/* A third value is likely one of the two in another form, such as false for -1. More than two may be a
 * quantity. */
static void warn_of_third_label(const tg_late_values *changes, tg_dataset *dataset)
{
    const tg_dataset_shape *shape = tg_dataset_shape_of(dataset);
    tg_labels labels;
    tg_arena arena = {0};
    if (!tg_labels_list(&labels, dataset, shape->events, &TG_COMM_ALONE, &arena) && labels.classes == 2)
        tg_late_labels_warn_of_new(changes, &labels);
    tg_arena_release(&arena);
}

static tg_status write_changes(const char *path, const tg_dataset_shape *before,
                               const tg_late_values *changes)
{
    tg_dataset_shape shape = *before;
    tg_dataset_writer *writer = NULL;
    for (const tg_late_value *c = changes->at; c < changes->at + changes->count; c++)
        shape.has_wide_labels |= c->column == TG_LATE_LABEL && c->after != (float)c->after;
    const tg_status status = tg_dataset_extend(&writer, path, before, &shape);
    return tg_dataset_finish(writer,
                             status ? status : tg_dataset_put_late(writer, changes->at, changes->count));
}

tg_status tg_late_labels_append(const tg_import_settings *settings, const char *path,
                                int64_t counts[TG_LATE_COLUMNS])
{
    int lock = -1;
    tg_dataset *dataset = NULL;
    tg_ids ids = {0};
    tg_late_values changes = {0};
    tg_status status = tg_h5_revision_lock(path, "append to", &lock);
    if (!status) status = tg_dataset_open(&dataset, path, NULL);
    if (!status) status = tg_ids_load(&ids, dataset);
    if (!status) status = tg_late_labels_read(settings, &ids, dataset, &changes);
    if (!status && changes.count) warn_of_third_label(&changes, dataset);
    const tg_dataset_shape shape = ids.shape;
    tg_ids_destroy(&ids);
    tg_dataset_close(dataset);
    if (!status && changes.count) status = write_changes(path, &shape, &changes);
    counts[TG_LATE_LABEL] = counts[TG_LATE_OUTCOME] = 0;
    for (int64_t i = 0; i < changes.count; i++) counts[(int)changes.at[i].column]++;
    free(changes.at);
    if (lock >= 0) close(lock);
    return status;
}
