#include "plan/writes.h"

/* An event's writes, in rising precedence; each is followed by the destination's. */
enum { FORWARDED = 0, OWN = 2, PRECEDENCES = 4 };

void tg_writes_create(tg_writes *writes, const tg_capacity *capacity, int ranks, tg_arena *arena)
{
    const tg_row most = capacity->rows[TG_DIM_WRITES];
    tg_distinct_create(&writes->places, most * ranks, arena);
    writes->keys = tg_arena_take(arena, most, sizeof *writes->keys);
    writes->owners = tg_arena_take(arena, most, sizeof *writes->owners);
    writes->ends = tg_arena_take(arena, (int64_t)most * ranks, sizeof *writes->ends);
}

/* The root of an end of this rank's events, which are numbered source, destination, source, and so on. */
static tg_row root_of(const tg_plan *plan, tg_row end)
{
    const int64_t event = end / 2;
    return end % 2 ? plan->maps[TG_MAP_CANDIDATE].index[plan->queries.width * event]
                   : plan->maps[TG_MAP_SOURCE].index[event];
}

/* Writes are offered in falling precedence, so the first for a place is this rank's best. */
static void offer(tg_writes *writes, const tg_plan_builder *builder, int64_t id, bool mail, tg_row end,
                  int kind)
{
    const tg_key place = {.id = tg_places_per_node(builder->from.model) * id + mail};
    const tg_row count = writes->places.count;
    if (tg_distinct_add(&writes->places, place) < count) return;
    const tg_event event = builder->plan->queries.items[end / 2].event;
    writes->keys[count] = (tg_key){place.id, (uint64_t)(PRECEDENCES * event + kind + end % 2)};
    writes->owners[count] = tg_memory_holder(&builder->plan->memory, id);
    writes->ends[count] = end;
}

static void offer_event(tg_writes *writes, const tg_plan_builder *builder, tg_row event)
{
    const tg_model_settings *model = builder->from.model;
    for (tg_row end = 2 * event + 1; end >= 2 * event; end--)
        for (int mail = 0; mail < tg_places_per_node(model); mail++)
            offer(writes, builder, builder->timed_nodes.keys[root_of(builder->plan, end)].id, mail, end, OWN);
    for (tg_row end = 2 * event + 1; model->slots && end >= 2 * event; end--) {
        const tg_entry *entries =
            tg_distributed_sampler_neighbours(&builder->sampler, root_of(builder->plan, end));
        for (const tg_entry *e = entries; e < entries + model->mail_fanout && e->code != TG_NO_ENTRY; e++)
            offer(writes, builder, tg_memory_id(e->other, builder->plan->queries.items[event].version), true,
                  end, FORWARDED);
    }
}

void tg_writes_begin(tg_writes *writes, tg_plan_builder *builder)
{
    tg_plan *plan = builder->plan;
    const int64_t most = (int64_t)plan->queries.count * tg_places_per_event(builder->from.model);
    tg_distinct_reset(&writes->places, (tg_row)tg_min(most, plan->capacity->rows[TG_DIM_WRITES]));
    for (tg_row event = plan->queries.writes ? plan->queries.count : 0; event--;)
        offer_event(writes, builder, event);
    const tg_row count = plan->rows[TG_DIM_WRITES] = writes->places.count;
    tg_route_begin(&plan->writes.route, writes->keys, plan->memory.is_local ? NULL : writes->owners, count);
    for (tg_row i = 0; i < count; i++) {
        const tg_row row = plan->writes.route.position[i], end = writes->ends[i];
        const tg_query *event = &plan->queries.items[end / 2];
        plan->maps[TG_MAP_WRITER].index[row] = root_of(plan, end);
        plan->maps[TG_MAP_PARTNER].index[row] = root_of(plan, end ^ 1);
        if (plan->maps[TG_MAP_WRITE_EVENT].index)
            plan->maps[TG_MAP_WRITE_EVENT].index[row] =
                tg_builder_feature(builder, event->event, event->source);
    }
}

bool tg_writes_poll(tg_writes *writes, tg_plan_builder *builder)
{
    tg_lookup *lookup = &builder->plan->writes;
    if (!tg_route_poll(&lookup->route)) return false;
    const tg_key *asked = lookup->route.asked;
    tg_row *rows = lookup->rows.host, *winners = writes->ends;
    tg_distinct_reset(&writes->places, lookup->route.theirs.total);
    for (tg_row i = 0; i < lookup->route.theirs.total; i++) {
        const tg_row known = writes->places.count,
                     place = tg_distinct_add(&writes->places, (tg_key){.id = asked[i].id});
        if (place == known || asked[i].with > asked[winners[place]].with) winners[place] = i;
        rows[i] = TG_NO_ROW;
    }
    const int each = tg_places_per_node(builder->from.model);
    for (tg_row place = 0; place < writes->places.count; place++) {
        const int64_t id = asked[winners[place]].id;
        rows[winners[place]] = each * tg_memory_row(&builder->plan->memory, id / each) + (tg_row)(id % each);
    }
    return true;
}
