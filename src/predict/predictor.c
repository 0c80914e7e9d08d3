#include "predict/predictor.h"

#include "graph/repeats.h"
#include "io/hdf5/identity.h"
#include "models/weights.h"
#include "predict/footprint.h"
#include "predict/indexing.h"

/* Once the data has grown, an engine is made for this many times as much, so that few are made. */
enum { GROWTH = 2 };

/* Batches then go on from the last split that is left. */
static tg_status leave_out_later_events(tg_predictor *p)
{
    const tg_data *data = &p->instance.data;
    tg_data_identity *run = &p->header.data;
    tg_event kept = 0;
    tg_status status = tg_check_run_data(&p->header, data);
    if (!status)
        status = tg_comm_agree(
            data->comm,
            data->comm->rank ? TG_OK : tg_count_events_until(&p->ids, data->dataset, p->source.until, &kept));
    if (status) return status;
    tg_comm_broadcast(data->comm, &kept, sizeof kept, 0);
    const tg_event learned = tg_max(p->header.position, run->train_end);
    if (kept < learned)
        return tg_fail(TG_BAD_INPUT, "{until} %s leaves %s events, but the model has already seen %s",
                       p->source.until, tg_count_text(kept).text, tg_count_text(learned).text);
    if (kept < run->val_end) run->val_end = run->train_end;
    if (kept < run->events) run->events = tg_max(run->val_end, learned);
    tg_dataset_narrow(data->dataset, kept, data->shape->nodes, -1, -1);
    return tg_comm_agree(data->comm, data->comm->rank ? TG_OK : tg_ids_update(&p->ids, data->dataset));
}

tg_status tg_predictor_open(tg_predictor *p, const tg_settings *settings, tg_predictor_source source,
                            const tg_comm *comm)
{
    *p = (tg_predictor){.source = source, .header = *source.header, .repeat_share = -1};
    tg_status status = tg_instance_open(&p->instance, settings, comm);
    p->instance.settings.model.answers_queries = true;
    if (settings->data.held_out_share > 0) p->instance.settings.store.index.use = TG_INDEX_NEVER;
    p->instance.data.settings.withheld_span = 0; /* nothing is fitted */

    if (!status)
        status = tg_comm_agree(comm, comm->rank ? TG_OK : tg_ids_load(&p->ids, p->instance.data.dataset));
    return status || !source.until ? status : leave_out_later_events(p);
}

void tg_predictor_destroy(tg_predictor *p)
{
    tg_replay_destroy(&p->replay);
    for (const tg_head *head = p->idle; head < p->idle + TG_HEADS; head++) {
        tg_engine_destroy(head->engine);
        tg_model_destroy(head->model);
    }
    tg_arena_release(&p->arena);
    tg_ids_destroy(&p->ids);
    tg_instance_destroy(&p->instance);
}

tg_status tg_check_run_data(const tg_checkpoint_header *header, const tg_data *data)
{
    const tg_status status = tg_identity_check(&header->data, data->dataset, data->comm);
    return status == TG_BAD_INPUT ? tg_fail(status, "%s; give the run's own with {data}", tg_message())
                                  : status;
}

/* ---- Preparing ---- */

static tg_status build(tg_predictor *p)
{
    tg_instance *in = &p->instance;
    tg_data *data = &in->data;
    const tg_predictor_source *source = &p->source;
    const tg_data_identity *run = &p->header.data;
    tg_event_summary summary;
    tg_arena arena = {0};
    bool is_runs_data = false;
    const bool skips = tg_indexing_read_summary(p, &summary, &arena, &is_runs_data);
    tg_status status = source->until || is_runs_data ? TG_OK : tg_check_run_data(&p->header, data);
    tg_dataset_add_spare_nodes(data->dataset, TG_SPARE_NODES);
    if (!status) status = tg_instance_open_device(in, true);
    if (!status) status = tg_data_split(data, &(tg_split){run->train_end, run->val_end, run->events});
    if (!status) status = tg_footprint_check(in, data->shape->events, false);
    if (!status)
        status = tg_replay_create(&p->replay, in, source->path, &p->header, tg_replay_run_end(source->header),
                                  source->increments);
    if (!status)
        status = tg_instance_build(in, (tg_data_request){data->shape->events, run->nodes,
                                                         .checkpoint = source->path,
                                                         .skipped = skips ? &summary : NULL});
    tg_arena_release(&arena);
    return status || !in->settings.trace ? status : tg_trace_start(&in->trace, data->comm);
}

static tg_status create_head(tg_predictor *p, int head)
{
    const tg_instance *in = &p->instance;
    tg_model_settings settings = tg_model_settings_for(
        &in->settings, head == TG_HEAD_OF_EMBEDDINGS ? TG_TASK_EMBED : in->settings.model.task, &in->data);
    settings.shows_evidence = head == TG_HEAD_OF_EVIDENCE;
    tg_model *model = NULL;
    tg_status status = tg_model_create(&model, &settings, in->settings.optimizer, in->backend, in->data.comm);
    if (!status && p->state == TG_PREDICTOR_LOADED)
        status = tg_weights_copy(model,
                                 p->head == TG_HEAD_OF_SCORES ? in->model : p->idle[TG_HEAD_OF_SCORES].model,
                                 in->data.comm);
    if (status)
        tg_model_destroy(model);
    else
        p->idle[head].model = model;
    return status;
}

static tg_status choose_head(tg_predictor *p, tg_predictor_use use)
{
    tg_instance *in = &p->instance;
    const int head = use == TG_TO_EMBED           ? TG_HEAD_OF_EMBEDDINGS
                     : use == TG_TO_SHOW_EVIDENCE ? TG_HEAD_OF_EVIDENCE
                                                  : TG_HEAD_OF_SCORES;
    const tg_status status = head == p->head || p->idle[head].model ? TG_OK : create_head(p, head);
    if (status || head == p->head) return status;
    p->idle[p->head] = (tg_head){in->model, in->engine};
    in->model = p->idle[head].model;
    in->engine = p->idle[head].engine;
    p->idle[p->head = head] = (tg_head){0};
    if (in->engine) tg_engine_forget_memory(in->engine);
    return TG_OK;
}

static int64_t step_events(const tg_predictor *p)
{
    return tg_max(p->replay.index.batches.largest_step, tg_data_largest_step(&p->instance.data));
}

int tg_predictor_ranking_width(const tg_predictor *p)
{
    return tg_eval_protocol_most_width(&p->instance.model->settings,
                                       tg_instance_share(&p->instance, step_events(p)));
}

double tg_predictor_repeat_share(tg_predictor *p)
{
    const tg_instance *in = &p->instance;
    if (p->repeat_share < 0)
        p->repeat_share = tg_repeat_share(&in->store.all.host, in->data.split.train_end, in->data.comm);
    return p->repeat_share;
}

/* Events that have been let go are left out, unless something has yet to be measured on them. */
static tg_status find_first_held(const tg_predictor *p, tg_event *first)
{
    const tg_instance *in = &p->instance;
    const tg_replay *r = &p->replay;
    const bool lacks_window = in->settings.data.scaling.auto_window && in->data.scaling.window <= 0;
    if (p->repeat_share < 0 || lacks_window) return TG_OK;
    return tg_retention_find_oldest(&r->retention, &in->store,
                                    r->index.batches.starts[tg_replay_settled_step(r)], first);
}

static tg_status load_store(tg_predictor *p)
{
    tg_instance *in = &p->instance;
    tg_event first = 0;
    tg_status status = find_first_held(p, &first);
    if (!status) status = tg_instance_load_store(in, first, in->data.shape->events, 0);
    if (!status && tg_predictor_retains(p)) tg_predictor_repeat_share(p);
    if (!status) status = tg_replay_load(&p->replay);
    p->has_indexed_memory = !status && tg_indexing_read_memory(p);
    if (!status && !p->has_indexed_memory) status = tg_replay_start_from_checkpoint(&p->replay);
    tg_model *scorer = p->idle[TG_HEAD_OF_SCORES].model;
    if (status || !scorer) return status;
    scorer->settings.window = in->model->settings.window;
    return tg_weights_load(scorer, p->source.path, in->data.comm);
}

/* A static cache is filled for the events that the store holds. */
static tg_status add_caches(tg_predictor *p)
{
    tg_instance *in = &p->instance;
    const tg_batch_index *index = &p->replay.index;
    const int64_t first = in->store.first ? tg_batch_index_step_of(index, in->store.first) + 1 : 0;
    const tg_batches held =
        tg_batch_index_slice(index, tg_min(first, index->batches.steps - 1), index->batches.steps);
    const tg_pass sample = tg_task_pass(&in->task, "pre-sampling", &held);
    const tg_status status =
        in->settings.cache.policy == TG_CACHE_STATIC
            ? tg_local_events_recall(&in->data.local, in->data.dataset, held.begin, in->data.comm)
            : TG_OK;
    return status ? status : tg_engine_add_caches(in->engine, &sample, 1);
}

static void drop_engine(tg_predictor *p)
{
    tg_engine_destroy(p->instance.engine);
    p->instance.engine = NULL;
}

static tg_status prepare_engine(tg_predictor *p, tg_predictor_use use)
{
    tg_instance *in = &p->instance;
    const tg_engine_settings settings = {.step_events = step_events(p),
                                         .candidates = use == TG_TO_RANK ? tg_predictor_ranking_width(p)
                                                                         : in->task.eval.width,
                                         .growth = p->has_grown ? GROWTH : 1};
    if (in->engine && tg_engine_fits(in->engine, settings.step_events, settings.candidates)) return TG_OK;
    tg_status status = tg_instance_create_engine(in, settings);
    if (!status && p->state == TG_PREDICTOR_OPEN) status = load_store(p);
    if (!status) status = add_caches(p);
    if (status) drop_engine(p);
    return status;
}

tg_status tg_predictor_prepare(tg_predictor *p, tg_predictor_use use)
{
    if (p->state == TG_PREDICTOR_BROKEN)
        return tg_fail(TG_FAILED, "an earlier failure has left the predictor incomplete; open it again");
    const bool loads = p->state == TG_PREDICTOR_OPEN;
    tg_status status = loads ? build(p) : TG_OK;
    if (!status) status = choose_head(p, use);
    if (!status) status = prepare_engine(p, use);
    if (!status && loads) status = tg_indexing_update(p);
    if (loads) p->state = status ? TG_PREDICTOR_BROKEN : TG_PREDICTOR_LOADED;
    return status;
}

tg_status tg_predictor_load_to_last(tg_predictor *p)
{
    p->instance.settings.store.index.maps = false;
    return p->state == TG_PREDICTOR_LOADED ? TG_OK : tg_predictor_prepare(p, TG_TO_SCORE);
}

static tg_status after_passes(tg_predictor *p, tg_status status)
{
    if (status) drop_engine(p);
    if (status && p->instance.store.is_incomplete) p->state = TG_PREDICTOR_BROKEN;
    return status;
}

tg_status tg_predictor_settle(tg_predictor *p, tg_event *position)
{
    return after_passes(p, tg_replay_settle(&p->replay, position));
}

tg_status tg_predictor_seek(tg_predictor *p, int64_t step)
{
    const tg_status status = tg_predictor_prepare(p, TG_TO_SCORE);
    return status ? status : after_passes(p, tg_replay_seek(&p->replay, step));
}

tg_status tg_predictor_infer(tg_predictor *p, tg_inference inference, tg_arena *arena, void **answers)
{
    tg_instance *in = &p->instance;
    tg_status status =
        inference.wants_marks ? tg_adjacency_index(&in->store.all, in->backend->host_threads) : TG_OK;
    status = tg_comm_agree(in->data.comm, status);
    status = after_passes(p, status ? status : tg_inference_run(&p->replay, inference, arena, answers));
    return status || !in->settings.trace ? status
                                         : tg_trace_write(&in->trace, in->settings.trace, in->data.comm);
}
