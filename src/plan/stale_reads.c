#include "plan/stale_reads.h"

#include <stdlib.h>

void tg_stale_reads_create(tg_stale_reads *counts, tg_row reads, int ranks, int places, tg_arena *arena)
{
    *counts = (tg_stale_reads){.places = places};
    tg_distinct_create(&counts->read, ranks > 1 ? reads * ranks : 0, arena);
}

tg_status tg_stale_reads_reserve(tg_stale_reads *counts, int64_t rows)
{
    return tg_array_reserve((void *)&counts->written, &counts->rows, rows, sizeof *counts->written,
                            "node memory");
}

void tg_stale_reads_destroy(tg_stale_reads *counts)
{
    free(counts->written);
}

void tg_stale_reads_begin(tg_stale_reads *counts)
{
    counts->first_step = counts->step + 1;
    memset(counts->reads, 0, sizeof counts->reads);
}

void tg_stale_reads_add_step(tg_stale_reads *counts, const tg_lookup *reads, const tg_lookup *writes,
                             bool begins_batch)
{
    counts->step += begins_batch || counts->step < counts->first_step;
    const uint32_t step = counts->step, oldest = (uint32_t)tg_min(step - counts->first_step, TG_OLDEST_AGE);
    const tg_row *rows = reads->rows.host;
    const tg_shares *asked = &reads->route.theirs;
    if (!asked->is_local) tg_distinct_reset(&counts->read, asked->total);
    for (tg_row i = 0; i < asked->total; i++) {
        const tg_row known = counts->read.count;
        if (!asked->is_local &&
            tg_distinct_add(&counts->read, ((const tg_key *)reads->route.asked)[i]) < known)
            continue;
        const uint32_t age = step - counts->written[rows[i]];
        if (age) counts->reads[age <= oldest ? age : 0]++; /* else its own batch has written it */
    }
    rows = writes->rows.host;
    for (tg_row i = 0; i < writes->route.theirs.total; i++)
        if (rows[i] != TG_NO_ROW) counts->written[rows[i] / counts->places] = step;
}

void tg_stale_reads_end(tg_stale_reads *counts, const tg_comm *comm)
{
    tg_comm_sum_each(comm, counts->reads, TG_COUNT(counts->reads));
}

double tg_stale_reads_stale_share(const tg_stale_reads *counts, int64_t staleness)
{
    uint64_t stale = 0, all = 0;
    for (int age = 0; age <= TG_OLDEST_AGE; age++) {
        all += counts->reads[age];
        if (age && age <= staleness) stale += counts->reads[age];
    }
    return all ? (double)stale / (double)all : 0;
}

int tg_stale_reads_limit(const tg_stale_reads *counts)
{
    const int64_t longest = tg_min((int64_t)counts->step - counts->first_step, TG_OLDEST_AGE);
    int limit = 0;
    while (limit < longest && tg_stale_reads_stale_share(counts, limit + 1) <= 0.5) limit++;
    return limit;
}
