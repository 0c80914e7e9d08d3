/* The phase of a plan that samples neighbours. */
#include "plan/builder.h"

#include "nn/scalar.h"

enum { FEW_TIMED_NODES = 4096 }; /* not worth waking a team for */

/* Time counts from the first event, and as a real, so that neither a shift nor the stored type changes a
 * draw. Another unit rounds times differently, so a unit-free draw takes them in sixteenths of a pace, on a
 * grid whose offset keeps it clear of regular times. */
static double time_of_draw(const tg_plan_builder *builder, tg_time time)
{
    const double elapsed = tg_clock_gap(builder->plan->step->clock, time, 0);
    return builder->from.given_unit <= 0 ? floor(16 * elapsed / builder->from.pace + M_1_PI)
                                         : elapsed / builder->from.given_unit;
}

static void number_subjects(const tg_plan_builder *builder, int snapshot, tg_row first)
{
    uint64_t *subjects = builder->plan->ports[TG_PORT_SUBJECT + snapshot];
    const bool many = builder->timed_nodes.count - first > FEW_TIMED_NODES;
#pragma omp parallel for schedule(static) num_threads(builder->sampler.backend->host_threads) if (many)
    for (tg_row i = first; i < builder->timed_nodes.count; i++) {
        const tg_key node = builder->timed_nodes.keys[i];
        const tg_stamp elapsed = {.real = time_of_draw(builder, node.with)};
        subjects[i] = tg_mix_pair((uint64_t)tg_node_in(node.id), tg_stamp_ordinal(elapsed, false));
    }
}

void tg_snapshot_begin(tg_plan_builder *builder, int snapshot)
{
    const tg_model_settings *model = builder->from.model;
    if (snapshot) {
        tg_distinct_reset(&builder->timed_nodes,
                          builder->from.capacity->rows[tg_level_dim(model, 0, tg_last_level(model))]);
        for (tg_row i = 0; i < builder->plan->rows[TG_DIM_ROOTS]; i++)
            tg_distinct_add(&builder->timed_nodes, builder->timed_nodes.keys[i]);
    }
    if (tg_has(model, TG_HAS_EMBEDDINGS)) number_subjects(builder, snapshot, 0);
}

static float stretch_of(const tg_plan *plan, tg_key timed_node)
{
    return plan->stretches ? plan->stretches[tg_version_in(timed_node.id)] : 0;
}

void tg_snapshot_end(tg_plan_builder *builder, int snapshot)
{
    tg_row *node = builder->plan->maps[TG_MAP_NODE + snapshot].index;
    tg_time *time = builder->plan->ports[TG_PORT_TIME];
    float *stretch = builder->plan->ports[TG_PORT_STRETCH];
    for (tg_row i = 0; node && i < builder->timed_nodes.count; i++) {
        node[i] = tg_distinct_add(&builder->nodes, (tg_key){.id = builder->timed_nodes.keys[i].id});
        if (time) time[i] = builder->timed_nodes.keys[i].with;
        if (stretch) stretch[i] = stretch_of(builder->plan, builder->timed_nodes.keys[i]);
    }
}

static bool samples_replica(const tg_plan *plan)
{
    return plan->replica && plan->replica->graph.view.spans;
}

/* A step that only writes needs no neighbours but those that get its mail. */
static tg_row targets_of(const tg_plan_builder *builder)
{
    return builder->plan->queries.only_write ? 0 : builder->timed_nodes.count;
}

static tg_sample_job sampling_for(const tg_plan_builder *builder, int fanout)
{
    const tg_plan *plan = builder->plan;
    return (tg_sample_job){
        .graph = (samples_replica(plan) ? &plan->replica->graph : tg_builder_graph(builder))->view,
        .clock = builder->plan->step->clock,
        .fanout = fanout,
        .window = builder->from.model->window,
        .key = builder->plan->step->key};
}

void tg_block_begin(tg_plan_builder *builder, int block)
{
    const tg_model_settings *model = builder->from.model;
    const int snapshot = block / model->hops, later_snapshots = model->snapshots - 1 - snapshot;
    tg_sample_job how = sampling_for(builder, model->fanout[block % model->hops]);
    how.sampling = model->sampling;
    how.purpose = TG_DRAW_NEIGHBOURS + (uint32_t)block;
    if (later_snapshots) how.newest = later_snapshots * model->window;
    how.window += how.newest;
    tg_distributed_sampler_begin(&builder->sampler, &how, builder->timed_nodes.keys,
                                 builder->plan->ports[TG_PORT_SUBJECT + snapshot], targets_of(builder),
                                 samples_replica(builder->plan));
}

void tg_recipients_begin(tg_plan_builder *builder)
{
    const tg_plan *plan = builder->plan;
    const tg_sample_job how = sampling_for(builder, builder->from.model->mail_fanout);
    tg_distributed_sampler_begin(
        &builder->sampler, &how, builder->timed_nodes.keys, plan->ports[TG_PORT_SUBJECT],
        plan->queries.writes ? builder->timed_nodes.count : 0, samples_replica(plan));
}

/* ---- A block's edges. Each of these three fills its own arrays, so they run side by side. ---- */

typedef struct {
    tg_plan_builder *builder;
    int number, fanout;
    tg_row targets;
} sampled_block;

static bool is_edge(const sampled_block *b, const tg_entry *entries, int place)
{
    return place < b->fanout && entries[place].code != TG_NO_ENTRY;
}

/* Samples from a GPU or from another rank are in no cache. */
enum { TARGETS_AHEAD = 8, ENTRIES_A_LINE = 2 };
TG_INLINE void ask_for(const sampled_block *b, tg_row target)
{
    if (target >= b->targets) return;
    const tg_entry *entries = tg_distributed_sampler_neighbours(&b->builder->sampler, target);
    for (int i = 0; i < b->fanout; i += ENTRIES_A_LINE) __builtin_prefetch(entries + i);
}

static void list_neighbours(const sampled_block *b, bool timed)
{
    tg_plan_builder *builder = b->builder;
    const bool keeps_time = tg_has(builder->from.model, TG_KEEPS_TIME);
    tg_distinct *const shared = timed ? &builder->timed_nodes : &builder->nodes;
    tg_distinct set = *shared; /* a copy, since its count changes often and the others read beside it */
    tg_row *other = builder->plan->maps[TG_MAP_NEIGHBOUR + b->number].index;
    for (tg_row target = 0; other && target < b->targets; target++) {
        const tg_entry *entries = tg_distributed_sampler_neighbours(&builder->sampler, target);
        ask_for(b, target + TARGETS_AHEAD);
        const tg_key own = builder->timed_nodes.keys[target];
        for (int i = 0; is_edge(b, entries, i); i++) {
            const tg_time time = keeps_time ? own.with : entries[i].time;
            *other++ = tg_distinct_add(
                &set, (tg_key){tg_memory_id(entries[i].other, tg_version_in(own.id)), timed ? time : 0});
        }
    }
    shared->count = set.count;
}

static void list_features(const sampled_block *b)
{
    tg_plan_builder *builder = b->builder;
    tg_row *featured = builder->plan->maps[TG_MAP_EDGE_EVENT + b->number].index;
    for (tg_row target = 0; featured && target < b->targets; target++) {
        const tg_entry *entries = tg_distributed_sampler_neighbours(&builder->sampler, target);
        for (int i = 0; is_edge(b, entries, i); i++)
            *featured++ =
                tg_builder_feature_of(builder, entries[i], tg_node_in(builder->timed_nodes.keys[target].id));
    }
}

/* tg_step_span, with the quicker logarithm of float32, since there is one for each edge. */
static double age_of(const tg_step *step, tg_time now, tg_time then)
{
    const double units = tg_clock_gap(step->clock, now, then) / step->time_unit, most = 1e18;
    return step->log_time ? tg_asinh((float)(units < most ? units : most)) : units;
}

static void list_targets_and_ages(const sampled_block *b)
{
    tg_plan *plan = b->builder->plan;
    const tg_distributed_sampler sampler = b->builder->sampler;
    const tg_key *timed_nodes = b->builder->timed_nodes.keys;
    tg_step step = *plan->step;
    tg_row *target_of = plan->maps[TG_MAP_TARGET + b->number].index, edge = 0;
    double *age = plan->ports[TG_PORT_AGE + b->number];
    for (tg_row target = 0; target < b->targets; target++) {
        const tg_entry *entries = tg_distributed_sampler_neighbours(&sampler, target);
        step.time_unit = plan->step->time_unit * (1.0 + stretch_of(plan, timed_nodes[target]));
        for (int i = 0; is_edge(b, entries, i); i++, edge++) {
            target_of[edge] = target;
            if (age) age[edge] = age_of(&step, timed_nodes[target].with, entries[i].time);
        }
    }
    plan->rows[TG_DIM_EDGES + b->number] = edge;
}

void tg_block_end(tg_plan_builder *builder, int block)
{
    const tg_model_settings *model = builder->from.model;
    const int hop = block % model->hops;
    const bool timed = hop < tg_last_level(model);
    const sampled_block b = {builder, block, model->fanout[hop], targets_of(builder)};
#pragma omp parallel for schedule(static, 1) num_threads(builder->sampler.backend->host_threads)
    for (int part = 0; part < 3; part++) {
        if (part == 0) list_neighbours(&b, timed); /* on this thread, whose cache has the sets */
        if (part == 1) list_targets_and_ages(&b);
        if (part == 2) list_features(&b);
    }
    if (timed) builder->plan->rows[TG_DIM_REACHED + block] = builder->timed_nodes.count;
    if (hop + 1 < model->hops) number_subjects(builder, block / model->hops, b.targets);
}
