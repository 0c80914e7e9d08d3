#include "train/plan/recency.h"

void tg_recency_create(tg_recency *recency, int64_t rows, int places, tg_arena *arena)
{
    *recency = (tg_recency){.nodes = tg_arena_take(arena, rows, sizeof *recency->nodes), .places = places};
}

void tg_recency_begin(tg_recency *recency)
{
    recency->first_step = recency->step + 1;
    memset(recency->reads, 0, sizeof recency->reads);
}

void tg_recency_add_step(tg_recency *recency, const tg_lookup *reads, const tg_lookup *writes,
                         bool begins_batch)
{
    recency->step += begins_batch || recency->step < recency->first_step;
    const uint32_t step = recency->step, oldest = (uint32_t)tg_min(step - recency->first_step, TG_OLDEST_AGE);
    const tg_row *rows = reads->rows.host;
    for (tg_row i = 0; i < reads->route.theirs.total; i++) {
        if (recency->nodes[rows[i]].read == step) continue; /* by another rank too */
        recency->nodes[rows[i]].read = step;
        const uint32_t age = step - recency->nodes[rows[i]].written;
        recency->reads[age <= oldest ? age : 0]++;
    }
    rows = writes->rows.host;
    for (tg_row i = 0; i < writes->route.theirs.total; i++)
        if (rows[i] != TG_NO_ROW) recency->nodes[rows[i] / recency->places].written = step;
}

void tg_recency_end(tg_recency *recency, const tg_comm *comm)
{
    tg_comm_sum_each(comm, recency->reads, TG_COUNT(recency->reads));
}

double tg_recency_stale_share(const tg_recency *recency, int64_t staleness)
{
    uint64_t stale = 0, all = 0;
    for (int age = 0; age <= TG_OLDEST_AGE; age++) {
        all += recency->reads[age];
        if (age && age <= staleness) stale += recency->reads[age];
    }
    return all ? (double)stale / (double)all : 0;
}

int tg_recency_limit(const tg_recency *recency)
{
    const int64_t longest = tg_min((int64_t)recency->step - recency->first_step, TG_OLDEST_AGE);
    int limit = 0;
    while (limit < longest && tg_recency_stale_share(recency, limit + 1) <= 0.5) limit++;
    return limit;
}
