#include "plan/window.h"

void tg_window_planner_create(tg_window_planner *w, const tg_plan_sources *from, tg_channel *channel,
                              tg_workspace *workspace)
{
    const tg_table *memory = &from->store->memory;
    tg_arena *arena = &workspace->host;
    *w = (tg_window_planner){.channel = channel};
    if (from->model->mitigate) w->reached = tg_arena_take(arena, memory->count, sizeof *w->reached);
    for (int i = 0; i < tg_window_steps(channel->comm); i++)
        tg_planner_create(&w->planners[i], from, w->reached, channel, workspace);
    tg_stale_reads_create(&w->stale_reads, memory->width ? from->capacity->rows[TG_DIM_NODES] : 0,
                          channel->comm->size, tg_places_per_node(from->model), arena);
    tg_versions_create(&w->versions, memory->width ? memory->spare : 0, arena);
}

void tg_window_planner_destroy(tg_window_planner *w)
{
    tg_stale_reads_destroy(&w->stale_reads);
}

void tg_window_planner_begin(tg_window_planner *w, int steps)
{
    tg_channel_combine(w->channel, steps);
    w->count = 0;
}

void tg_window_planner_add(tg_window_planner *w, tg_plan *plan)
{
    tg_planner *planner = &w->planners[w->count++];
    tg_planner_begin(planner, plan);
    tg_planner_poll(planner); /* while its sets are in the cache */
}

static void complete(tg_window_planner *w, tg_plan *plan)
{
    if (!plan->memory.table->width) return;
    if (plan->step->training && !plan->queries.only_write)
        tg_stale_reads_add_step(&w->stale_reads, &plan->nodes, &plan->writes,
                                plan->first == plan->batch_first);
    tg_versions_apply(&w->versions, plan);
}

bool tg_window_planner_poll(tg_window_planner *w)
{
    int done = 0;
    for (int i = 0; i < w->count; i++) done += tg_planner_poll(&w->planners[i]);
    if (done < w->count) return false;
    for (int i = 0; i < done; i++) complete(w, w->planners[i].builder.plan);
    w->count = 0;
    return true;
}

void tg_window_planner_forget(tg_window_planner *w)
{
    if (w->reached)
        memset(w->reached, 0, (size_t)w->planners->builder.from.store->memory.count * sizeof *w->reached);
}
