/* Gives the engine's fetchers their caches. */
#include "engine/stages.h"

enum { COUNTED_PER_SLOT = 4, LEAST_COUNTED = 1 << 20 };

static int64_t rows_of(const tg_engine *e, tg_feature_kind kind)
{
    return kind == TG_EDGE_FEATURES ? e->data->shape->events : e->data->shape->nodes;
}

typedef struct {
    tg_fetcher *fetchers;
    tg_cache *counters;
} counting;

static void count_features(void *context, const tg_plan *plan)
{
    const counting *c = context;
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++)
        if (c->counters[kind].slots)
            tg_fetcher_count(&c->fetchers[kind], &plan->fetches[kind], &c->counters[kind]);
}

static tg_status fill_static_caches(tg_engine *e, const tg_pass *samples, int count)
{
    tg_fetcher *fetchers = e->feature_planner.fetchers;
    tg_arena arena = {0};
    tg_cache counters[TG_FEATURE_KINDS] = {0};
    for (tg_feature_kind kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        const int64_t slots = fetchers[kind].cache.slots;
        const int64_t counted =
            tg_min(tg_min(rows_of(e, kind), INT32_MAX / 2), tg_max(LEAST_COUNTED, COUNTED_PER_SLOT * slots));
        if (slots) tg_cache_create(&counters[kind], TG_CACHE_COUNTER, (tg_row)counted, 0, &arena);
    }
    tg_status status = tg_comm_agree(e->comm, tg_arena_status(&arena, "pre-sampling"));
    for (int i = 0; !status && i < count; i++)
        status = tg_engine_presample(e, &samples[i], count_features, &(counting){fetchers, counters});
    for (tg_feature_kind kind = 0; !status && kind < TG_FEATURE_KINDS; kind++)
        if (counters[kind].slots) tg_cache_pin(&fetchers[kind].cache, &counters[kind]);
    tg_arena_release(&arena);
    return status;
}

tg_status tg_engine_add_caches(tg_engine *e, const tg_pass *samples, int count)
{
    const tg_cache_settings *s = &e->settings.cache;
    bool any = false;
    for (tg_feature_kind kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        tg_fetcher *fetcher = &e->feature_planner.fetchers[kind];
        const tg_status status =
            tg_comm_agree(e->comm, tg_fetcher_add_cache(fetcher, s->policy, s->ratio[kind], rows_of(e, kind),
                                                        &e->workspace));
        if (status) return status;
        any |= fetcher->cache.slots > 0;
    }
    any = tg_comm_sum(e->comm, any);
    if (!any && s->policy != TG_CACHE_NONE && s->policy != TG_CACHE_LOOKAHEAD)
        tg_comm_note(e->comm, "note: {cache} does not apply: nothing needs caching");
    return any && s->policy == TG_CACHE_STATIC ? fill_static_caches(e, samples, count) : TG_OK;
}

void tg_engine_note_caches(const tg_engine *e)
{
    const tg_cache_settings *s = &e->settings.cache;
    for (tg_feature_kind kind = 0; kind < TG_FEATURE_KINDS; kind++) {
        const tg_fetcher *fetcher = &e->feature_planner.fetchers[kind];
        const char *why_none = s->policy == TG_CACHE_NONE ? "{cache} is none"
                               : fetcher->capacity        ? "every row is at hand"
                                                          : "there are no such features";
        if (fetcher->cache.slots)
            tg_comm_note(e->comm, "%s cache of %s %s features: %s", tg_cache_names[s->policy],
                         tg_count_text(fetcher->cache.slots).text, tg_feature_kind_names[kind],
                         tg_bytes_text((double)tg_table_bytes(&fetcher->cached)).text);
        else if (s->ratio[kind] > 0)
            tg_comm_note(e->comm, "note: {%s-cache-ratio} does not apply: %s", tg_feature_kind_names[kind],
                         tg_spell_options(why_none).text);
    }
}
