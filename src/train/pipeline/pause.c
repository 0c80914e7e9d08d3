#include "train/pipeline/pause.h"

#include "base/system.h"
#include "train/pipeline/stages.h"

/* ---- Voting ---- */

static bool votes_are_in(tg_pipeline *p, void *unused)
{
    (void)unused;
    return tg_comm_request_poll(&p->pass->pauses->vote_request);
}

static unsigned count_votes(tg_pipeline *p)
{
    float *votes = p->pass->pauses->votes;
    unsigned reasons = 0;
    tg_await(p, votes_are_in, NULL, TG_STAGE_WAIT, "the other ranks' votes on a checkpoint");
    for (int reason = 0; reason < TG_REASONS; reason++) {
        reasons |= (unsigned)(votes[reason] > 0) << reason;
        votes[reason] = 0;
    }
    return reasons;
}

unsigned tg_pause_vote(tg_pipeline *p, int64_t step)
{
    const tg_pass *pass = p->pass;
    tg_pauses *pauses = pass->pauses;
    if (!pauses) return 0;
    unsigned reasons = count_votes(p);
    if (step + 1 == pass->max_steps || pass->first_step + step + 1 == pass->batches->steps) return 0;
    if (pass->numbers.training && pauses->period && (pass->steps_before + step + 1) % pauses->period == 0)
        reasons |= 1U << TG_CHECKPOINT_DUE;
    if (reasons) return reasons;

    const unsigned reasons_to_pause = pauses->reasons_to_pause(pauses->context, pass->numbers.training);
    for (int reason = 0; reason < TG_REASONS; reason++)
        pauses->votes[reason] = (float)(reasons_to_pause >> reason & 1);
    tg_allreduce_begin(&pauses->vote_request, &pauses->channel, pauses->votes, TG_REASONS);
    return 0;
}

/* ---- Going on, and coming to rest ---- */

static int places_per_node(const tg_pipeline *p)
{
    return tg_places_per_node(p->planner.builder.from.model);
}

/* In the epoch: the batch of one of the pass's steps. */
static int64_t batch_of(const tg_pipeline *p, int64_t step)
{
    return tg_batches_number(p->pass->batches, p->pass->first_step + step);
}

void tg_pause_begin(tg_pipeline *p)
{
    const tg_pass *pass = p->pass;
    if (!pass->pauses || !pass->numbers.training || !p->buffers_writes) return;
    const tg_pending *buffered = &pass->pauses->inherited.buffered;
    if (!buffered->count) return;
    tg_batch_writes *writes = tg_pass_open_batch(p, 0, pass->batches->largest_batch);
    for (int64_t i = 0; i < buffered->count; i++) {
        const tg_pending_key key = buffered->keys[i];
        tg_distinct_add(&writes->places, (tg_key){.id = places_per_node(p) * key.node + key.batch});
        buffered->places[i] = places_per_node(p) * buffered->places[i] + (tg_row)key.batch;
    }
    const size_t count = (size_t)buffered->count;
    tg_backend_copy_now(p->backend, p->comm, writes->targets, buffered->places, count * sizeof(tg_row));
    tg_backend_copy_now(p->backend, p->comm, writes->rows.rows, buffered->rows,
                        count * (size_t)writes->rows.width * sizeof(float));
}

void tg_pause_inherit(tg_pipeline *p, int64_t step)
{
    const tg_pass *pass = p->pass;
    if (!pass->pauses || !pass->numbers.training) return;
    tg_pending_land(&pass->pauses->inherited.pending,
                    tg_max(TG_UNDO, batch_of(p, step) - 1 - pass->staleness), &p->shard->memory, p->backend);
}

/* With no step admitted, plans run ahead until their rings are full. That point is the same on every rank,
 * and nothing is in flight there. */
static bool is_at_rest(tg_pipeline *p, void *unused)
{
    (void)unused;
    const tg_counts *done = &p->done;
    for (int64_t step = done->write_stored; step < done->write_sent; step++)
        if (p->buffers_writes || !tg_transfer_poll(&tg_buffers_of(p, step)->write)) return false;
    return done->retired == done->queued &&
           done->batches_landed >= done->batches_asked - p->pass->staleness &&
           done->built == tg_min(p->steps, done->write_stored + p->slot_count) &&
           done->planned == tg_min(p->steps, done->write_stored + p->buffer_count);
}

void tg_pause_settle(tg_pipeline *p)
{
    tg_pause_inherit(p, p->done.queued);
    tg_await(p, is_at_rest, NULL, TG_STAGE_WAIT, "the steps before a checkpoint");
    tg_backend_drain(p->backend, p->comm);
    tg_stages_enter(p, TG_STAGE_WAIT);
}

/* ---- Pending writes ---- */

/* Counts a write and its undoing, and lists them once there is room. */
static void list_write(tg_pending *pending, int64_t batch, tg_node node)
{
    if (pending->keys) {
        pending->keys[pending->count] = (tg_pending_key){batch, node};
        pending->keys[pending->count + 1] = (tg_pending_key){TG_UNDO, node};
    }
    pending->count += 2;
}

/* A whole batch that hasn't landed is in the write buffer; or else it is one step, which has its rows. */
static void list_batch(const tg_pipeline *p, int64_t batch, tg_pending *pending)
{
    if (p->buffers_writes) {
        const tg_distinct *places = &tg_write_buffer_of(&p->write_buffer, batch)->places;
        for (tg_row i = 0; i < places->count; i++)
            list_write(pending, batch_of(p, 0) + batch, places->keys[i].id / places_per_node(p));
        return;
    }
    const tg_lookup *writes = &tg_slot_of(p, batch)->plan.writes;
    const tg_key *asked = writes->route.asked;
    const tg_row *rows = writes->rows.host;
    for (tg_row i = 0; i < writes->route.theirs.total; i++)
        if (rows[i] != TG_NO_ROW)
            list_write(pending, batch_of(p, 0) + batch, asked[i].id / places_per_node(p));
}

static void land_batch(const tg_pipeline *p, int64_t batch)
{
    if (p->buffers_writes)
        tg_batch_writes_land(tg_write_buffer_of(&p->write_buffer, batch), &p->shard->memory, p->backend);
    else
        tg_transfer_store(&tg_buffers_of(p, batch)->write, &p->shard->memory);
}

static void list_writes(const tg_pipeline *p, tg_pending *pending)
{
    const tg_pending *inherited = &p->pass->pauses->inherited.pending;
    for (int64_t i = inherited->landed; i < inherited->count; i++)
        list_write(pending, inherited->keys[i].batch, inherited->keys[i].node);
    for (int64_t batch = p->done.batches_landed; batch < p->done.batches_asked; batch++)
        list_batch(p, batch, pending);
}

/* Lands the pending writes one batch at a time, and keeps the rows that each leaves. */
static tg_status record_pending(tg_pipeline *p, tg_pending *pending)
{
    const tg_table *table = &p->shard->memory;
    const int64_t first = batch_of(p, 0), end = p->done.batches_asked;
    list_writes(p, pending);
    const tg_status status =
        tg_comm_agree(p->comm, tg_pending_create(pending, pending->count, table->width, p->backend));
    if (status) return status;
    list_writes(p, pending);
    tg_pending_settle(pending, &p->shard->partition);

    tg_pending inherited = p->pass->pauses->inherited.pending; /* a copy, since they are to land again */
    tg_pending_take(pending, TG_UNDO, table, p->backend);
    for (int64_t batch = tg_max(-first, end - p->pass->staleness); batch < end; batch++) {
        if (batch < 0)
            tg_pending_land(&inherited, first + batch, table, p->backend);
        else
            land_batch(p, batch);
        tg_pending_take(pending, first + batch, table, p->backend);
    }
    tg_backend_drain(p->backend, p->comm);
    return TG_OK;
}

/* The writes so far of a batch that has more steps to come. */
static tg_status record_buffered(tg_pipeline *p, tg_pending *buffered)
{
    const tg_batch_writes *writes = tg_write_buffer_of(&p->write_buffer, p->done.batches_asked);
    const tg_row count = writes->batch == p->done.batches_asked ? writes->places.count : 0;
    const tg_status status =
        tg_comm_agree(p->comm, tg_pending_create(buffered, count, writes->rows.width, p->backend));
    if (status || !count) return status;
    for (; buffered->count < count; buffered->count++) {
        const int64_t place = writes->places.keys[buffered->count].id;
        buffered->keys[buffered->count] =
            (tg_pending_key){place % places_per_node(p), place / places_per_node(p)};
    }
    tg_backend_copy_now(p->backend, p->comm, buffered->rows, writes->rows.rows,
                        (size_t)count * (size_t)writes->rows.width * sizeof(float));
    return TG_OK;
}

static tg_status record_writes(tg_pipeline *p, tg_unlanded *unlanded)
{
    if (!p->pass->numbers.training || !p->shard->memory.width) return TG_OK;
    const tg_status status = record_pending(p, &unlanded->pending);
    return status || !p->buffers_writes ? status : record_buffered(p, &unlanded->buffered);
}

tg_status tg_pause_take(tg_pipeline *p, tg_pause *pause)
{
    const tg_pass *pass = p->pass;
    tg_unlanded unlanded = {0};
    pause->training = pass->numbers.training;
    pause->position = tg_batches_start(
        pass->batches, tg_batches_first_step(pass->batches, pass->first_step + p->done.queued));
    pause->unlanded = &unlanded;
    tg_status status = record_writes(p, &unlanded);
    const tg_stale_reads own = p->planner.stale_reads;
    if (pass->numbers.training) tg_stale_reads_end(&p->planner.stale_reads, p->comm);
    if (!status) status = pass->pauses->take(pass->pauses->context, pause);
    p->planner.stale_reads = own;
    if (!status) tg_pending_land(&unlanded.pending, TG_UNDO, &p->shard->memory, p->backend);
    tg_backend_drain(p->backend, p->comm);
    tg_unlanded_destroy(&unlanded);
    pause->unlanded = NULL;
    p->stage_began = tg_seconds();
    return status;
}

void tg_pause_end(tg_pipeline *p)
{
    tg_pauses *pauses = p->pass->pauses;
    if (!pauses) return;
    count_votes(p); /* a loss that isn't finite can end a pass during a vote */
    if (!p->pass->numbers.training) return;
    tg_unlanded_destroy(&pauses->inherited);
    pauses->first_step = 0;
    pauses->loss_sum = 0;
}
