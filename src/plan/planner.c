#include "plan/planner.h"

static tg_row most_timed_nodes(const tg_plan_sources *from)
{
    return from->capacity->rows[tg_level_dim(from->model, 0, tg_last_level(from->model))];
}

static void create_sampler(tg_plan_builder *builder, tg_channel *channel, tg_workspace *workspace)
{
    const tg_model_settings *model = builder->from.model;
    const tg_row *rows = builder->from.capacity->rows;
    tg_row edges = rows[TG_DIM_ROOTS] * model->mail_fanout;
    for (int hop = 0; hop < model->hops; hop++) edges = (tg_row)tg_max(edges, rows[TG_DIM_EDGES + hop]);
    const tg_row targets = edges ? rows[tg_level_dim(model, 0, (int)tg_max(0, model->hops - 1))] : 0;
    tg_distributed_sampler_create(&builder->sampler, targets, edges, builder->from.partition, channel,
                                  workspace);
}

void tg_planner_create(tg_planner *planner, const tg_plan_sources *from, const tg_time *reached,
                       tg_channel *channel, tg_workspace *workspace)
{
    *planner = (tg_planner){.builder.from = *from};
    const tg_comm *comm = channel->comm;
    const tg_row *rows = from->capacity->rows;
    tg_arena *arena = &workspace->host;
    tg_distinct_create(&planner->builder.timed_nodes, most_timed_nodes(from), arena);
    tg_distinct_create(&planner->builder.nodes, rows[TG_DIM_NODES], arena);
    tg_distinct_create(&planner->builder.featured, rows[TG_DIM_FEATURED], arena);
    tg_roots_create(&planner->roots, from->capacity, arena);
    create_sampler(&planner->builder, channel, workspace);
    tg_baseline_create(&planner->baseline, from->capacity, channel, workspace);
    tg_history_planner_create(&planner->history_planner, from->capacity, channel, workspace);
    tg_writes_create(&planner->writes, from->capacity, comm->size, arena);
    planner->owners = tg_arena_take(arena, rows[TG_DIM_NODES], sizeof(int));

    tg_distinct_create(&planner->bare_nodes, from->capacity->features[TG_NODE_FEATURES], arena);
    if (from->model->mitigate)
        tg_similar_planner_create(&planner->similar, from->store, reached, from->capacity, channel, arena);
}

static void describe_queries(tg_plan_builder *builder)
{
    tg_plan *plan = builder->plan;
    const tg_queries *queries = &plan->queries;
    for (const tg_query_port *own = tg_query_ports; own->size; own++) {
        char *items = plan->ports[own->port];
        for (tg_row i = 0; items && i < queries->count; i++)
            memcpy(items + (size_t)i * own->size, (const char *)&queries->items[i] + own->offset, own->size);
    }
    tg_row *featured = plan->maps[TG_MAP_OWN_EVENT].index;
    for (tg_row i = 0; featured && i < queries->count; i++)
        featured[i] = queries->are_events
                          ? tg_builder_feature(builder, queries->items[i].event, queries->items[i].source)
                          : TG_NO_ROW;
}

/* `position` is where each of the builder's nodes is among the plan's, or NULL if that is where it was. */
static void list_nodes_and_features(tg_planner *planner, const tg_row *position)
{
    const tg_plan_builder *builder = &planner->builder;
    tg_plan *plan = builder->plan;
    tg_fetch_plan *events = &plan->fetches[TG_EDGE_FEATURES], *nodes = &plan->fetches[TG_NODE_FEATURES];
    events->count = plan->rows[TG_DIM_FEATURED] = builder->featured.count;
    memcpy(events->keys, builder->featured.keys, (size_t)events->count * sizeof(tg_key));

    tg_node *numbers = plan->ports[TG_PORT_NODE];
    tg_row *featured = plan->maps[TG_MAP_NODE_FEATURES].index;
    plan->rows[TG_DIM_NODES] = builder->nodes.count;
    tg_distinct_reset(&planner->bare_nodes, featured ? builder->nodes.count : 0);
    for (tg_row i = 0; (numbers || featured) && i < builder->nodes.count; i++) {
        const tg_node node = tg_node_in(builder->nodes.keys[i].id);
        const tg_row row = position ? position[i] : i;
        if (numbers) numbers[row] = node;
        if (featured) featured[row] = tg_distinct_add(&planner->bare_nodes, (tg_key){node, (uint64_t)node});
    }
    nodes->count = planner->bare_nodes.count;
    memcpy(nodes->keys, planner->bare_nodes.keys, (size_t)nodes->count * sizeof(tg_key));
}

/* ---- Each of these begins a phase, and returns it ---- */

static tg_planner_phase begin_history(tg_planner *planner)
{
    tg_history_planner_begin(&planner->history_planner, &planner->builder);
    return TG_PLANNER_HISTORY;
}

static tg_planner_phase begin_writes(tg_planner *planner)
{
    tg_writes_begin(&planner->writes, &planner->builder);
    return TG_PLANNER_WRITES;
}

static tg_planner_phase begin_memory(tg_planner *planner)
{
    const tg_model_settings *model = planner->builder.from.model;
    if (!tg_has(model, TG_HAS_MEMORY)) {
        list_nodes_and_features(planner, NULL);
        return TG_PLANNER_DONE;
    }
    if (!model->slots) return begin_writes(planner);
    tg_recipients_begin(&planner->builder);
    return TG_PLANNER_RECIPIENTS;
}

/* The next block; or, after the last, what follows them. */
static tg_planner_phase begin_block(tg_planner *planner, int block)
{
    tg_plan_builder *builder = &planner->builder;
    const int hops = builder->from.model->hops, blocks = hops * builder->from.model->snapshots;
    const int snapshot = hops ? block / hops : 0;
    if (!block) tg_snapshot_begin(builder, 0);
    if (block == blocks) {
        tg_snapshot_end(builder, builder->from.model->snapshots - 1);
        return begin_memory(planner);
    }
    if (snapshot && block == snapshot * hops) {
        tg_snapshot_end(builder, snapshot - 1);
        tg_snapshot_begin(builder, snapshot);
    }
    tg_block_begin(builder, planner->block = block);
    return TG_PLANNER_BLOCKS;
}

/* Memory arrives grouped by owner, so the nodes take that order. */
static tg_planner_phase begin_nodes(tg_planner *planner)
{
    tg_plan_builder *builder = &planner->builder;
    tg_lookup *nodes = &builder->plan->nodes;
    tg_lookup_memory(nodes, &builder->plan->memory, &builder->nodes, planner->owners);
    tg_plan_renumber(builder->plan, TG_DIM_NODES, nodes->route.position);
    list_nodes_and_features(planner, nodes->route.position);
    return TG_PLANNER_NODES;
}

static tg_planner_phase begin_similar(tg_planner *planner)
{
    if (!planner->builder.from.model->mitigate) return TG_PLANNER_DONE;
    tg_similar_planner_begin(&planner->similar, planner->builder.plan, &planner->builder.nodes);
    return TG_PLANNER_SIMILAR;
}

/* NULL unless this rank has all that the plan can read. */
static const tg_table *features_in_place(const tg_store *store, const tg_replica *replica)
{
    if (replica) return replica->features.rows ? &replica->features : NULL;
    return store->comm->size == 1 && tg_store_has_features_at_hand(store) ? &store->features[TG_EDGE_FEATURES]
                                                                          : NULL;
}

void tg_planner_begin(tg_planner *planner, tg_plan *plan)
{
    tg_plan_builder *builder = &planner->builder;
    builder->plan = plan;
    const tg_queries *queries = &plan->queries;
    const tg_row *rows = plan->capacity->rows;
    const int64_t most = queries->only_write ? 2 * (int64_t)queries->count * (1 + queries->width) : INT32_MAX;
    plan->features_in_place = features_in_place(builder->from.store, plan->replica);
    tg_distinct_reset(&builder->timed_nodes, (tg_row)tg_min(most, most_timed_nodes(&builder->from)));
    tg_distinct_reset(&builder->nodes, (tg_row)tg_min(most, rows[TG_DIM_NODES]));
    tg_distinct_reset(&builder->featured,
                      plan->features_in_place ? 0 : (tg_row)tg_min(most, rows[TG_DIM_FEATURED]));
    tg_roots_find(&planner->roots, builder);
    describe_queries(builder);
    tg_baseline_begin(&planner->baseline, builder);
    planner->phase = TG_PLANNER_BASELINE;
}

bool tg_planner_poll(tg_planner *planner)
{
    tg_plan_builder *builder = &planner->builder;
    tg_planner_phase *phase = &planner->phase;
    if (*phase == TG_PLANNER_BASELINE && tg_baseline_poll(&planner->baseline))
        *phase = begin_history(planner);
    if (*phase == TG_PLANNER_HISTORY && tg_history_planner_poll(&planner->history_planner))
        *phase = begin_block(planner, 0);
    while (*phase == TG_PLANNER_BLOCKS && tg_distributed_sampler_poll(&builder->sampler)) {
        tg_block_end(builder, planner->block);
        *phase = begin_block(planner, planner->block + 1);
    }
    if (*phase == TG_PLANNER_RECIPIENTS && tg_distributed_sampler_poll(&builder->sampler))
        *phase = begin_writes(planner);
    if (*phase == TG_PLANNER_WRITES && tg_writes_poll(&planner->writes, builder))
        *phase = begin_nodes(planner);
    if (*phase == TG_PLANNER_NODES && tg_lookup_poll(&builder->plan->nodes, &builder->plan->memory))
        *phase = begin_similar(planner);
    if (*phase == TG_PLANNER_SIMILAR && tg_similar_planner_poll(&planner->similar)) *phase = TG_PLANNER_DONE;
    return *phase == TG_PLANNER_DONE;
}
