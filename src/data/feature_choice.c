#include "data/feature_choice.h"

#include <stdlib.h>

#include "data/label_sample.h"
#include "io/text/feature_names.h"

/* ---- Dropped features ---- */

typedef struct {
    tg_feature_name *names;
    int count;
} feature_names;

static tg_status read_names(feature_names *known, const tg_dataset *dataset, tg_feature_kind kind,
                            tg_arena *arena)
{
    known->count = tg_feature_count(tg_dataset_shape_of(dataset), kind);
    return tg_feature_names(dataset, kind, arena, &known->names);
}

static bool is_called(const char *text, const char *name, size_t length)
{
    return !strncmp(text, name, length) && !text[length];
}

/* A category's name stands for all its features. Names come before numbers. */
static bool mark(bool *dropped, feature_names known, const char *name, size_t length)
{
    bool any = false;
    for (int i = 0; i < known.count; i++)
        if (is_called(known.names[i].name, name, length) || is_called(known.names[i].column, name, length))
            any = dropped[i] = true;
    char *end = NULL;
    const long number = strtol(name, &end, 10);
    if (!any && end == name + length && number >= 0 && number < known.count) any = dropped[number] = true;
    return any;
}

static bool mark_of_any_kind(bool *const *dropped, const feature_names *known, const char *name,
                             size_t length)
{
    const size_t prefix = strlen(TG_NODE_PREFIX);
    return (length && mark(dropped[TG_EDGE_FEATURES], known[TG_EDGE_FEATURES], name, length)) ||
           (length > prefix && !strncmp(name, TG_NODE_PREFIX, prefix) &&
            mark(dropped[TG_NODE_FEATURES], known[TG_NODE_FEATURES], name + prefix, length - prefix));
}

static tg_status mark_list(bool *const *dropped, const feature_names *known, const char *list,
                           const char *path)
{
    if (mark_of_any_kind(dropped, known, list, strlen(list))) return TG_OK;
    for (const char *name = list, *end = list; *end; name = end + 1) {
        name += strspn(name, " ");
        end = name + strcspn(name, ",");
        if (!mark_of_any_kind(dropped, known, name, (size_t)(end - name)))
            return tg_fail(TG_BAD_INPUT,
                           "{drop-features}: '%.*s' is not the name or number of one of the %d edge "
                           "features of %s, nor " TG_NODE_PREFIX " and that of one of its %d node features",
                           (int)(end - name), name, known[TG_EDGE_FEATURES].count, path,
                           known[TG_NODE_FEATURES].count);
    }
    return TG_OK;
}

tg_status tg_features_mark_dropped(const tg_dataset *dataset, const char *list,
                                   bool *const dropped[TG_FEATURE_KINDS])
{
    feature_names known[TG_FEATURE_KINDS] = {0};
    tg_arena arena = {0};
    tg_status status = TG_OK;
    for (tg_feature_kind kind = 0; !status && kind < TG_FEATURE_KINDS; kind++)
        status = read_names(&known[kind], dataset, kind, &arena);
    if (!status) status = mark_list(dropped, known, list, tg_dataset_path(dataset));
    tg_arena_release(&arena);
    return status;
}

/* ---- Summarized features ---- */

enum { BINS = 16 };
static const double significant = 5; /* standard deviations */

/* Pearson's chi-squared of the classes against a feature's quantiles, in standard deviations above chance. So
 * it finds a range of values as well as a trend. `in_bin` is room for a count of each class. */
static double relevance_of(const tg_label_sample *s, int column, int64_t *in_bin)
{
    tg_label_sample_sort(s, column, 1);
    double sum = 0;
    int bins = 0, classes = 0;
    for (int64_t first = 0, end = 0; first < s->count; first = end, bins++) {
        memset(in_bin, 0, (size_t)s->classes * sizeof *in_bin);
        const float last = s->examples[tg_min(first + s->count / BINS, s->count - 1)].value;
        const bool is_common = s->examples[first].value == last; /* such a value has a bin of its own */
        for (; end < s->count && (is_common ? s->examples[end].value == last : s->examples[end].value < last);
             end++)
            in_bin[s->examples[end].truth]++;
        for (int c = 0; c < s->classes; c++)
            if (in_bin[c]) sum += (double)(in_bin[c] * in_bin[c]) / (double)((end - first) * s->sampled[c]);
    }
    for (int c = 0; c < s->classes; c++) classes += s->sampled[c] > 0;
    const double freedom = (bins - 1) * (classes - 1);
    return bins > 1 && classes > 1 ? ((double)s->count * (sum - 1) - freedom) / sqrt(2 * freedom) : 0;
}

/* A feature's priority is one of these; or, of a number, its relevance if that is significant. */
enum { NUMBER = 0, CATEGORY = -1, DROPPED = -2 };

static tg_status raise_relevant(const tg_scaling_sources *from, double *priorities, tg_arena *arena)
{
    tg_label_sample sample;
    tg_status status =
        tg_label_sample_draw(&sample, from->dataset, from->local, from->known_end, TG_EVENT_ITSELF, arena);
    int64_t *in_bin = tg_arena_take(arena, sample.classes, sizeof *in_bin);
    if (!status) status = tg_arena_status(arena, "choosing features");
    for (int j = 0; !status && j < sample.columns; j++) {
        const double relevance = priorities[j] == NUMBER ? relevance_of(&sample, j, in_bin) : 0;
        if (relevance > significant) priorities[j] = relevance;
    }
    return status;
}

/* Of equal priorities, the first counts. */
static void take_highest(double *priorities, int features, int count, int64_t *columns)
{
    for (int i = 0; i < count; i++) {
        int best = 0;
        for (int j = 1; j < features; j++) best = priorities[j] > priorities[best] ? j : best;
        priorities[best] = -INFINITY;
        columns[i] = best;
    }
}

static void note_choice(feature_names known, int count, const int64_t *columns)
{
    tg_line list = {""};
    for (int i = 0; i < count; i++)
        list = tg_line_of("%s%s%.20s", list.text, i ? ", " : "", known.names[columns[i]].name);
    tg_note("the history summarizes %d of the %d edge features: %s", count, known.count, list.text);
}

tg_status tg_features_choose_summarized(const tg_scaling_sources *from, const bool *dropped, int64_t *columns)
{
    feature_names known;
    tg_arena arena = {0};
    tg_status status = read_names(&known, from->dataset, TG_EDGE_FEATURES, &arena);
    double *priorities = tg_arena_take(&arena, known.count, sizeof *priorities);
    if (!status) status = tg_arena_status(&arena, "choosing features");
    int numbers = 0;
    for (int j = 0; !status && j < known.count; j++) {
        priorities[j] = dropped[j] ? DROPPED : known.names[j].is_category ? CATEGORY : NUMBER;
        numbers += priorities[j] == NUMBER;
    }
    const bool are_too_many = numbers > from->summarized;
    if (are_too_many && from->settings->robust && tg_labels_are_targets(from->local->labels))
        status = raise_relevant(from, priorities, &arena);
    if (!status) take_highest(priorities, known.count, from->summarized, columns);
    if (!status && are_too_many) note_choice(known, from->summarized, columns);
    tg_arena_release(&arena);
    return status;
}
