/* When a run writes a checkpoint, and when it stops early: the clock, and the client's wish. Not collective.
 */
#pragma once

#include "base/status.h"

typedef struct {
    int64_t checkpoint_steps;  /* 0: none by steps */
    double checkpoint_minutes; /* likewise */
    const char *time_limit;    /* for tg_duration_parse; NULL is the end of any SLURM job */
} tg_timer_settings;

/* Seconds, a number with the unit s, m, h or d, or one of SLURM's forms with ':' or '-'. 0 is no limit. */
tg_status tg_duration_parse(const char *text, double *seconds);

/* One rank's clock. Times are those of tg_seconds. */
typedef struct {
    double began;
    double deadline, notice; /* the job's end, or infinity; and how long before it to stop in any case */
    double period, saved;    /* between checkpoints; and when the latest was written */
    double longest_save, latest_step, asked;
} tg_timer;

/* For a job that `began` then. SLURM_JOB_END_TIME shortens its time. */
tg_status tg_timer_start(tg_timer *timer, const tg_timer_settings *settings, double began);

/* Call when a checkpoint that `began` then is written. */
void tg_timer_saved(tg_timer *timer, double began);

/* Call in each step. This rank's set of tg_reason. */
unsigned tg_timer_reasons(tg_timer *timer);
