#include "train/plan/planner.h"

static tg_row most_pairs(const tg_plan_sources *from)
{
    return from->capacity->rows[tg_level_dim(from->model, 0, tg_last_level(from->model))];
}

static void create_survey(tg_draft *draft, tg_channel *channel, tg_workspace *workspace)
{
    const tg_model_settings *model = draft->from.model;
    const tg_row *rows = draft->from.capacity->rows;
    tg_row edges = rows[TG_DIM_ROOTS] * model->mail_fanout;
    for (int hop = 0; hop < model->hops; hop++) edges = (tg_row)tg_max(edges, rows[TG_DIM_EDGES + hop]);
    const tg_row targets = edges ? rows[tg_level_dim(model, 0, (int)tg_max(0, model->hops - 1))] : 0;
    tg_survey_create(&draft->survey, targets, edges, draft->from.partition, channel, workspace);
}

void tg_planner_create(tg_planner *planner, const tg_plan_sources *from, tg_channel *channel,
                       tg_workspace *workspace)
{
    *planner = (tg_planner){.draft.from = *from};
    const tg_comm *comm = channel->comm;
    const tg_row *rows = from->capacity->rows;
    tg_arena *arena = &workspace->host;
    tg_distinct_create(&planner->draft.pairs, most_pairs(from), arena);
    tg_distinct_create(&planner->draft.nodes, rows[TG_DIM_NODES], arena);
    tg_distinct_create(&planner->draft.featured, rows[TG_DIM_FEATURED], arena);
    tg_roots_create(&planner->roots, from->capacity, arena);
    create_survey(&planner->draft, channel, workspace);
    tg_baseline_create(&planner->baseline, from->capacity, channel, workspace);
    tg_pairing_create(&planner->pairing, from->capacity, channel, workspace);
    tg_writes_create(&planner->writes, from->capacity, comm->size, arena);
    planner->owners = tg_arena_take(arena, rows[TG_DIM_NODES], sizeof(int));

    const int64_t remembered =
        tg_has(from->model, TG_HAS_MEMORY) ? tg_partition_rows(from->partition, comm->rank) : 0;
    tg_recency_create(&planner->recency, remembered, tg_places_per_node(from->model), arena);
    if (from->model->mitigate)
        tg_peers_create(&planner->peers, from->shard, remembered, from->capacity, comm->size, arena);
}

static void list_classes(tg_draft *draft)
{
    tg_plan *plan = draft->plan;
    tg_row *featured = plan->maps[TG_MAP_OWN_EVENT].index;
    for (tg_row i = 0; i < plan->questions.count; i++) {
        const tg_question *q = &plan->questions.items[i];
        ((tg_event *)plan->ports[TG_PORT_EVENT])[i] = q->event;
        ((tg_row *)plan->ports[TG_PORT_CLASS])[i] = q->truth;
        ((float *)plan->ports[TG_PORT_CLASS_WEIGHT])[i] = q->weight;
        if (featured)
            featured[i] = plan->questions.writes ? tg_draft_feature(draft, q->event, q->source) : TG_NO_ROW;
    }
}

/* `position` is where each of the draft's nodes is among the plan's, or NULL if that is where it was. */
static void list_nodes_and_features(const tg_draft *draft, const tg_row *position)
{
    tg_plan *plan = draft->plan;
    tg_order *events = &plan->orders[TG_EDGE_FEATURES], *nodes = &plan->orders[TG_NODE_FEATURES];
    events->count = plan->rows[TG_DIM_FEATURED] = draft->featured.count;
    memcpy(events->keys, draft->featured.keys, (size_t)events->count * sizeof(tg_key));

    tg_node *numbers = plan->ports[TG_PORT_NODE];
    plan->rows[TG_DIM_NODES] = draft->nodes.count;
    nodes->count = draft->from.model->node_dim ? draft->nodes.count : 0;
    for (tg_row i = 0; (numbers || nodes->count) && i < draft->nodes.count; i++) {
        const tg_node node = draft->nodes.keys[i].id;
        const tg_row row = position ? position[i] : i;
        if (numbers) numbers[row] = node;
        if (nodes->count) nodes->keys[row] = (tg_key){node, (uint64_t)node};
    }
}

/* ---- Each part begins, and says which is then in hand ---- */

static tg_draft_part begin_history(tg_planner *planner)
{
    tg_pairing_begin(&planner->pairing, &planner->draft);
    return TG_DRAFT_HISTORY;
}

static tg_draft_part begin_writes(tg_planner *planner)
{
    tg_writes_begin(&planner->writes, &planner->draft);
    return TG_DRAFT_WRITES;
}

static tg_draft_part begin_memory(tg_planner *planner)
{
    const tg_model_settings *model = planner->draft.from.model;
    if (!tg_has(model, TG_HAS_MEMORY)) {
        list_nodes_and_features(&planner->draft, NULL);
        return TG_DRAFT_DONE;
    }
    if (!model->slots) return begin_writes(planner);
    tg_recipients_begin(&planner->draft);
    return TG_DRAFT_RECIPIENTS;
}

/* The next block; or, after the last, what follows them. */
static tg_draft_part begin_block(tg_planner *planner, int block)
{
    tg_draft *draft = &planner->draft;
    const int hops = draft->from.model->hops, blocks = hops * draft->from.model->snapshots;
    const int snapshot = hops ? block / hops : 0;
    if (!block) tg_snapshot_begin(draft, 0);
    if (block == blocks) {
        tg_snapshot_end(draft, draft->from.model->snapshots - 1);
        return begin_memory(planner);
    }
    if (snapshot && block == snapshot * hops) {
        tg_snapshot_end(draft, snapshot - 1);
        tg_snapshot_begin(draft, snapshot);
    }
    tg_block_begin(draft, planner->block = block);
    return TG_DRAFT_BLOCKS;
}

/* Memory arrives grouped by owner, so the nodes take that order. */
static tg_draft_part begin_nodes(tg_planner *planner)
{
    tg_draft *draft = &planner->draft;
    tg_lookup *nodes = &draft->plan->nodes;
    tg_lookup_nodes(nodes, draft->from.partition, &draft->nodes, planner->owners);
    tg_plan_renumber(draft->plan, TG_DIM_NODES, nodes->route.position);
    list_nodes_and_features(draft, nodes->route.position);
    return TG_DRAFT_NODES;
}

static tg_draft_part begin_peers(tg_planner *planner)
{
    tg_plan *plan = planner->draft.plan;
    if (plan->step->training)
        tg_recency_add_step(&planner->recency, &plan->nodes, &plan->writes, plan->first == plan->batch_first);
    if (!planner->draft.from.model->mitigate) return TG_DRAFT_DONE;
    tg_peers_begin(&planner->peers, plan);
    return TG_DRAFT_PEERS;
}

void tg_planner_begin(tg_planner *planner, tg_plan *plan)
{
    tg_draft *draft = &planner->draft;
    draft->plan = plan;
    tg_distinct_reset(&draft->pairs, most_pairs(&draft->from));
    tg_distinct_reset(&draft->nodes, plan->capacity->rows[TG_DIM_NODES]);
    draft->in_place = tg_reads_in_place(&draft->from);
    tg_distinct_reset(&draft->featured, draft->in_place ? 0 : plan->capacity->rows[TG_DIM_FEATURED]);
    tg_roots_find(&planner->roots, draft);
    if (tg_classifies(draft->from.model)) list_classes(draft);
    tg_baseline_begin(&planner->baseline, draft);
    planner->part = TG_DRAFT_BASELINE;
}

bool tg_planner_poll(tg_planner *planner)
{
    tg_draft *draft = &planner->draft;
    tg_draft_part *part = &planner->part;
    if (*part == TG_DRAFT_BASELINE && tg_baseline_poll(&planner->baseline)) *part = begin_history(planner);
    if (*part == TG_DRAFT_HISTORY && tg_pairing_poll(&planner->pairing)) *part = begin_block(planner, 0);
    while (*part == TG_DRAFT_BLOCKS && tg_survey_poll(&draft->survey)) {
        tg_block_end(draft, planner->block);
        *part = begin_block(planner, planner->block + 1);
    }
    if (*part == TG_DRAFT_RECIPIENTS && tg_survey_poll(&draft->survey)) *part = begin_writes(planner);
    if (*part == TG_DRAFT_WRITES && tg_writes_poll(&planner->writes, draft)) *part = begin_nodes(planner);
    if (*part == TG_DRAFT_NODES && tg_lookup_poll(&draft->plan->nodes, draft->from.partition))
        *part = begin_peers(planner);
    if (*part == TG_DRAFT_PEERS && tg_peers_poll(&planner->peers)) *part = TG_DRAFT_DONE;
    return *part == TG_DRAFT_DONE;
}
