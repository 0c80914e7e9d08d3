/* Logs the steps of training to TensorBoard: their loss and rate, and summaries of the model's arrays. Only
 * rank 0 has an open file. */
#pragma once

#include "engine/summaries.h"
#include "io/run/results.h"

typedef struct {
    int64_t period; /* in steps; 0 logs none */
    const char *const *summaries;
} tg_logging_settings;

typedef struct {
    int64_t period, final_step;
    tg_tensorboard tensorboard;
    tg_summaries summaries;
    tg_workspace workspace;
} tg_monitor;

/* For a program that an engine has laid out for `capacity`. `final_step` is the run's last, or 0. Destroy the
 * zeroed `monitor` whatever the status, on which the ranks agree. */
tg_status tg_monitor_create(tg_monitor *monitor, const tg_logging_settings *settings, int64_t final_step,
                            tg_program *program, const tg_row *capacity, tg_backend *backend,
                            const tg_comm *comm);
void tg_monitor_destroy(tg_monitor *monitor);

/* Whether the optimizer's `step`, counted from 1, is logged. */
bool tg_monitor_logs(const tg_monitor *monitor, int64_t step, bool ends_epoch);

/* Notes the outcome of a step that is logged. */
void tg_monitor_note(tg_monitor *monitor, int64_t step, float loss, float rate);
