/* An instance that learns: its optimizer's progress, its staleness, and its passes of training. It writes no
 * file but the checkpoints that it is asked for. Whatever returns a status is collective, and the ranks agree
 * on it.
 */
#pragma once

#include "engine/pause.h"
#include "predict/instance.h"
#include "train/schedule.h"
#include "train/timer.h"

/* What the options of training resolve to. */
typedef struct {
    tg_settings common;
    tg_optimizing_settings optimizing;
    tg_logging_settings logging;
    tg_timer_settings timer;
    int64_t epochs, patience, max_steps; /* the last two are 0 for no limit */
    int time_slices;                     /* of its epochs; at least 1 */
    uint64_t seed;
    double time_jitter;
    const char *init; /* a file of starting weights, or NULL */
    bool trusts_features, saves_scores;

    bool chooses_staleness;
    int64_t staleness;     /* unless it chooses */
    int64_t max_staleness; /* that it may choose; negative for k_max */
} tg_training_settings;

typedef struct {
    int64_t asked; /* as given, or as it was chosen */
    int in_effect; /* no more than an epoch has steps */
    bool automatic;
    int limit;               /* k_max, if it is automatic */
    tg_stage_times measured; /* zero unless the stages were timed */
} tg_staleness;

typedef struct {
    tg_instance instance;
    tg_training_settings settings;
    tg_contents contents; /* of the data */
    tg_monitor monitor;
    tg_schedule schedule;
    tg_staleness staleness;
    int64_t steps;     /* that the optimizer has taken */
    bool took_weights; /* some came from the file of starting weights */
} tg_trainer;

/* Which part of the data set a trainer has. Zeroed, that is all, split by the settings' rule. */
typedef struct {
    const tg_split *split;            /* it has only the events of this split */
    const tg_checkpoint_header *from; /* or, those of the checkpoint that it is to go on from, */
    const char *checkpoint;           /* which is here */
    bool lists_devices;
} tg_trainer_scope;

/* Checks the data, and loads this rank's part and the starting weights. `trainer` must stay where it is.
 * Destroy it whatever the status; a zeroed one too. */
tg_status tg_trainer_create(tg_trainer *trainer, const tg_training_settings *settings, tg_trainer_scope scope,
                            const tg_comm *comm);
void tg_trainer_destroy(tg_trainer *trainer);

/* The part of a data set that a trainer's store begins with, and how far it may grow. */
typedef struct {
    tg_event first, end;
    int64_t most_held, largest_step; /* 0 if it doesn't grow */
} tg_trainer_extent;

/* The middle of that set-up, for a caller that opens and splits the instance's data itself. It loads no
 * weights. The statistics of `checkpoint` hold, unless it is NULL. */
tg_status tg_trainer_build(tg_trainer *trainer, const char *checkpoint, tg_trainer_extent extent);

/* Clears the optimizer, and gives the model its starting weights. */
tg_status tg_trainer_start(tg_trainer *trainer);

/* The pass of training over an epoch, counted from 1, which a caller may point at other batches. */
tg_pass tg_trainer_pass(tg_trainer *trainer, int64_t epoch, const char *label);

/* Runs such a pass, and counts its steps. */
tg_status tg_trainer_learn(tg_trainer *trainer, const tg_pass *pass, tg_pass_result *result);

/* An epoch from its start, or from a later step; or as much of it as the most steps leave room for. The first
 * finds the memory empty. A whole one leaves in the store's table the memory that validation starts with. */
tg_status tg_trainer_train_epoch(tg_trainer *trainer, int64_t epoch, int64_t first_step,
                                 tg_pass_result *result);

/* The reverse, from a verified checkpoint. */
tg_status tg_trainer_resume(tg_trainer *trainer, const char *path, const tg_checkpoint_header *header);

static inline bool tg_trainer_learns(const tg_trainer *trainer)
{
    return trainer->instance.model->program.trained_count > 0;
}
