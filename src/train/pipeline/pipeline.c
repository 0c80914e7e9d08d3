/* The pipeline's buffers and channels. */
#include "train/pipeline/stages.h"

#include <assert.h>
#include <stdlib.h>

#include "base/system.h"

/* Beyond the staleness: the current step, the next one, and two that the host may be ahead of a device. The
 * ring is even, so that it turns with that of the inputs and a replaying backend meets the fewest sets of
 * addresses. */
static int buffers_for(int staleness)
{
    return (int)tg_round_up(staleness + 4, 2);
}

static void create_channels(tg_pipeline *p)
{
    p->alone = (tg_comm){.size = 1, .host_size = 1};
    p->feature_channel.backend = p->read_channel.backend = p->write_channel.backend = p->backend;
    tg_channel_create(&p->sample_channel, p->comm, "sample");
    tg_channel_create(&p->fetch_plan_channel, p->comm, "order features");
    tg_channel_create(&p->feature_channel.channel, p->comm, "fetch features");
    tg_channel_create(&p->read_channel.channel, p->comm, "fetch memory");
    tg_channel_create(&p->gradient_channel, p->comm, "gradients");
    tg_channel_create(&p->write_channel.channel, p->comm, "write memory");
    tg_channel_create(&p->file_channel, &p->alone, "features on disk");
}

static void create_inputs(tg_pipeline *p, tg_inputs *inputs, const tg_pipeline_settings *s,
                          tg_workspace *workspace)
{
    const tg_model_settings *model = s->from.model;
    const tg_capacity *capacity = s->from.capacity;
    const int widths[] = {[TG_EDGE_FEATURES] = tg_packed_words(model->edge_dim, model->edge_element),
                          [TG_NODE_FEATURES] = tg_packed_words(model->node_dim, model->node_element)};
    for (int kind = 0; kind < TG_FEATURE_KINDS; kind++)
        tg_transfer_create(&inputs->of[kind], &p->feature_channel, widths[kind], capacity->features[kind],
                           s->features_on_disk, workspace);
    tg_transfer_create(&inputs->of[TG_INPUT_MEMORY], &p->read_channel, s->memory.width,
                       capacity->rows[TG_DIM_NODES], false, workspace);
    tg_transfer_create(&inputs->of[TG_INPUT_SIMILAR], &p->read_channel, model->mitigate ? s->memory.width : 0,
                       capacity->rows[TG_DIM_SIMILAR], false, workspace);
}

static void create_rings(tg_pipeline *p, const tg_pipeline_settings *s, tg_workspace *workspace)
{
    const tg_capacity *capacity = s->from.capacity;
    tg_channel *for_features = s->features_on_disk ? &p->file_channel : &p->fetch_plan_channel;
    for (int i = 0; i < p->most_slots; i++)
        tg_plan_create(&p->slots[i].plan, capacity, &p->sample_channel, for_features, workspace);
    for (tg_step_buffers *buffers = p->buffer_ring; buffers < p->buffer_ring + p->most_buffers; buffers++) {
        if (p->backend->separate)
            buffers->plan_block = tg_arena_take(&workspace->device, 1, p->slots->plan.block_bytes);
        buffers->outputs = tg_workspace_mirror(
            workspace, capacity->rows[TG_DIM_EVENTS],
            (size_t)tg_outputs_per_event(capacity->model, capacity->candidates) * sizeof(float));
        buffers->loss = tg_arena_take(&workspace->pinned, 1, sizeof(float));
        tg_transfer_create(&buffers->write, &p->write_channel, s->memory.part_width,
                           capacity->rows[TG_DIM_WRITES], false, workspace);
        buffers->buffer_index = tg_arena_take(
            &workspace->pinned, (int64_t)capacity->rows[TG_DIM_WRITES] * p->comm->size, sizeof(tg_row));
    }
    for (int i = 0; i < TG_COUNT(p->inputs); i++) create_inputs(p, &p->inputs[i], s, workspace);
}

tg_status tg_pipeline_create(tg_pipeline **pipeline, const tg_pipeline_settings *settings,
                             tg_program *program, tg_workspace *workspace, const tg_comm *comm)
{
    const tg_plan_sources *from = &settings->from;
    tg_backend *backend = workspace->backend;
    tg_pipeline *p = *pipeline = malloc(sizeof *p);
    if (!p) tg_comm_abort(comm, tg_fail(TG_FAILED, "out of memory"));
    *p = (tg_pipeline){.comm = comm,
                       .backend = backend,
                       .program = program,
                       .shard = from->shard,
                       .local = settings->local,
                       .scalers = settings->scalers,
                       .trace = settings->trace};
    create_channels(p);
    tg_planner_create(&p->planner, from, &p->sample_channel, workspace);
    tg_feature_planner_create(&p->feature_planner, from->shard, from->capacity, program, &p->feature_channel,
                              workspace);

    const bool may_look_ahead =
        settings->cache == TG_CACHE_LOOKAHEAD && (from->model->edge_dim || from->model->node_dim);
    p->buffer_count = p->most_buffers = buffers_for(settings->max_staleness);
    p->slot_count = p->most_slots = p->most_buffers + (may_look_ahead ? TG_LOOKAHEAD_STEPS : 0);
    p->slots = tg_arena_take(&workspace->host, p->most_slots, sizeof *p->slots);
    p->buffer_ring = tg_arena_take(&workspace->host, p->most_buffers, sizeof *p->buffer_ring);
    if (p->slots && p->buffer_ring) create_rings(p, settings, workspace);
    const tg_status status = tg_workspace_status(workspace, "a step (lower --batch-size, --fanout or --dim)");
    if (status || !p->slots || !p->buffer_ring) return status;

    int count = 0;
    tg_plan_attach(&p->slots->plan,
                   backend->separate ? p->buffer_ring->plan_block : p->slots->plan.block.host);
    tg_pipeline_bind(p, 0, from->capacity->rows);
    const tg_op *ops = tg_program_ops(program, 0, TG_PHASES - 1, &count);
    return backend->prepare(backend, ops, count);
}

void tg_pipeline_destroy(tg_pipeline *p)
{
    if (!p) return;
    tg_channel *const channels[] = {
        &p->sample_channel,       &p->fetch_plan_channel, &p->feature_channel.channel,
        &p->read_channel.channel, &p->gradient_channel,   &p->write_channel.channel,
        &p->file_channel};
    for (int i = 0; i < TG_COUNT(channels); i++) tg_channel_destroy(channels[i]);
    tg_write_buffer_destroy(&p->write_buffer);
    free(p);
}

tg_fetcher *tg_pipeline_fetcher(tg_pipeline *p, tg_feature_kind kind)
{
    return &p->feature_planner.fetchers[kind];
}

const tg_stale_reads *tg_pipeline_stale_reads(const tg_pipeline *p)
{
    return &p->planner.stale_reads;
}

void tg_pipeline_bind(tg_pipeline *p, int64_t step, const tg_row *rows)
{
    const tg_transfer *inputs = tg_inputs_of(p, step)->of;
    const tg_step_buffers *buffers = tg_buffers_of(p, step);
    void *ports[TG_PORTS] = {[TG_PORT_NODE_FEATURES] = inputs[TG_NODE_FEATURES].mine.device,
                             [TG_PORT_EDGE_FEATURES] = inputs[TG_EDGE_FEATURES].mine.device,
                             [TG_PORT_NODE_SCALING] = p->scalers[TG_NODE_FEATURES].table,
                             [TG_PORT_EDGE_SCALING] = p->scalers[TG_EDGE_FEATURES].table,
                             [TG_PORT_MEMORY] = inputs[TG_INPUT_MEMORY].mine.device,
                             [TG_PORT_SIMILAR_MEMORY] = inputs[TG_INPUT_SIMILAR].mine.device,
                             [TG_PORT_WRITES] = buffers->write.mine.device,
                             [TG_PORT_OUTPUTS] = buffers->outputs.device};
    if (tg_reads_in_place(&p->planner.builder.from))
        ports[TG_PORT_EDGE_FEATURES] = p->shard->features[TG_EDGE_FEATURES].rows;
    tg_plan_ports(&tg_slot_of(p, step)->plan, ports);
    tg_program_bind(p->program, rows, ports);
}

void tg_pipeline_forget_memory(tg_pipeline *p)
{
    p->memory_end = -1;
}

void tg_pass_begin(tg_pipeline *p, const tg_pass *pass, tg_pass_result *result)
{
    const tg_event begin = tg_batches_start(pass->batches, pass->first_step);
    *result = (tg_pass_result){.end = begin};
    p->pass = pass;
    p->result = result;
    p->buffer_count = buffers_for(pass->staleness);
    p->slot_count =
        p->buffer_count + (tg_feature_planner_looks_ahead(&p->feature_planner) ? TG_LOOKAHEAD_STEPS : 0);
    assert(p->buffer_count <= p->most_buffers && p->slot_count <= p->most_slots);
    p->steps = pass->scoring ? pass->scoring->steps
                             : tg_min(pass->max_steps, pass->batches->steps - pass->first_step);
    tg_net_set_candidates(p->program->net, pass->scoring ? pass->scoring->width : pass->candidates);
    p->done = (tg_counts){0};
    p->buffers_writes = pass->batches->divided && p->shard->memory.width;
    p->flushing = false;
    p->bad_step = -1;
    p->stage = TG_STAGE_TRAIN;
    p->stage_began = tg_seconds();
    if (pass->numbers.training) tg_stale_reads_begin(&p->planner.stale_reads);
    if (pass->numbers.training || begin != p->memory_end) tg_similar_planner_forget(&p->planner.similar);
}

static int64_t most_places(const tg_pipeline *p, int64_t events)
{
    const tg_model_settings *model = p->planner.builder.from.model;
    return tg_min(events * tg_places_per_event(model),
                  (int64_t)p->shard->memory.count * tg_places_per_node(model));
}

/* A batch is stored only after the one that is staleness + 1 before it has landed. */
tg_status tg_pass_prepare_writes(tg_pipeline *p)
{
    if (!p->buffers_writes) return TG_OK;
    const tg_batches *batches = p->pass->batches;
    const int64_t count = tg_batches_number(batches, batches->steps) - tg_batches_number(batches, 0);
    return tg_comm_agree(p->comm,
                         tg_write_buffer_reset(&p->write_buffer, 1 + (int)tg_min(p->pass->staleness, count),
                                               most_places(p, batches->largest_batch),
                                               p->buffer_ring->write.width, p->backend));
}

tg_batch_writes *tg_pass_open_batch(tg_pipeline *p, int64_t batch, int64_t events)
{
    return tg_write_buffer_open(&p->write_buffer, batch, most_places(p, events));
}
