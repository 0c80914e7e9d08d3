#include "tasks/negatives.h"

#include "base/random.h"

enum {
    REDRAW = 1 << 16,   /* more than there can be negatives */
    MOST_REDRAWS = 4096 /* for a collision, which only the lack of another node makes last */
};

const char *const tg_negatives_names[] = {[TG_NEGATIVES_RANDOM] = "random",
                                          [TG_NEGATIVES_NODES] = "nodes",
                                          [TG_NEGATIVES_STORED] = "stored",
                                          [TG_NEGATIVES_HISTORICAL] = "historical",
                                          [TG_NEGATIVES_INDUCTIVE] = "inductive",
                                          [TG_NEGATIVES_ALL] = "all",
                                          NULL};

/* NULL for all nodes. */
static const tg_pool *pool_of(const tg_negative_settings *s, const tg_local_events *local, bool training)
{
    if (s->kind != TG_NEGATIVES_NODES) return training ? &local->train_destinations : &local->destinations;
    return training && s->draws_trained_nodes ? &local->trained : NULL;
}

tg_node tg_negative_draw(const tg_negative_settings *s, const tg_data *data, int64_t place, int k,
                         uint64_t key, bool training)
{
    const tg_local_events *local = &data->local;
    const tg_interaction e = tg_local_event(local, place);
    if (local->has_negatives && !k && !(training && tg_pool_has(&local->held_out, e.negative)))
        return e.negative;
    const uint64_t event = (uint64_t)tg_global_event(local->distribution, place);
    const tg_pool *pool = pool_of(s, local, training);
    if (pool && pool->size == 1 && !s->keeps_collisions) pool = NULL;
    for (uint32_t attempt = 0;; attempt++) {
        const tg_random_block bits = tg_random(key, TG_DRAW_NEGATIVE, event, (uint32_t)k + attempt * REDRAW);
        const tg_node node = pool ? tg_pool_member(pool, tg_random_below(bits, 0, pool->size))
                                  : tg_random_below(bits, 0, data->run_nodes);
        const bool collides = node == e.destination && !s->keeps_collisions && attempt < MOST_REDRAWS;
        if (!collides && !(training && tg_pool_has(&local->held_out, node))) return node;
    }
}
