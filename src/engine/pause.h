/* Pausing a pass between two steps, to write a checkpoint or to stop, and taking it up again from one.
 *
 * A cancellation or a clock concerns one rank. So the ranks vote every few steps, without waiting, and read
 * the result in the next: all pause after the same step. A pause never changes what is computed. */
#pragma once

#include "engine/engine.h"
#include "engine/unlanded.h"

/* Why a pass should pause; a set of them has the bit 1 << reason for each. All but the first stop it. */
typedef enum { TG_CHECKPOINT_DUE, TG_TIME_IS_UP, TG_CANCELLED, TG_REASONS } tg_reason;

/* Collective. The words that complete "stopped ...", for a set of reasons that all ranks have agreed on. */
tg_line tg_reasons_text(unsigned reasons, const tg_comm *comm);

/* A pass that stands still, with the device idle. In training, every whole batch has landed. */
typedef struct {
    bool training;
    unsigned reasons;      /* none where the pass ends short of its batches' end */
    tg_pass_result so_far; /* since the pass was taken up, but for its loss, which is the epoch's */
    double loss_sum;       /* over the epoch's events */
    /* The store's table has the events before this one, which begins a batch. It has none of time slices. */
    tg_event position;
    const tg_unlanded *unlanded;
} tg_pause;

typedef struct tg_pauses {
    int64_t period; /* training pauses whenever the optimizer's steps are a multiple of this; 0 for never */
    unsigned (*reasons_to_pause)(void *context, bool training); /* this rank's reasons */
    tg_status (*take)(void *context, const tg_pause *pause);    /* collective; a failure ends the pass */
    void *context;

    /* Where the next pass of training begins. That pass puts them back to zero. */
    int64_t first_step;
    double loss_sum;
    tg_unlanded inherited;
} tg_pauses;

/* Those that only stop a pass when the client cancels the call. They borrow `comm`. */
tg_pauses tg_pauses_to_cancel(const tg_comm *comm);

/* The rest is for the engine's loop over a pass's steps, and does nothing in a pass that can't pause. */

/* Before the first step: puts the inherited writes of its batch into the write buffer. */
void tg_pause_begin(tg_engine *engine);

/* Collective, before each step. The reasons for a pause after it, in which case the next step must not be
 * admitted before the pause. */
unsigned tg_pause_vote(tg_engine *engine, int64_t step);

/* Lands the inherited writes that `step` may see. Call it before that step is admitted. */
void tg_pause_inherit(tg_engine *engine, int64_t step);

/* Collective. Brings the pipeline to rest after the steps that are queued. */
void tg_pause_settle(tg_engine *engine);

/* Collective, with an agreed status. Hands a pipeline at rest to `take`, and leaves it as it was. */
tg_status tg_pause_take(tg_engine *engine, tg_pause *pause);

/* After the pass, once the device is idle. */
void tg_pause_end(tg_engine *engine);
