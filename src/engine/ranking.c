/* Ranking on the backend: see nn/ranking.h. */
#include "engine/stages.h"

#include "comm/host_memory.h"

static const char purpose[] = "the answers (ask for fewer at a time)";

/* A backend that isn't separate has done its work by the time that a step retires, so it needs no copies. */
tg_status tg_ranking_prepare(tg_engine *e)
{
    const tg_pass *pass = e->pass;
    if (!pass->ranking.kind) return TG_OK;
    tg_workspace *workspace = &e->ranking_workspace;
    const int64_t most = e->capacity.rows[TG_DIM_EVENTS],
                  queries = pass->queries ? tg_min(pass->queries, most) : most;
    const size_t bytes = (size_t)queries * tg_ranking_answer_bytes(pass->ranking);
    if (tg_comm_sum(e->comm, bytes > e->ranking_bytes)) {
        const tg_memory_need need = {(double)bytes * (e->backend->separate ? e->most_buffers : 1), purpose};
        const tg_status status = tg_host_memory_check(e->comm, &need, 1);
        if (status) return status;
        tg_workspace_release(workspace);
        *workspace = tg_workspace_for(e->backend);
        e->ranking_bytes = bytes;
        e->ranking_answers = tg_arena_take(&workspace->device, 1, bytes);
        for (int i = 0; i < e->most_buffers; i++)
            e->buffer_ring[i].answers =
                e->backend->separate ? tg_arena_take(&workspace->pinned, 1, bytes) : e->ranking_answers;
    }
    return tg_comm_agree(e->comm, tg_workspace_status(workspace, purpose));
}

void tg_ranking_add_round(tg_engine *e, int64_t step)
{
    const tg_plan *plan = &tg_slot_of(e, step)->plan;
    const tg_queries *queries = &plan->queries;
    const tg_step_buffers *buffers = tg_buffers_of(e, step);
    const tg_rank_job job = {e->pass->ranking,
                             queries->count,
                             queries->width,
                             queries->round,
                             buffers->outputs.device,
                             queries->wants_baseline ? tg_plan_step_port(plan, TG_PORT_BASELINE) : NULL,
                             tg_plan_step_port(plan, TG_PORT_MARKS),
                             e->ranking_answers};
    e->backend->rank(e->backend, &job);
    if (queries->end_ranking)
        tg_mirror_download(e->backend, TG_QUEUE_STEP, (tg_mirror){buffers->answers, e->ranking_answers}, 0,
                           (size_t)queries->count * tg_ranking_answer_bytes(job.ranking));
}
