/* Each event of a sample is predicted from the others that have its value of the feature, or else the nearest
 * one. That finds thresholds, ranges and arbitrary codes alike. For node features the sample has each node
 * once, or any feature that identifies a node would tell a label that the node keeps. */
#include "tasks/leakage.h"

#include <stdio.h>

#include "base/files.h"
#include "data/feature_choice.h"
#include "data/label_sample.h"
#include "io/text/feature_names.h"

enum { LONGEST_NAME = 80 }; /* in a message */

/* The share of events that are predicted rightly, as a mean over classes. */
static const double giveaway = 0.98;
/* One value may stand for missing ones, and is left out if it has at most this share of each class. */
static const double most_missing = 0.2;

typedef struct {
    tg_label_sample sample;
    tg_feature_kind kind;
    tg_feature_name *names;
    int64_t *right, *missing; /* events by class */
} audit;

/* ---- One feature ---- */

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
        while (next < end && a->sample.examples[next].truth == a->sample.examples[i].truth) next++;
        const double share = (double)(next - i - 1) / (double)a->sample.sampled[a->sample.examples[i].truth];
        if (share > best_share)
            best_share = share, best = (tie){first, end, next - i, a->sample.examples[i].truth};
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
    const size_t bytes = (size_t)a->sample.classes * sizeof *a->missing;
    memset(a->missing, 0, bytes);
    for (int64_t i = worst.first; i < worst.end; i++) a->missing[a->sample.examples[i].truth]++;
    bool small = true;
    for (int c = 0; c < a->sample.classes; c++)
        small &= (double)a->missing[c] <= most_missing * (double)a->sample.sampled[c];
    if (small)
        a->right[worst.predicted] -= worst.right;
    else
        memset(a->missing, 0, bytes);
}

static void predict_single(const audit *a, int64_t i)
{
    const tg_example *e = &a->sample.examples[i];
    const bool downward = i + 1 == a->sample.count || (i && e->value - e[-1].value < e[1].value - e->value);
    a->right[e->truth] += e[downward ? -1 : 1].truth == e->truth;
}

/* Of one feature; or of a category's `width` columns, whose value is the one that is set. */
static double recall_of(const audit *a, int column, int width)
{
    if (a->sample.count < TG_LEAST_SAMPLED_EVENTS) return 0;
    tg_label_sample_sort(&a->sample, column, width);
    memset(a->right, 0, (size_t)a->sample.classes * sizeof *a->right);
    tie worst = {0};
    for (int64_t first = 0, end = 0; first < a->sample.count; first = end) {
        while (end < a->sample.count && a->sample.examples[end].value == a->sample.examples[first].value)
            end++;
        if (end - first == 1) predict_single(a, first);
        const tie found = end - first > 1 ? predict_tie(a, first, end) : worst;
        if (errors_of(found) > errors_of(worst)) worst = found;
    }
    excuse_gaps(a, worst);
    double sum = 0, classes = 0;
    for (int c = 0; c < a->sample.classes; c++)
        if (a->sample.sampled[c] >= TG_LEAST_SAMPLED_EVENTS)
            sum += (double)a->right[c] / (double)(a->sample.sampled[c] - a->missing[c]), classes++;
    return classes < 2 ? 0 : sum / classes;
}

/* ---- All of them ---- */

/* How many features from `first` on are of one column. */
static int width_of(const audit *a, int first)
{
    int end = first + 1;
    while (end < a->sample.columns && a->names[end].column == a->names[first].column) end++;
    return end - first;
}

/* What `drop-features` needs for the column besides the `given` list. A name that a shell might not take as
 * it is goes by its features' numbers. */
static tg_path spelling_of(const audit *a, int first, const char *given)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.";
    const char *prefix = a->kind == TG_NODE_FEATURES ? TG_NODE_PREFIX : "", *name = a->names[first].column;
    const bool by_name = strlen(name) <= LONGEST_NAME && !name[strspn(name, plain)];
    const int end = first + (by_name ? 0 : width_of(a, first));
    tg_path list = {""};
    tg_path_format(&list, "%.200s%s%s%s", given ? given : "", given ? "," : "", by_name ? prefix : "",
                   by_name ? name : "");
    for (int i = first; i < end && strlen(list.text) < TG_MESSAGE_SIZE / 2; i++)
        snprintf(strchr(list.text, '\0'), sizeof(tg_short_text), "%s%s%d", i > first ? "," : "", prefix, i);
    return list;
}

static tg_status check_features(const audit *a, const tg_data *data)
{
    for (int first = 0, width; first < a->sample.columns; first += width) {
        width = width_of(a, first);
        if (!memchr(data->scaling.dropped[a->kind] + first, false, (size_t)width)) continue;
        const double recall = recall_of(a, first, width);
        if (recall >= giveaway)
            return tg_fail(
                TG_BAD_INPUT,
                "the %s feature '%.*s' gives the label away: alone, it tells %.1f%% of the training "
                "events' %s. If the label was derived from it, or it is known only afterwards, leave it "
                "out with {drop-features} %s; to use it all the same, add {trust-features}",
                tg_feature_kind_names[a->kind], LONGEST_NAME, a->names[first].column, 100 * recall,
                data->labels.are_values ? "quartiles" : "classes",
                spelling_of(a, first, data->settings.scaling.dropped).text);
    }
    return TG_OK;
}

static tg_status check(const tg_data *data, tg_feature_owner owner)
{
    audit a = {.kind = tg_feature_kind_of(owner)};
    tg_arena arena = {0};
    tg_status status = tg_label_sample_draw(&a.sample, data->dataset, &data->local,
                                            tg_data_known_training_end(data), owner, &arena);
    a.right = tg_arena_take(&arena, a.sample.classes, sizeof *a.right);
    a.missing = tg_arena_take(&arena, a.sample.classes, sizeof *a.missing);
    if (!status) status = tg_arena_status(&arena, "checking the features");
    if (!status) status = tg_feature_names(data->dataset, a.kind, &arena, &a.names);
    if (!status) status = check_features(&a, data);
    tg_arena_release(&arena);
    return status;
}

tg_status tg_leakage_check(const tg_data *data, const tg_model_settings *model)
{
    tg_status status = TG_OK;
    for (tg_feature_owner owner = 0; !status && !data->comm->rank && owner < TG_FEATURE_OWNERS; owner++)
        if ((owner == TG_EVENT_ITSELF ? model->edge_dim : model->node_dim) &&
            (owner == TG_EVENT_SOURCE || tg_reads_whole_event(model->task)))
            status = check(data, owner);
    return tg_comm_agree(data->comm, status);
}
