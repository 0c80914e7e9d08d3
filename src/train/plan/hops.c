/* The part of a plan that samples neighbours. */
#include "train/plan/draft.h"

/* Time counts from the first event, and as a real, so that neither a shift nor the stored type changes a
 * draw. */
static void number_subjects(const tg_draft *draft, int snapshot, tg_row first)
{
    uint64_t *subjects = draft->plan->ports[TG_PORT_SUBJECT + snapshot];
    for (tg_row i = first; i < draft->pairs.count; i++) {
        const tg_key pair = draft->pairs.keys[i];
        const tg_stamp elapsed = {.real = tg_clock_gap(draft->plan->step->clock, pair.with, 0)};
        subjects[i] = tg_mix_pair((uint64_t)pair.id, tg_stamp_ordinal(elapsed, false));
    }
}

void tg_snapshot_begin(tg_draft *draft, int snapshot)
{
    const tg_model_settings *model = draft->from.model;
    if (snapshot) {
        tg_distinct_reset(&draft->pairs,
                          draft->from.capacity->rows[tg_level_dim(model, 0, tg_last_level(model))]);
        for (tg_row i = 0; i < draft->plan->rows[TG_DIM_ROOTS]; i++)
            tg_distinct_add(&draft->pairs, draft->pairs.keys[i]);
    }
    if (tg_has(model, TG_HAS_EMBEDDINGS)) number_subjects(draft, snapshot, 0);
}

void tg_snapshot_end(tg_draft *draft, int snapshot)
{
    tg_row *node = draft->plan->maps[TG_MAP_NODE + snapshot].index;
    tg_time *time = draft->plan->ports[TG_PORT_TIME];
    for (tg_row i = 0; node && i < draft->pairs.count; i++) {
        node[i] = tg_distinct_add(&draft->nodes, (tg_key){.id = draft->pairs.keys[i].id});
        if (time) time[i] = draft->pairs.keys[i].with;
    }
}

static tg_sample_job sampling_for(const tg_draft *draft, int fanout)
{
    return (tg_sample_job){.graph = tg_draft_graph(draft)->view,
                           .clock = draft->plan->step->clock,
                           .fanout = fanout,
                           .window = draft->from.model->window,
                           .key = draft->plan->step->key};
}

void tg_block_begin(tg_draft *draft, int block)
{
    const tg_model_settings *model = draft->from.model;
    const int snapshot = block / model->hops, later_snapshots = model->snapshots - 1 - snapshot;
    tg_sample_job how = sampling_for(draft, model->fanout[block % model->hops]);
    how.sampling = model->sampling;
    how.purpose = TG_DRAW_NEIGHBOURS + (uint32_t)block;
    if (later_snapshots) how.newest = later_snapshots * model->window;
    how.window += how.newest;
    tg_survey_begin(&draft->survey, &how, draft->pairs.keys, draft->plan->ports[TG_PORT_SUBJECT + snapshot],
                    draft->pairs.count);
}

void tg_recipients_begin(tg_draft *draft)
{
    const tg_plan *plan = draft->plan;
    const tg_sample_job how = sampling_for(draft, draft->from.model->mail_fanout);
    tg_survey_begin(&draft->survey, &how, draft->pairs.keys, plan->ports[TG_PORT_SUBJECT],
                    plan->questions.writes ? draft->pairs.count : 0);
}

void tg_block_end(tg_draft *draft, int block)
{
    tg_plan *plan = draft->plan;
    const tg_model_settings *model = draft->from.model;
    const int hop = block % model->hops, fanout = model->fanout[hop];
    const bool to_pairs = hop < tg_last_level(model), keeps_time = tg_has(model, TG_KEEPS_TIME);
    const tg_row targets = draft->pairs.count;
    tg_row *target_of = plan->maps[TG_MAP_TARGET + block].index,
           *other = plan->maps[TG_MAP_NEIGHBOUR + block].index;
    tg_row *featured = plan->maps[TG_MAP_EDGE_EVENT + block].index, edge = 0;
    double *age = plan->ports[TG_PORT_AGE + block];
    for (tg_row target = 0; target < targets; target++) {
        const tg_key pair = draft->pairs.keys[target];
        const tg_entry *entries = tg_survey_neighbours(&draft->survey, target);
        for (const tg_entry *e = entries; e < entries + fanout && e->code != TG_NO_ENTRY; e++, edge++) {
            target_of[edge] = target;
            if (to_pairs)
                other[edge] =
                    tg_distinct_add(&draft->pairs, (tg_key){e->other, keeps_time ? pair.with : e->time});
            else if (other)
                other[edge] = tg_distinct_add(&draft->nodes, (tg_key){.id = e->other});
            if (featured) featured[edge] = tg_draft_feature_of(draft, *e, pair.id);
            if (age) age[edge] = tg_clock_gap(plan->step->clock, pair.with, e->time);
        }
    }
    plan->rows[TG_DIM_EDGES + block] = edge;
    if (to_pairs) plan->rows[TG_DIM_REACHED + block] = draft->pairs.count;
    if (hop + 1 < model->hops) number_subjects(draft, block / model->hops, targets);
}
