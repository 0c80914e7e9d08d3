#include "base/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST = 64 };

/* What libraries add to a name. One may follow another, as in CosineWithWarmupLR. */
static const char *const suffixes[] = {
    "lr",         "schedule", "scheduler",     "withwarmup",    "annealing",   "decay",      "optimizer",
    "activation", "norm",     "normalization", "normalisation", "aggregation", "aggregator", "cache",
    "policy",     "sampler",  "sampling",      "partitioner",   "model",       "conv"};

static const struct {
    const char *other, *name;
} synonyms[] = {{"swish", "silu"},
                {"add", "sum"},
                {"avg", "mean"},
                {"maxpool", "pool"},
                {"identity", "none"},
                {"gnnlab-static", "static"},
                {"sage", "graphsage"},
                {"reduce-lr-on-plateau", "plateau"},
                {"cosine-with-restarts", "cosine-restarts"},
                {"cosine-with-warmup-restarts", "cosine-restarts"},
                {"cosine-annealing-warm-restarts", "cosine-restarts"}};

/* The letters that count. */
typedef struct {
    char letters[LONGEST + 1];
    int length;
} folded;

static folded fold(const char *name)
{
    folded f = {0};
    for (; *name && f.length < LONGEST; name++)
        if (*name != '-' && *name != '_') f.letters[f.length++] = (char)tolower((unsigned char)*name);
    return f;
}

/* Whether there was a suffix, with something before it. */
static bool drop_suffix(folded *f)
{
    for (int i = 0; i < TG_COUNT(suffixes); i++) {
        const int stem = f->length - (int)strlen(suffixes[i]);
        if (stem <= 0 || strcmp(f->letters + stem, suffixes[i]) != 0) continue;
        f->letters[f->length = stem] = '\0';
        return true;
    }
    return false;
}

/* How many letters must be added, dropped, replaced, or swapped with the next (optimal string alignment). */
static int distance(const folded *first, const char *second)
{
    const folded other = fold(second);
    const char *a = first->letters, *b = other.letters;
    unsigned char cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= first->length; i++)
        for (int j = 0; j <= other.length; j++) {
            int64_t least = i + j;
            if (i && j)
                least = tg_min(cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]),
                               1 + tg_min(cost[i - 1][j], cost[i][j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                least = tg_min(least, cost[i - 2][j - 2] + 1);
            cost[i][j] = (unsigned char)least;
        }
    return cost[first->length][other.length];
}

bool tg_names_equal(const char *a, const char *b)
{
    return !strcmp(fold(a).letters, fold(b).letters);
}

typedef struct {
    int index; /* -1 if no name has anything in common with what was typed */
    int edits;
    bool likely; /* to be what was meant */
} match;

static void consider(match *best, int index, const folded *typed, const char *spelling)
{
    const int edits = distance(typed, spelling);
    if (edits >= tg_max(typed->length, fold(spelling).length) || (best->index >= 0 && edits >= best->edits))
        return;
    *best = (match){index, edits, edits < 2 + typed->length / 4};
}

/* Of equally near names the first wins, and so does the reading of `name` that drops the least. */
static match nearest_match(const char *const *names, const char *name, bool as_choice)
{
    match best = {.index = -1};
    folded typed = fold(name);
    do {
        for (int i = 0; names[i]; i++) consider(&best, i, &typed, names[i]);
        for (int i = 0; as_choice && names[i]; i++)
            for (int k = 0; k < TG_COUNT(synonyms); k++)
                if (!strcmp(synonyms[k].name, names[i])) consider(&best, i, &typed, synonyms[k].other);
    } while (as_choice && drop_suffix(&typed));
    return best;
}

const char *tg_names_nearest(const char *const *names, const char *name)
{
    const match best = nearest_match(names, name, false);
    return best.likely ? names[best.index] : NULL;
}

void tg_names_join(const char *const *names, const char *separator, char *text, size_t size)
{
    size_t used = 0;
    text[0] = '\0';
    for (int i = 0; names[i] && used < size; i++)
        used += (size_t)snprintf(text + used, size - used, "%s%s", i ? separator : "", names[i]);
}

tg_status tg_names_find(const char *const *names, const char *name, const char *what, int *index)
{
    const match best = nearest_match(names, name, true);
    if (best.index >= 0 && !best.edits) {
        *index = best.index;
        return TG_OK;
    }
    char choices[TG_MESSAGE_SIZE / 2];
    tg_names_join(names, ", ", choices, sizeof choices);
    if (best.index < 0)
        return tg_fail(TG_BAD_INPUT, "%s: '%s' is not one of %s", tg_spell_options(what).text, name, choices);
    return tg_fail(TG_BAD_INPUT, "%s: '%s' is not one of %s; %s %s%s", tg_spell_options(what).text, name,
                   choices, best.likely ? "did you mean" : "the nearest is", names[best.index],
                   best.likely ? "?" : "");
}
