/* When a run writes a checkpoint and when it stops early: the flags, the signals and the clock. */
#pragma once

#include "base/option.h"
#include "io/provenance.h"

typedef struct {
    bool resume;
    int64_t checkpoint_steps;
    double checkpoint_minutes;
    const char *time_limit;

    /* No flags. Of a run that goes on, or whose model is used: */
    const tg_data_identity *data; /* what it has used so far */
    const char *checkpoint;
    bool inherited; /* the flags that weren't given have been taken from that */
} tg_restart_settings;

extern const tg_option_group tg_restart_options;

/* Seconds, a number with the unit s, m, h or d, or one of SLURM's forms with ':' or '-'. 0 is no limit. */
tg_status tg_duration_parse(const char *text, double *seconds);

/* One rank's clock. Times are those of tg_seconds. */
typedef struct {
    double deadline, notice; /* the job's end, or infinity; and how long before it to stop in any case */
    double period, saved;    /* between checkpoints; and when the latest was written */
    double longest_save, latest_step, asked;
} tg_timer;

/* For a job that `began` then. SLURM_JOB_END_TIME shortens its time. */
tg_status tg_timer_start(tg_timer *timer, const tg_restart_settings *settings, double began);

/* Call when a checkpoint that `began` then is written. */
void tg_timer_saved(tg_timer *timer, double began);

/* Call in each step. The set of tg_reason that the clock and the signals give. */
unsigned tg_timer_reasons(tg_timer *timer);

/* What the weightiest of a set of reasons is called. */
const char *tg_reasons_text(unsigned reasons);
