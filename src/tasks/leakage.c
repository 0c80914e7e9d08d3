/* The test is on a sample with as many events of each class as there are, up to a quota. Each event is
 * predicted from the others that have its value of the feature, or else the nearest one. That finds
 * thresholds, ranges and arbitrary codes alike. For node features the sample has each node once, or any
 * feature that identifies a node would tell a label that the node keeps. */
#include "tasks/leakage.h"

#include "base/sort.h"
#include "data/feature_choice.h"
#include "io/text/import.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/distinct.h"
#include "base/files.h"
#include "data/labels.h"
#include "io/hdf5/features.h"

/* Classes with fewer events than LEAST_EVENTS could be told apart by chance, and don't count. */
enum { MOST_EVENTS = 4096, MOST_VALUES = 1 << 24, LEAST_EVENTS = 10, LABELS_AT_ONCE = 4096 };
enum { RANGES = 4 };

/* The share of events that are predicted rightly, as a mean over classes. */
static const double giveaway = 0.98;
/* One value may stand for missing ones, and is left out if it has at most this share of each class. */
static const double most_missing = 0.2;

/* Whose features are checked. */
typedef enum { THE_EVENT, THE_SOURCE, THE_DESTINATION, OWNERS } feature_owner;

typedef struct {
    float value;
    int truth;
} example;

typedef struct {
    tg_dataset *dataset;
    const tg_labels *labels;
    int classes;
    double cuts[RANGES - 1]; /* of values: where each range but the first begins */
    feature_owner owner;
    tg_feature_kind kind;
    int columns;
    int64_t quota, count;
    int64_t *totals, *passed, *offered, *sampled, *right, *missing; /* events by class */
    tg_distinct nodes;
    int *truths;
    float *rows;
    example *examples;
} audit;

/* ---- Ranges of values ---- */

/* At the quartiles of the distinct ones among the first labels, so that no common value takes all ranges. */
static tg_status find_cuts(audit *a, tg_event end)
{
    double labels[LABELS_AT_ONCE + LABELS_AT_ONCE];
    int64_t count = 0, distinct = 0;
    for (tg_event first = 0; first < end && count < LABELS_AT_ONCE; first += LABELS_AT_ONCE) {
        const int64_t rows = tg_min(LABELS_AT_ONCE, end - first);
        double *read = labels + count;
        const tg_status status = tg_dataset_read_labels(a->dataset, first, rows, read);
        if (status) return status;
        for (int64_t i = 0; i < rows; i++)
            if (!isnan(read[i])) labels[count++] = read[i];
    }
    tg_sort_doubles(labels, count);
    for (int64_t i = 0; i < count; i++)
        if (!distinct || labels[i] > labels[distinct - 1]) labels[distinct++] = labels[i];
    for (int i = 1; distinct && i < RANGES; i++) a->cuts[i - 1] = labels[i * distinct / RANGES];
    return TG_OK;
}

static tg_row class_of(const audit *a, double label)
{
    if (!a->labels->are_values || isnan(label)) return tg_labels_class_of(a->labels, label);
    tg_row range = 0;
    while (range + 1 < RANGES && label >= a->cuts[range]) range++;
    return range;
}

/* ---- The sample ---- */

/* Takes an event if it is one of the evenly spaced ones of its class. */
static tg_status offer(audit *a, tg_event event, int truth)
{
    const int64_t total = a->totals[truth], wanted = tg_min(total, a->quota);
    if (total < LEAST_EVENTS || a->passed[truth]++ * wanted < a->offered[truth] * total) return TG_OK;
    a->offered[truth]++;
    int64_t row = event;
    if (a->owner != THE_EVENT) {
        const tg_status status = tg_dataset_read_nodes(
            a->dataset, a->owner == THE_SOURCE ? TG_SOURCES : TG_DESTINATIONS, event, 1, &row);
        if (status || tg_distinct_add(&a->nodes, (tg_key){row, 0}) < a->count) return status;
    }
    a->sampled[truth]++;
    a->truths[a->count] = truth;
    return tg_dataset_read_features(a->dataset, a->kind, row, 1, a->rows + a->count++ * a->columns);
}

static tg_status scan_labels(audit *a, tg_event end, bool sampling)
{
    double labels[LABELS_AT_ONCE];
    tg_status status = TG_OK;
    for (tg_event first = 0; !status && first < end; first += LABELS_AT_ONCE) {
        const int64_t count = tg_min(LABELS_AT_ONCE, end - first);
        status = tg_dataset_read_labels(a->dataset, first, count, labels);
        for (int64_t i = 0; !status && i < count; i++) {
            const tg_row truth = class_of(a, labels[i]);
            if (truth == TG_NO_ROW) continue;
            if (sampling)
                status = offer(a, first + i, truth);
            else
                a->totals[truth]++;
        }
    }
    return status;
}

/* ---- One feature ---- */

static int by_value_and_class(const void *first, const void *second)
{
    const example *a = first, *b = second;
    return a->value != b->value ? (a->value > b->value) - (a->value < b->value) : a->truth - b->truth;
}

/* Examples that share a value, and among them those of the class that is predicted for it. */
typedef struct {
    int64_t first, end, right;
    int predicted;
} tie;

/* Predicts the class that has the greatest part of its events there. */
static tie predict_tie(const audit *a, int64_t first, int64_t end)
{
    tie best = {first, end, 0, 0};
    double best_share = 0;
    for (int64_t i = first, next = first; i < end; i = next) {
        while (next < end && a->examples[next].truth == a->examples[i].truth) next++;
        const double share = (double)(next - i - 1) / (double)a->sampled[a->examples[i].truth];
        if (share > best_share) best_share = share, best = (tie){first, end, next - i, a->examples[i].truth};
    }
    a->right[best.predicted] += best.right;
    return best;
}

static int64_t errors_of(tie t)
{
    return t.end - t.first - t.right;
}

/* Leaves the tie with the most errors out of the count, if it is small enough to be the filled-in gaps. */
static void excuse_gaps(const audit *a, tie worst)
{
    const size_t bytes = (size_t)a->classes * sizeof *a->missing;
    memset(a->missing, 0, bytes);
    for (int64_t i = worst.first; i < worst.end; i++) a->missing[a->examples[i].truth]++;
    bool small = true;
    for (int c = 0; c < a->classes; c++)
        small &= (double)a->missing[c] <= most_missing * (double)a->sampled[c];
    if (small)
        a->right[worst.predicted] -= worst.right;
    else
        memset(a->missing, 0, bytes);
}

static void predict_single(const audit *a, int64_t i)
{
    const example *e = &a->examples[i];
    const bool downward = i + 1 == a->count || (i && e->value - e[-1].value < e[1].value - e->value);
    a->right[e->truth] += e[downward ? -1 : 1].truth == e->truth;
}

/* Of one feature; or of a category's `width` columns, whose value is the one that is set. */
static double recall_of(const audit *a, int column, int width)
{
    for (int64_t i = 0; i < a->count; i++) {
        const float *row = a->rows + i * a->columns + column;
        int set = 0;
        while (width > 1 && set < width && row[set] == 0) set++;
        a->examples[i] = (example){width > 1 ? (float)set : *row, a->truths[i]};
    }
    if (a->count < LEAST_EVENTS) return 0;
    qsort(a->examples, (size_t)a->count, sizeof *a->examples, by_value_and_class);
    memset(a->right, 0, (size_t)a->classes * sizeof *a->right);
    tie worst = {0};
    for (int64_t first = 0, end = 0; first < a->count; first = end) {
        while (end < a->count && a->examples[end].value == a->examples[first].value) end++;
        if (end - first == 1) predict_single(a, first);
        const tie found = end - first > 1 ? predict_tie(a, first, end) : worst;
        if (errors_of(found) > errors_of(worst)) worst = found;
    }
    excuse_gaps(a, worst);
    double sum = 0, classes = 0;
    for (int c = 0; c < a->classes; c++)
        if (a->sampled[c] >= LEAST_EVENTS)
            sum += (double)a->right[c] / (double)(a->sampled[c] - a->missing[c]), classes++;
    return classes < 2 ? 0 : sum / classes;
}

/* ---- All of them ---- */

/* How many columns from `first` on belong to its category, as NAME=VALUE; 1 if it is none's. */
static int width_of(const char *const *names, int first, int columns)
{
    const size_t prefix = strcspn(names[first], "=") + 1;
    int end = first + 1;
    while (names[first][prefix - 1] && end < columns && !strncmp(names[first], names[end], prefix)) end++;
    return end - first;
}

/* What `drop-features` needs for the column besides the `given` list. A name that a shell might not take as
 * it is goes by its columns' numbers. */
static tg_path spelling_of(const audit *a, const char *const *names, int column, int length,
                           const char *given)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    const char *prefix = a->kind == TG_NODE_FEATURES ? TG_NODE_PREFIX : "";
    const bool by_name = (int)strspn(names[column], plain) == length;
    const int end = column + (by_name ? 0 : width_of(names, column, a->columns));
    tg_path list = {""};
    tg_path_format(&list, "%.200s%s%s%.*s", given ? given : "", given ? "," : "", by_name ? prefix : "",
                   by_name ? length : 0, names[column]);
    for (int i = column; i < end && strlen(list.text) < TG_MESSAGE_SIZE / 2; i++)
        snprintf(strchr(list.text, '\0'), sizeof(tg_short_text), "%s%s%d", i > column ? "," : "", prefix, i);
    return list;
}

static tg_status check_features(const audit *a, const char *const *names, const bool *dropped,
                                const char *given)
{
    for (int column = 0, width; column < a->columns; column += width) {
        width = width_of(names, column, a->columns);
        if (!memchr(dropped + column, false, (size_t)width)) continue;
        const double recall = recall_of(a, column, width);
        const int length =
            (int)tg_min(80, (int64_t)(width > 1 ? strcspn(names[column], "=") : strlen(names[column])));
        if (recall >= giveaway)
            return tg_fail(
                TG_BAD_INPUT,
                "the %s feature '%.*s' gives the label away: alone, it tells %.1f%% of the training "
                "events' %s. If the label was derived from it, or it is known only afterwards, leave it "
                "out with {drop-features} %s; to use it all the same, add {trust-features}",
                tg_feature_kind_names[a->kind], length, names[column], 100 * recall,
                a->labels->are_values ? "quartiles" : "classes",
                spelling_of(a, names, column, length, given).text);
    }
    return TG_OK;
}

static tg_status check(audit *a, const tg_data *data, tg_arena *arena)
{
    const int classes = a->classes;
    a->quota = tg_max(LEAST_EVENTS, tg_min(MOST_EVENTS, MOST_VALUES / a->columns) / classes);
    const int64_t room = tg_min(data->split.train_end, a->quota * classes);
    int64_t **const counts[] = {&a->totals, &a->passed, &a->offered, &a->sampled, &a->right, &a->missing};
    for (int i = 0; i < TG_COUNT(counts); i++) *counts[i] = tg_arena_take(arena, classes, sizeof(int64_t));
    a->truths = tg_arena_take(arena, room, sizeof *a->truths);
    a->examples = tg_arena_take(arena, room, sizeof *a->examples);
    a->rows = tg_arena_take(arena, room * a->columns, sizeof *a->rows);
    tg_distinct_create(&a->nodes, (tg_row)room, arena);
    const char **names = NULL;
    tg_status status = tg_arena_status(arena, "checking the features");
    if (status) return status;
    tg_distinct_reset(&a->nodes, (tg_row)room);
    status = tg_feature_names(tg_dataset_path(a->dataset), a->kind, a->columns, arena, &names);
    if (!status && a->labels->are_values) status = find_cuts(a, data->split.train_end);
    if (!status) status = scan_labels(a, data->split.train_end, false);
    if (!status) status = scan_labels(a, data->split.train_end, true);
    return status ? status
                  : check_features(a, names, data->scaling.dropped[a->kind], data->settings.scaling.dropped);
}

tg_status tg_leakage_check(const tg_data *data, const tg_model_settings *model)
{
    const tg_comm *comm = data->comm;
    tg_status status = TG_OK;
    for (feature_owner owner = 0; !status && !comm->rank && owner < OWNERS; owner++) {
        const tg_feature_kind kind = owner == THE_EVENT ? TG_EDGE_FEATURES : TG_NODE_FEATURES;
        audit a = {.dataset = data->dataset,
                   .labels = &data->labels,
                   .classes = data->labels.are_values ? RANGES : data->labels.classes,
                   .owner = owner,
                   .kind = kind,
                   .columns = owner == THE_EVENT ? model->edge_dim : model->node_dim};
        tg_arena arena = {0};
        if (a.columns && (owner == THE_SOURCE || tg_reads_whole_event(model->task)))
            status = check(&a, data, &arena);
        tg_arena_release(&arena);
    }
    return tg_comm_agree(comm, status);
}
