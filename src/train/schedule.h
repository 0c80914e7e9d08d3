/* The settings of the optimizer, and the schedule of its learning rate. */
#pragma once

#include "comm/comm.h"
#include "nn/program.h"

typedef enum {
    TG_SCHEDULE_CONSTANT,
    TG_SCHEDULE_LINEAR,
    TG_SCHEDULE_COSINE,
    TG_SCHEDULE_COSINE_RESTARTS,
    TG_SCHEDULE_POLYNOMIAL,
    TG_SCHEDULE_STEP,
    TG_SCHEDULE_EXPONENTIAL,
    TG_SCHEDULE_PLATEAU
} tg_schedule_kind;
extern const char *const tg_schedule_names[];

/* api/training_options.c says what each means. 0 is "not given", except where that is negative. */
typedef struct {
    int optimizer;
    double rate, momentum, clip_norm;
    double weight_decay; /* negative: not given */
    bool nesterov;

    int schedule;  /* a tg_schedule_kind */
    double warmup; /* negative: not given */
    double min_rate, power, decay_factor, decay_every;
    int64_t schedule_steps, cycles;
    int64_t plateau_patience; /* negative: not given */
} tg_optimizing_settings;

/* Refuses what the option table can't. */
tg_status tg_optimizing_check(const tg_optimizing_settings *settings);

tg_optimizer tg_optimizer_of(const tg_optimizing_settings *settings);

/* All that a schedule remembers, which only `plateau` looks at. It starts as zeros. */
typedef struct {
    double best;        /* validation metric */
    int64_t epochs;     /* that it has been told of */
    int64_t bad_epochs; /* since the best one, or since the last reduction */
    int64_t reductions; /* of the rate */
} tg_schedule_state;

/* Tells the state of one more epoch, by a validation metric of which higher is better. */
void tg_schedule_update(tg_schedule_state *state, const tg_optimizing_settings *settings, double metric);

/* All that a step's rate depends on, apart from its number. */
typedef struct {
    const tg_optimizing_settings *settings;
    int64_t steps, epoch_steps; /* of the whole run, and of one epoch */
    tg_schedule_state state;
} tg_schedule;

/* The rate of the step that follows `taken` others. */
double tg_schedule_rate(const tg_schedule *schedule, int64_t taken);

/* After how many epochs an exponential schedule is down to that share of its peak; infinity for any other,
 * and for one that a warm-up of a count of steps delays or a floor ends. */
double tg_schedule_epochs_until(const tg_optimizing_settings *settings, double share);

/* Sets the numbers that the optimizer reads in that step, under a tg_schedule: a pass's `set_rate`. */
void tg_schedule_fill(const void *context, int64_t taken, tg_step *step);

/* Notes each option that will have no effect, in a run with that `patience`. */
void tg_schedule_advise(const tg_schedule *schedule, int64_t patience, const tg_comm *comm);
