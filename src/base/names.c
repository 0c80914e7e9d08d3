#include "base/names.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST = 64 };

/* Writes the letters that count, and returns how many there are. */
static int fold(const char *name, char folded[LONGEST + 1])
{
    int length = 0;
    for (; *name && length < LONGEST; name++)
        if (*name != '-' && *name != '_') folded[length++] = (char)tolower((unsigned char)*name);
    folded[length] = '\0';
    return length;
}

/* Levenshtein's distance between the folded names. */
static int distance(const char *first, const char *second)
{
    char a[LONGEST + 1], b[LONGEST + 1];
    const int rows = fold(first, a), columns = fold(second, b);
    int cost[LONGEST + 1] = {0};
    for (int j = 0; j <= columns; j++) cost[j] = j;
    for (int i = 1; i <= rows; i++) {
        int diagonal = cost[0];
        cost[0] = i;
        for (int j = 1; j <= columns; j++) {
            const int replace = diagonal + (a[i - 1] != b[j - 1]);
            diagonal = cost[j];
            cost[j] = (int)tg_min(replace, 1 + tg_min(cost[j], cost[j - 1]));
        }
    }
    return cost[columns];
}

bool tg_names_equal(const char *a, const char *b)
{
    return distance(a, b) == 0;
}

const char *tg_names_nearest(const char *const *names, const char *name)
{
    const char *nearest = NULL;
    int least = 2 + (int)tg_min((int64_t)strlen(name), LONGEST) / 4;
    for (; *names; names++) {
        const int edits = distance(*names, name);
        if (edits >= least) continue;
        least = edits;
        nearest = *names;
    }
    return nearest;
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
    for (int i = 0; names[i]; i++) {
        if (!tg_names_equal(names[i], name)) continue;
        *index = i;
        return TG_OK;
    }
    char choices[TG_MESSAGE_SIZE / 2];
    tg_names_join(names, ", ", choices, sizeof choices);
    const char *nearest = tg_names_nearest(names, name);
    if (!nearest) return tg_fail(TG_BAD_INPUT, "%s: '%s' is not one of %s", what, name, choices);
    return tg_fail(TG_BAD_INPUT, "%s: '%s' is not one of %s; did you mean %s?", what, name, choices, nearest);
}
