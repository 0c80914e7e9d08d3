#include "train/pipeline/pause.h"

#include "base/system.h"
#include "train/pipeline/stages.h"

/* ---- Voting ---- */

static bool votes_are_in(tg_pipeline *p, void *unused)
{
    (void)unused;
    return tg_shipment_poll(&p->pass->pauses->ballot);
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

    const unsigned wish = pauses->wish(pauses->context, pass->numbers.training);
    for (int reason = 0; reason < TG_REASONS; reason++) pauses->votes[reason] = (float)(wish >> reason & 1);
    tg_shipment_begin_sum(&pauses->ballot, &pauses->channel, pauses->votes, TG_REASONS);
    return 0;
}

/* ---- Coming to rest ---- */

void tg_pause_inherit(tg_pipeline *p, int64_t step)
{
    const tg_pass *pass = p->pass;
    if (!pass->pauses || !pass->numbers.training) return;
    tg_pending_land(&pass->pauses->inherited, tg_max(TG_UNDO, pass->first_step + step - 1 - pass->staleness),
                    &p->shard->memory, p->backend);
}

/* With no step admitted, plans run ahead until their rings are full. That point is the same on every rank,
 * and nothing is in flight there. */
static bool is_at_rest(tg_pipeline *p, void *unused)
{
    (void)unused;
    const tg_counts *done = &p->done;
    for (int64_t step = done->write_stored; step < done->write_sent; step++)
        if (!tg_transfer_poll(&tg_berth_of(p, step)->write)) return false;
    return done->retired == done->queued && done->write_stored >= done->queued - p->pass->staleness &&
           done->drafted == tg_min(p->steps, done->write_stored + p->slot_count) &&
           done->planned == tg_min(p->steps, done->write_stored + p->berth_count);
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
static void list_write(tg_pending *pending, int64_t step, tg_node node)
{
    if (pending->keys) {
        pending->keys[pending->count] = (tg_pending_key){step, node};
        pending->keys[pending->count + 1] = (tg_pending_key){TG_UNDO, node};
    }
    pending->count += 2;
}

static void list_writes(const tg_pipeline *p, tg_pending *pending)
{
    const tg_pending *inherited = &p->pass->pauses->inherited;
    for (int64_t i = inherited->landed; i < inherited->count; i++)
        list_write(pending, inherited->keys[i].step, inherited->keys[i].node);
    for (int64_t step = p->done.write_stored; step < p->done.write_sent; step++) {
        const tg_lookup *writes = &tg_slot_of(p, step)->plan.writes;
        const tg_key *asked = writes->route.asked;
        const tg_row *rows = writes->rows.host;
        for (tg_row i = 0; i < writes->route.theirs.total; i++)
            if (rows[i] != TG_NO_ROW)
                list_write(pending, p->pass->first_step + step,
                           asked[i].id / tg_places_per_node(p->planner.draft.from.model));
    }
}

/* Lands the pending writes one step at a time, and keeps the rows that each leaves. */
static tg_status record_writes(tg_pipeline *p, tg_pending *pending)
{
    const tg_table *table = &p->shard->memory;
    const int64_t first = p->pass->first_step;
    if (!p->pass->numbers.training || !table->width) return TG_OK;
    list_writes(p, pending);
    const tg_status status =
        tg_comm_agree(p->comm, tg_pending_create(pending, pending->count, table, p->backend));
    if (status) return status;
    list_writes(p, pending);
    tg_pending_settle(pending, &p->shard->partition);

    tg_pending inherited = p->pass->pauses->inherited; /* a copy, since they are to land again */
    tg_pending_take(pending, TG_UNDO, table, p->backend);
    for (int64_t step = tg_max(-first, p->done.queued - p->pass->staleness); step < p->done.queued; step++) {
        if (step < 0)
            tg_pending_land(&inherited, first + step, table, p->backend);
        else
            tg_transfer_store(&tg_berth_of(p, step)->write, table);
        tg_pending_take(pending, first + step, table, p->backend);
    }
    tg_backend_drain(p->backend, p->comm);
    return TG_OK;
}

tg_status tg_pause_take(tg_pipeline *p, tg_pause *pause)
{
    const tg_pauses *pauses = p->pass->pauses;
    tg_pending pending = {0};
    pause->training = p->pass->numbers.training;
    pause->pending = &pending;
    tg_status status = record_writes(p, &pending);
    const tg_recency own = p->planner.recency;
    if (p->pass->numbers.training) tg_recency_end(&p->planner.recency, p->comm);
    if (!status) status = pauses->take(pauses->context, pause);
    p->planner.recency = own;
    if (!status) tg_pending_land(&pending, TG_UNDO, &p->shard->memory, p->backend);
    tg_backend_drain(p->backend, p->comm);
    tg_pending_destroy(&pending);
    pause->pending = NULL;
    p->stage_began = tg_seconds();
    return status;
}

void tg_pause_end(tg_pipeline *p)
{
    tg_pauses *pauses = p->pass->pauses;
    if (!pauses) return;
    count_votes(p); /* a loss that isn't finite ends a pass with a ballot under way */
    if (!p->pass->numbers.training) return;
    tg_pending_destroy(&pauses->inherited);
    pauses->first_step = 0;
    pauses->loss_sum = 0;
}
