#include "predict/replay.h"

#include "base/call.h"
#include "store/memory_file.h"

static tg_status list_batches(tg_replay *r)
{
    const tg_data *data = &r->instance->data;
    const tg_cuts cuts = {{r->header->position, data->split.train_end, data->split.val_end, data->split.end},
                          r->retention.starts,
                          r->retention.count};
    return tg_batch_index_update(&r->index, cuts, data);
}

tg_status tg_replay_create(tg_replay *r, tg_instance *instance, const char *path,
                           const tg_checkpoint_header *header, const tg_increment_settings *increments)
{
    *r = (tg_replay){instance, path, .header = header};
    const tg_status status =
        increments ? tg_retention_find(&r->retention, increments, path, header, &instance->data) : TG_OK;
    return status ? status : list_batches(r);
}

void tg_replay_destroy(tg_replay *r)
{
    tg_checkpoint_close(r->file, TG_OK);
    tg_undo_log_destroy(&r->undo_log);
    tg_batch_index_destroy(&r->index);
    tg_retention_destroy(&r->retention);
}

static int64_t checkpoint_step(const tg_replay *r)
{
    return tg_batch_index_step_of(&r->index, r->header->position);
}

int64_t tg_replay_first_new_step(const tg_replay *r)
{
    const int64_t step = checkpoint_step(r);
    return step ? tg_batches_end_step(&r->index.batches, step - 1) : 0;
}

/* ---- Going back ---- */

static tg_status check_unchanged(const tg_replay *r)
{
    tg_checkpoint_header now;
    tg_status status = tg_checkpoint_read_header(&now, r->path, r->instance->data.comm);
    if (!status && (now.steps != r->header->steps || now.position != r->header->position ||
                    now.data.fingerprint != r->header->data.fingerprint ||
                    !json_equal(now.settings, r->header->settings)))
        status = tg_fail(TG_FAILED, "%s has been replaced since it was opened; open it again", r->path);
    tg_checkpoint_header_release(&now);
    return status;
}

tg_status tg_replay_load(tg_replay *r)
{
    const tg_comm *comm = r->instance->data.comm;
    tg_status status = tg_checkpoint_verify(r->path, comm, NULL);
    if (!status) status = tg_checkpoint_open(&r->file, r->path, comm);
    if (r->file) tg_checkpoint_suspend(r->file);
    if (!status) status = tg_instance_restore(r->instance, r->path, r->header->data.nodes);
    if (!status) status = check_unchanged(r);
    if (!status) r->origin = TG_MEMORY_FROM_CHECKPOINT;
    r->step = checkpoint_step(r);
    return status;
}

static tg_status restore_memory(tg_replay *r)
{
    tg_checkpoint_resume(r->file);
    const tg_status status = tg_memory_load(&r->instance->store, r->file, r->header->data.nodes);
    tg_checkpoint_suspend(r->file);
    tg_engine_forget_memory(r->instance->engine);
    r->origin = status ? TG_MEMORY_UNKNOWN : TG_MEMORY_FROM_CHECKPOINT;
    r->step = checkpoint_step(r);
    return status;
}

/* The steps from this one on are written under the undo log. */
static int64_t undoable_step(const tg_replay *r)
{
    return tg_max(tg_batch_index_last(&r->index),
                  r->origin == TG_MEMORY_FROM_CHECKPOINT ? checkpoint_step(r) : 0);
}

static void undo_last_batch(tg_replay *r)
{
    const tg_instance *in = r->instance;
    if (!r->origin || r->step <= undoable_step(r)) return;
    tg_undo_log_roll_back(&r->undo_log, &in->store.memory, in->store.comm);
    if (in->engine) tg_engine_forget_memory(in->engine);
    r->step = undoable_step(r);
}

tg_status tg_replay_update(tg_replay *r)
{
    undo_last_batch(r);
    const tg_status status = tg_retention_update(&r->retention, &r->instance->data);
    return status ? status : list_batches(r);
}

/* Puts the memory at `step` or before it. */
static tg_status rewind_to(tg_replay *r, int64_t step)
{
    const bool is_new = step >= tg_replay_first_new_step(r);
    if (r->step > step) undo_last_batch(r);
    if (r->step <= step && r->origin == (is_new ? TG_MEMORY_FROM_CHECKPOINT : TG_MEMORY_FROM_START))
        return TG_OK;
    if (is_new) return restore_memory(r);
    tg_store_clear_memory(&r->instance->store);
    tg_engine_forget_memory(r->instance->engine);
    r->origin = TG_MEMORY_FROM_START;
    r->step = 0;
    return TG_OK;
}

/* ---- Going on ---- */

int64_t tg_replay_limit(const tg_replay *r, int64_t step)
{
    const tg_batches *batches = &r->index.batches;
    const tg_event release = tg_retention_next(&r->retention, batches->starts[step]);
    const int64_t end = release < 0
                            ? batches->steps
                            : tg_batches_end_step(batches, tg_batch_index_step_of(&r->index, release) - 1);
    return step < undoable_step(r) ? tg_min(end, undoable_step(r)) : end;
}

static tg_status begin_undo_log(tg_replay *r)
{
    const tg_instance *in = r->instance;
    const tg_table *memory = &in->store.memory;
    const int64_t events = r->index.batches.end - r->index.batches.starts[r->step];
    const int64_t nodes = tg_min(memory->count, events * tg_places_per_event(&in->model->settings));
    tg_engine_set_undo_log(in->engine, &r->undo_log, false);
    return tg_comm_agree(in->store.comm,
                         tg_undo_log_reset(&r->undo_log, nodes, memory->width, false, in->backend));
}

tg_status tg_replay_run(tg_replay *r, const tg_pass *pass, int64_t written)
{
    const tg_instance *in = r->instance;
    const bool is_last = in->store.memory.width && r->step == undoable_step(r) && written > r->step;
    tg_status status = is_last ? begin_undo_log(r) : TG_OK;
    if (!status) status = tg_engine_run(in->engine, pass, NULL);
    tg_engine_set_undo_log(in->engine, NULL, false);
    if (status) r->origin = TG_MEMORY_UNKNOWN;
    if (in->store.memory.width) r->step = written;
    return status;
}

/* A cancellation would leave the store incomplete. */
static tg_status retain(tg_replay *r, int64_t step)
{
    tg_call_current()->is_atomic = true;
    const tg_status status =
        tg_retention_apply(&r->retention, &r->instance->store, r->index.batches.starts[step]);
    tg_call_current()->is_atomic = false;
    return status;
}

tg_status tg_replay_seek(tg_replay *r, int64_t step)
{
    if (!r->instance->store.memory.width) return retain(r, step);
    tg_status status = rewind_to(r, step);
    while (!status && r->step < step) {
        const int64_t end = tg_min(step, tg_replay_limit(r, r->step));
        const tg_batches batches = tg_batch_index_slice(&r->index, r->step, end);
        const tg_pass pass = tg_task_pass(&r->instance->task, "catching up", &batches);
        status = retain(r, r->step);
        if (!status) status = tg_replay_run(r, &pass, end);
    }
    return status ? status : retain(r, step);
}
