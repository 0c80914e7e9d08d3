#include "plan/versions.h"

#include <assert.h>

void tg_versions_create(tg_versions *v, tg_row capacity, tg_arena *arena)
{
    *v = (tg_versions){.capacity = capacity};
    tg_distinct_create(&v->rows, capacity, arena);
    v->newest = tg_arena_take(arena, capacity, sizeof *v->newest);
    v->copies = tg_arena_take(arena, capacity, sizeof *v->copies);
}

void tg_versions_begin(tg_versions *v)
{
    tg_distinct_reset(&v->rows, v->capacity);
    v->count = 0;
    v->are_read = false;
}

static void keep(tg_versions *v, tg_plan *plan)
{
    const tg_row *rows = plan->writes.rows.host, count = plan->writes.route.theirs.total;
    assert(count <= v->capacity - v->count);
    plan->first_kept = plan->memory.table->count + v->count;
    for (tg_row i = 0; i < count; i++, v->count++) {
        if (rows[i] == TG_NO_ROW) continue;
        const tg_row known = v->rows.count, number = tg_distinct_add(&v->rows, (tg_key){.id = rows[i]});
        v->copies[v->count].older = number < known ? v->newest[number] : TG_NO_ROW;
        v->copies[v->count].version = plan->queries.kept_version;
        v->newest[number] = v->count;
    }
}

/* A version is the oldest copy that was made for it or later, and otherwise still in its place. */
static void redirect(const tg_versions *v, const tg_lookup *lookup, tg_row first_spare)
{
    const tg_key *asked = lookup->route.asked;
    tg_row *rows = lookup->rows.host;
    for (tg_row i = 0; i < lookup->route.theirs.total; i++) {
        const tg_row number = tg_distinct_find(&v->rows, (tg_key){.id = rows[i]});
        for (tg_row copy = number == TG_NO_ROW ? TG_NO_ROW : v->newest[number];
             copy != TG_NO_ROW && v->copies[copy].version >= tg_version_in(asked[i].id);
             copy = v->copies[copy].older)
            rows[i] = first_spare + copy;
    }
}

void tg_versions_apply(tg_versions *v, tg_plan *plan)
{
    const tg_queries *queries = &plan->queries;
    if (v->are_read && !queries->reads_kept) tg_versions_begin(v);
    if (queries->kept_version >= 0) keep(v, plan);
    if (!queries->reads_kept) return;
    redirect(v, &plan->nodes, plan->memory.table->count);
    redirect(v, &plan->similar, plan->memory.table->count);
    v->are_read = true;
}
