/* The test is on a sample with as many events of each class as there are, up to a quota. Each event is
 * predicted from the others that have its value of the feature, or else the nearest one. That finds
 * thresholds, ranges and arbitrary codes alike. */
#include "train/leakage.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "io/features.h"
#include "train/labels.h"

/* Classes with fewer events than LEAST_EVENTS could be told apart by chance, and don't count. */
enum { MOST_EVENTS = 4096, MOST_VALUES = 1 << 24, LEAST_EVENTS = 10, LABELS_AT_ONCE = 4096 };
static const double giveaway =
    0.98; /* the share of events that are predicted rightly, as a mean over classes */

typedef struct {
    float value;
    int truth;
} example;

typedef struct {
    tg_dataset *dataset;
    const tg_labels *labels;
    int columns;
    int64_t quota, count;
    int64_t *totals, *passed, *sampled, *right; /* events by class */
    int *truths;
    float *rows;
    example *examples;
} audit;

/* ---- The sample ---- */

/* Takes an event if it is one of the evenly spaced ones of its class. */
static tg_status offer(audit *a, tg_event event, int truth)
{
    const int64_t total = a->totals[truth], wanted = tg_min(total, a->quota);
    if (total < LEAST_EVENTS || a->passed[truth]++ * wanted < a->sampled[truth] * total) return TG_OK;
    a->sampled[truth]++;
    a->truths[a->count] = truth;
    return tg_dataset_read_features(a->dataset, TG_EDGE_FEATURES, event, 1,
                                    a->rows + a->count++ * a->columns);
}

static tg_status scan_labels(audit *a, tg_event end, bool sampling)
{
    double labels[LABELS_AT_ONCE];
    tg_status status = TG_OK;
    for (tg_event first = 0; !status && first < end; first += LABELS_AT_ONCE) {
        const int64_t count = tg_min(LABELS_AT_ONCE, end - first);
        status = tg_dataset_read_labels(a->dataset, first, count, labels);
        for (int64_t i = 0; !status && i < count; i++) {
            const tg_row truth = tg_labels_class_of(a->labels, labels[i]);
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

/* The events [first, end) share a value. The class with the greatest part of its events there is predicted.
 */
static void predict_tie(const audit *a, int64_t first, int64_t end)
{
    double best_share = 0;
    int64_t best_first = first, best_end = first;
    for (int64_t i = first, next = first; i < end; i = next) {
        while (next < end && a->examples[next].truth == a->examples[i].truth) next++;
        const double share = (double)(next - i - 1) / (double)a->sampled[a->examples[i].truth];
        if (share > best_share) best_share = share, best_first = i, best_end = next;
    }
    a->right[a->examples[best_first].truth] += best_end - best_first;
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
    qsort(a->examples, (size_t)a->count, sizeof *a->examples, by_value_and_class);
    memset(a->right, 0, (size_t)a->labels->classes * sizeof *a->right);
    for (int64_t first = 0, end = 0; first < a->count; first = end) {
        while (end < a->count && a->examples[end].value == a->examples[first].value) end++;
        if (end - first > 1)
            predict_tie(a, first, end);
        else
            predict_single(a, first);
    }
    double sum = 0, classes = 0;
    for (int c = 0; c < a->labels->classes; c++)
        if (a->sampled[c]) sum += (double)a->right[c] / (double)a->sampled[c], classes++;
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

/* What --drop-features needs for the column besides those that it has. A name that a shell might not take as
 * it is goes by its columns' numbers. */
static tg_path spelling_of(const char *const *names, int column, int length, const bool *dropped, int columns)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    const bool by_name = (int)strspn(names[column], plain) == length;
    const int end = column + (by_name ? 0 : width_of(names, column, columns));
    tg_path list = {""};
    if (by_name) tg_path_format(&list, "%.*s", length, names[column]);
    for (int i = 0; i < columns && strlen(list.text) < TG_MESSAGE_SIZE / 2; i++)
        if (dropped[i] || (i >= column && i < end))
            snprintf(strchr(list.text, '\0'), sizeof(tg_short_text), "%s%d", *list.text ? "," : "", i);
    return list;
}

static tg_status judge_features(const audit *a, const char *const *names, const bool *dropped)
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
                "the edge feature '%.*s' gives the label away: alone, it tells %.1f%% of the training "
                "events' classes. If the label was derived from it, or it is known only afterwards, leave it "
                "out with --drop-features %s; to use it all the same, add --trust-features",
                length, names[column], 100 * recall,
                spelling_of(names, column, length, dropped, a->columns).text);
    }
    return TG_OK;
}

static tg_status check(audit *a, tg_event train_end, const bool *dropped, tg_arena *arena)
{
    const int classes = a->labels->classes;
    a->quota = tg_max(LEAST_EVENTS, tg_min(MOST_EVENTS, MOST_VALUES / a->columns) / classes);
    const int64_t room = tg_min(train_end, a->quota * classes);
    int64_t **const counts[] = {&a->totals, &a->passed, &a->sampled, &a->right};
    for (int i = 0; i < TG_COUNT(counts); i++) *counts[i] = tg_arena_take(arena, classes, sizeof(int64_t));
    a->truths = tg_arena_take(arena, room, sizeof *a->truths);
    a->examples = tg_arena_take(arena, room, sizeof *a->examples);
    a->rows = tg_arena_take(arena, room * a->columns, sizeof *a->rows);
    const char **names = NULL;
    tg_status status = tg_arena_status(arena, "checking the features");
    if (!status) status = tg_edge_feature_names(tg_dataset_path(a->dataset), a->columns, arena, &names);
    if (!status) status = scan_labels(a, train_end, false);
    if (!status) status = scan_labels(a, train_end, true);
    return status ? status : judge_features(a, names, dropped);
}

tg_status tg_leakage_check(tg_dataset *dataset, tg_event train_end, const tg_labels *labels,
                           const bool *dropped, const tg_comm *comm)
{
    tg_arena arena = {0};
    audit a = {.dataset = dataset, .labels = labels, .columns = tg_dataset_shape_of(dataset)->edge_dim};
    const tg_status status = comm->rank || !a.columns ? TG_OK : check(&a, train_end, dropped, &arena);
    tg_arena_release(&arena);
    return tg_comm_agree(comm, status);
}
