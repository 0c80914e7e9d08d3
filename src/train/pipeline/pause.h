/* Pausing a pass between two steps, to write a checkpoint or to stop, and taking it up again from one.
 *
 * A signal or a clock concerns one rank. So the ranks vote in each step, without waiting, and read the result
 * in the next: all pause after the same step. A pause never changes what is computed. */
#pragma once

#include "train/pipeline/pending.h"
#include "train/pipeline/pipeline.h"

/* Why a pass should pause; a set of them has the bit 1 << reason for each. All but the first stop the run. */
typedef enum { TG_CHECKPOINT_DUE, TG_TIME_IS_UP, TG_GOT_SIGUSR1, TG_GOT_SIGTERM, TG_REASONS } tg_reason;

/* A pass that stands still, with the device idle. In training, every whole batch has landed. */
typedef struct {
    bool training;
    unsigned reasons;      /* none where the pass ends short of its split's end */
    tg_pass_result so_far; /* since the pass was taken up, but for its loss, which is the epoch's */
    double loss_sum;       /* over the epoch's events */
    tg_event position;     /* the memory has the events before this one, which begins a batch */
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

    tg_channel channel;
    tg_comm_request vote_request;
    float votes[TG_REASONS];
} tg_pauses;

/* The rest is for the loop over a pass's steps, and does nothing in a pass without tg_pauses. */

/* Before the first step: puts the inherited writes of its batch into the write buffer. */
void tg_pause_begin(tg_pipeline *pipeline);

/* Collective, before each step. The reasons for a pause after it, in which case the next step must not be
 * admitted before the pause. */
unsigned tg_pause_vote(tg_pipeline *pipeline, int64_t step);

/* Lands the inherited writes that `step` may see. Call it before that step is admitted. */
void tg_pause_inherit(tg_pipeline *pipeline, int64_t step);

/* Collective. Brings the pipeline to rest after the steps that are queued. */
void tg_pause_settle(tg_pipeline *pipeline);

/* Collective, with an agreed status. Hands a pipeline at rest to `take`, and leaves it as it was. */
tg_status tg_pause_take(tg_pipeline *pipeline, tg_pause *pause);

/* After the pass, once the device is idle. */
void tg_pause_end(tg_pipeline *pipeline);
