#include "plan/roots.h"

void tg_roots_create(tg_roots *roots, const tg_capacity *capacity, tg_arena *arena)
{
    const int64_t mentions = (int64_t)capacity->rows[TG_DIM_EVENTS] + capacity->rows[TG_DIM_CANDIDATES];
    roots->first = tg_arena_take(arena, mentions, sizeof *roots->first);
    roots->next = tg_arena_take(arena, mentions, sizeof *roots->next);
}

/* The sources are the first mentions, and the candidates follow. */
static tg_key timed_node_of(const tg_plan *plan, tg_row mention)
{
    const tg_queries *queries = &plan->queries;
    const tg_row candidate = mention - queries->count;
    const tg_query *query = &queries->items[candidate < 0 ? mention : candidate / queries->width];
    const tg_node node = candidate < 0 ? query->source : queries->candidates[candidate];
    const bool has_versions = node != TG_NO_NODE && plan->memory.table->width;
    return (tg_key){has_versions ? tg_memory_id(node, query->version) : node, query->time};
}

static tg_row *root_of(const tg_plan *plan, tg_row mention)
{
    const tg_row candidate = mention - plan->queries.count;
    return candidate < 0 ? &plan->maps[TG_MAP_SOURCE].index[mention]
                         : &plan->maps[TG_MAP_CANDIDATE].index[candidate];
}

static void chain(const tg_roots *roots, const tg_plan *plan, tg_row mentions)
{
    for (tg_row i = 0; i < mentions; i++) roots->first[i] = TG_NO_ROW;
    for (tg_row mention = mentions; mention--;) {
        const uint64_t hash = tg_mix((uint64_t)timed_node_of(plan, mention).id) >> 32;
        tg_row *first = &roots->first[hash * (uint64_t)mentions >> 32];
        roots->next[mention] = *first;
        *first = mention;
    }
}

void tg_roots_find(const tg_roots *roots, tg_plan_builder *builder)
{
    tg_plan *plan = builder->plan;
    const tg_queries *queries = &plan->queries;
    const tg_row candidates = queries->width * queries->count, mentions = queries->count + candidates;
    chain(roots, plan, mentions);
    for (tg_row i = 0; i < mentions; i++)
        for (tg_row mention = roots->first[i]; mention != TG_NO_ROW; mention = roots->next[mention]) {
            const tg_key root = timed_node_of(plan, mention);
            *root_of(plan, mention) =
                root.id == TG_NO_NODE ? TG_NO_ROW : tg_distinct_add(&builder->timed_nodes, root);
        }

    tg_row *source_walks = plan->maps[TG_MAP_CANDIDATE_SOURCE].index;
    for (tg_row c = 0; source_walks && c < candidates; c++)
        source_walks[c] = *root_of(plan, c / queries->width);
    plan->rows[TG_DIM_EVENTS] = plan->step->events = queries->count;
    plan->rows[TG_DIM_CANDIDATES] = candidates;
    plan->rows[TG_DIM_ROOTS] = builder->timed_nodes.count;
}
