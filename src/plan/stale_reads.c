#include "plan/stale_reads.h"

#include <stdlib.h>

static const char purpose[] = "node memory";

void tg_stale_reads_create(tg_stale_reads *counts, tg_row reads, int ranks, int places,
                           tg_workspace *workspace)
{
    *counts = (tg_stale_reads){.places = places, .workspace = tg_workspace_for(workspace->backend)};
    tg_distinct_create(&counts->read, ranks > 1 ? reads * ranks : 0, &workspace->host);
}

void tg_stale_reads_destroy(tg_stale_reads *counts)
{
    free(counts->written);
    tg_workspace_release(&counts->workspace);
}

static tg_status begin_on_device(tg_stale_reads *counts, int64_t rows, const tg_comm *comm)
{
    tg_workspace *workspace = &counts->workspace;
    if (rows > counts->device_rows) {
        tg_workspace_release(workspace);
        counts->device = (tg_read_ages){tg_arena_take(&workspace->device, rows, sizeof *counts->written),
                                        tg_arena_take(&workspace->device, 1, sizeof counts->reads)};
        counts->device_rows = rows;
    }
    const tg_status status = tg_workspace_status(workspace, purpose);
    if (!status)
        tg_backend_copy_now(workspace->backend, comm, counts->device.reads, counts->reads,
                            sizeof counts->reads);
    return status;
}

tg_status tg_stale_reads_begin(tg_stale_reads *counts, int64_t rows, bool on_device, const tg_comm *comm)
{
    counts->first_step = counts->step + 1;
    counts->is_on_device = on_device;
    memset(counts->reads, 0, sizeof counts->reads);
    return on_device ? begin_on_device(counts, rows, comm)
                     : tg_array_reserve((void *)&counts->written, &counts->rows, rows,
                                        sizeof *counts->written, purpose);
}

tg_read_step tg_stale_reads_next_step(tg_stale_reads *counts, bool begins_batch)
{
    counts->step += begins_batch || counts->step < counts->first_step;
    return (tg_read_step){counts->step, (uint32_t)tg_min(counts->step - counts->first_step, TG_OLDEST_AGE)};
}

void tg_stale_reads_count(tg_stale_reads *counts, tg_read_step step, const tg_lookup *reads,
                          const tg_lookup *writes)
{
    const tg_row *rows = reads->rows.host;
    const tg_shares *asked = &reads->route.theirs;
    if (!asked->is_local) tg_distinct_reset(&counts->read, asked->total);
    for (tg_row i = 0; i < asked->total; i++) {
        const tg_row known = counts->read.count;
        if (!asked->is_local &&
            tg_distinct_add(&counts->read, ((const tg_key *)reads->route.asked)[i]) < known)
            continue;
        uint64_t *counter = tg_read_counter((tg_read_ages){counts->written, counts->reads}, step, rows[i]);
        if (counter) ++*counter;
    }
    rows = writes->rows.host;
    for (tg_row i = 0; i < writes->route.theirs.total; i++)
        if (rows[i] != TG_NO_ROW) counts->written[rows[i] / counts->places] = step.number;
}

void tg_stale_reads_end(tg_stale_reads *counts, const tg_comm *comm)
{
    if (counts->is_on_device)
        tg_backend_copy_now(counts->workspace.backend, comm, counts->reads, counts->device.reads,
                            sizeof counts->reads);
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
