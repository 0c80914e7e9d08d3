/* Logs a job's training steps, for the run's files. Only rank 0 has an open TensorBoard file. */
#pragma once

#include "base/option.h"
#include "io/results.h"
#include "train/pipeline/summaries.h"

typedef struct {
    int64_t period; /* in steps; 0 logs none */
    const char *const *summaries;
} tg_logging_settings;

extern const tg_option_group tg_logging_options;

typedef struct {
    int64_t period, final_step;
    tg_tensorboard tensorboard;
    tg_summaries summaries;
    tg_rank_load *loads; /* per rank */
} tg_monitor;

/* In the workspace's memory. `final_step` is --max-steps. The ranks don't agree on the status. */
tg_status tg_monitor_create(tg_monitor **monitor, const tg_logging_settings *settings, int64_t final_step,
                            tg_program *program, const tg_row *capacity, tg_workspace *workspace,
                            const tg_comm *comm);
void tg_monitor_destroy(tg_monitor *monitor); /* accepts NULL */

/* Whether the optimizer's `step`, counted from 1, is logged. */
bool tg_monitor_logs(const tg_monitor *monitor, int64_t step, bool ends_epoch);

/* Notes the outcome of a step that is logged. */
void tg_monitor_note(tg_monitor *monitor, int64_t step, float loss, float rate);
