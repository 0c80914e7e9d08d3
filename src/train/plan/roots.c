#include "train/plan/roots.h"

void tg_roots_create(tg_roots *roots, const tg_capacity *capacity, tg_arena *arena)
{
    const int64_t mentions = (int64_t)capacity->rows[TG_DIM_EVENTS] + capacity->rows[TG_DIM_CANDIDATES];
    roots->first = tg_arena_take(arena, mentions, sizeof *roots->first);
    roots->next = tg_arena_take(arena, mentions, sizeof *roots->next);
}

/* The sources are the first mentions, and the candidates follow. */
static tg_key pair_of(const tg_questions *questions, tg_row mention)
{
    const tg_row candidate = mention - questions->count;
    if (candidate < 0) return (tg_key){questions->items[mention].source, questions->items[mention].time};
    return (tg_key){questions->candidates[candidate], questions->items[candidate / questions->width].time};
}

static tg_row *root_of(const tg_plan *plan, tg_row mention)
{
    const tg_row candidate = mention - plan->questions.count;
    return candidate < 0 ? &plan->maps[TG_MAP_SOURCE].index[mention]
                         : &plan->maps[TG_MAP_CANDIDATE].index[candidate];
}

static void chain(const tg_roots *roots, const tg_questions *questions, tg_row mentions)
{
    for (tg_row i = 0; i < mentions; i++) roots->first[i] = TG_NO_ROW;
    for (tg_row mention = mentions; mention--;) {
        const uint64_t hash = tg_mix((uint64_t)pair_of(questions, mention).id) >> 32;
        tg_row *first = &roots->first[hash * (uint64_t)mentions >> 32];
        roots->next[mention] = *first;
        *first = mention;
    }
}

void tg_roots_find(const tg_roots *roots, tg_draft *draft)
{
    tg_plan *plan = draft->plan;
    const tg_questions *questions = &plan->questions;
    const tg_row candidates = questions->width * questions->count, mentions = questions->count + candidates;
    chain(roots, questions, mentions);
    for (tg_row i = 0; i < mentions; i++)
        for (tg_row mention = roots->first[i]; mention != TG_NO_ROW; mention = roots->next[mention]) {
            const tg_key pair = pair_of(questions, mention);
            *root_of(plan, mention) =
                pair.id == TG_NO_NODE ? TG_NO_ROW : tg_distinct_add(&draft->pairs, pair);
        }

    tg_row *asker = plan->maps[TG_MAP_ASKER].index;
    for (tg_row c = 0; asker && c < candidates; c++) asker[c] = *root_of(plan, c / questions->width);
    plan->rows[TG_DIM_EVENTS] = plan->step->events = questions->count;
    plan->rows[TG_DIM_CANDIDATES] = candidates;
    plan->rows[TG_DIM_ROOTS] = draft->pairs.count;
}
