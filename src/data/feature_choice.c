#include "data/feature_choice.h"

#include <stdlib.h>

#include "io/text/import.h"

typedef struct {
    const char **names;
    int count;
} feature_names;

static tg_status read_names(feature_names *known, const tg_dataset *dataset, tg_feature_kind kind,
                            tg_arena *arena)
{
    known->count = tg_feature_count(tg_dataset_shape_of(dataset), kind);
    return tg_feature_names(tg_dataset_path(dataset), kind, known->count, arena, &known->names);
}

/* A category's name stands for all its columns. Names come before numbers. */
static bool mark(bool *dropped, feature_names known, const char *name, size_t length)
{
    bool any = false;
    for (int i = 0; i < known.count; i++)
        if (!strncmp(known.names[i], name, length) &&
            (!known.names[i][length] || known.names[i][length] == '='))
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

tg_status tg_features_choose_summarized(const tg_dataset *dataset, const bool *dropped, int count,
                                        int64_t *columns)
{
    enum { NUMBER, CATEGORY, DROPPED, KINDS };
    feature_names known;
    tg_arena arena = {0};
    const tg_status status = read_names(&known, dataset, TG_EDGE_FEATURES, &arena);
    for (int kind = 0, chosen = 0; !status && kind < KINDS; kind++)
        for (int j = 0; j < known.count && chosen < count; j++)
            if (kind == (dropped[j] ? DROPPED : strchr(known.names[j], '=') ? CATEGORY : NUMBER))
                columns[chosen++] = j;
    tg_arena_release(&arena);
    return status;
}
