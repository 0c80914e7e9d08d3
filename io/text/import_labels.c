/* Labels that are words; and labels from a table of (node, time, label), each given to that node's events as
 * a source at that time. */
#include "io/text/state.h"

#include <math.h>
#include <stdlib.h>

#include "io/text/table.h"

/* ---- Words ---- */

void tg_import_expect_labels(tg_import_state *import, tg_table_layout *layout)
{
    layout->rounds_labels = import->base.rounds_labels;
    if (import->classes.count || (!import->staging.has_labels && tg_layout_has_word_labels(layout)))
        layout->classes = &import->classes;
}

typedef struct {
    int64_t count;
    const char *word;
    int32_t code;
} word_count;

static int compare_counts(const void *first, const void *second)
{
    const word_count *a = first, *b = second;
    return a->count != b->count ? (a->count < b->count) - (a->count > b->count) : strcmp(a->word, b->word);
}

/* From the commonest on. So of two classes the rarer is the second, which metrics take for the positive one.
 */
static tg_status number_words(tg_import_state *import)
{
    const tg_staging *staging = &import->staging;
    const int32_t count = import->classes.count;
    word_count *words = tg_arena_take(&import->arena, count, sizeof *words);
    int32_t *numbers = tg_arena_take(&import->arena, count, sizeof *numbers);
    tg_status status = tg_arena_status(&import->arena, "the classes");
    if (status) return status;
    for (int32_t code = 0; code < count; code++)
        words[code] = (word_count){0, tg_dictionary_text(&import->classes, code), code};
    for (int64_t i = 0; i < staging->count; i++)
        if (!isnan(staging->labels[i])) words[(int32_t)staging->labels[i]].count++;
    qsort(words, (size_t)count, sizeof *words, compare_counts);
    tg_dictionary sorted = {0};
    for (int32_t i = 0; !status && i < count; i++)
        status = tg_dictionary_add(&sorted, words[i].word, &numbers[words[i].code]);
    for (int64_t i = 0; i < staging->count; i++)
        if (!isnan(staging->labels[i])) staging->labels[i] = numbers[(int32_t)staging->labels[i]];
    tg_note("  the labels are %s words, numbered from the commonest, '%.60s'", tg_count_text(count).text,
            words->word);
    tg_dictionary_destroy(&import->classes);
    import->classes = sorted;
    return status;
}

/* ---- A table of labels ---- */

typedef struct {
    uint64_t ordinal;
    int64_t number; /* of its row */
    uint32_t code;
    uint32_t taken; /* in the first of a node and time: how many events have had theirs */
    double value;
} label;

typedef struct {
    tg_staging *staging;
    label *labels;
    int64_t count, capacity;
} label_list;

static tg_status take_label(void *context, tg_table_entry *entry)
{
    label_list *list = context;
    const bool integer = !list->staging->real_times;
    const int32_t code = tg_id_find(&list->staging->ids[0], entry->ends[0]);
    if (code < 0 || (integer && !entry->moment.integer)) return TG_OK;
    tg_stamp stamp = entry->moment.stamp;
    if (!integer && entry->moment.integer) stamp.real = (double)stamp.integer;
    if (list->count == list->capacity) {
        list->capacity = 2 * list->capacity + 1;
        label *labels = realloc(list->labels, (size_t)list->capacity * sizeof *labels);
        if (!labels) return tg_fail(TG_FAILED, "not enough memory for the labels");
        list->labels = labels;
    }
    list->labels[list->count++] =
        (label){tg_stamp_ordinal(stamp, integer), entry->number, (uint32_t)code, 0, entry->label};
    return TG_OK;
}

static int compare_keys(const label *a, const label *b)
{
    if (a->ordinal != b->ordinal) return a->ordinal < b->ordinal ? -1 : 1;
    return (a->code > b->code) - (a->code < b->code);
}

static int compare(const void *first, const void *second)
{
    const label *a = first, *b = second;
    const int order = compare_keys(a, b);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

/* The place of the first label with that key, or -1. */
static int64_t find_label(const label_list *list, const label *key)
{
    int64_t low = 0;
    for (int64_t high = list->count; low < high;) {
        const int64_t middle = low + (high - low) / 2;
        if (compare_keys(&list->labels[middle], key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < list->count && !compare_keys(&list->labels[low], key) ? low : -1;
}

/* Several labels of a node and time go to its events in turn, and the last to any that remain. Returns how
 * many were used. */
static int64_t give_labels(const label_list *list)
{
    tg_staging *staging = list->staging;
    int64_t used = 0;
    if (list->count) qsort(list->labels, (size_t)list->count, sizeof *list->labels, compare);
    for (int64_t i = 0; i < staging->count; i++) {
        const label key = {.ordinal = tg_staging_ordinal(staging, i), .code = staging->events[i].ends[0]};
        const int64_t place = find_label(list, &key);
        if (place < 0) continue;
        label *first = &list->labels[place];
        if (place + first->taken < list->count && !compare_keys(first + first->taken, &key)) {
            first->taken++;
            used++;
        }
        staging->labels[staging->events[i].arrival] = first[first->taken - 1].value;
    }
    return used;
}

static tg_status read_file(tg_import_state *import, const char *path)
{
    tg_import_settings settings = tg_import_side_settings(import, path, "id=node,time=time,label=label");
    settings.time_format = import->settings.time_format;
    settings.likely_format = import->edges.table.notation.date_format;
    tg_rows rows = {0};
    tg_table_layout layout = {0};
    tg_fields none = {0};
    label_list list = {.staging = &import->staging};
    int64_t count = 0;
    tg_status status = tg_import_check_source(import, path);
    if (!status) status = tg_rows_open(&rows, &settings);
    if (!status)
        status = tg_layout_find_keyed(&layout, &rows, &settings, NULL,
                                      "labels need the columns node, time and label", import->staging.ids);
    if (!status) tg_layout_report(&layout, false);
    if (!status) tg_import_expect_labels(import, &layout);
    if (!status) status = tg_table_read(&rows, &layout, &none, take_label, &list, &count);
    if (!status) tg_staging_expect_labels(&import->staging);
    const int64_t used = status ? count : give_labels(&list);
    if (used < count)
        tg_note("note: %s of the %s labels in %s are left out: their node is the source of no event at their "
                "time",
                tg_count_text(count - used).text, tg_count_text(count).text, path);
    if (tg_import_passes_empty(import, &layout)) status = TG_OK;
    free(list.labels);
    tg_layout_destroy(&layout);
    tg_rows_close(&rows);
    return status;
}

/* They may be the known classes in another spelling, such as 0 and 1. */
static void warn_of_new_words(const tg_import_state *import)
{
    const tg_dictionary *classes = &import->classes;
    const int32_t count = classes->count - import->base.classes;
    tg_note("warning: the labels bring %s new class%s, first '%.60s'; the data set's begin with '%.60s'",
            tg_count_text(count).text, count == 1 ? "" : "es",
            tg_dictionary_text(classes, import->base.classes), tg_dictionary_text(classes, 0));
}

tg_status tg_import_read_labels(tg_import_state *import)
{
    const char *given = import->settings.labels;
    if (import->base.shape.events && !import->base.shape.has_labels) {
        if (given || import->label_files.count)
            tg_note("note: the labels are left out, since %s has none", import->output);
        return TG_OK;
    }
    tg_status status = given ? read_file(import, given) : TG_OK;
    for (int32_t i = 0; !status && i < import->label_files.count; i++)
        status = read_file(import, tg_dictionary_text(&import->label_files, i));
    if (status || import->classes.count == import->base.classes) return status;
    if (!import->base.shape.events) return number_words(import);
    warn_of_new_words(import);
    return TG_OK;
}
