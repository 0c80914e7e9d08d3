#include "train/pipeline/monitor.h"

#define FIELD(name) .offset = offsetof(tg_logging_settings, name)

// clang-format off
static const tg_option options[] = {
    {"log-steps", "N", TG_OPTION_INTEGER, FIELD(period), .fallback = "50", .least = 1, .most = 1e15,
     .alias = "print-freq",
     .help = "log loss, learning rate and summaries every N steps, and in each epoch's last"},
    {"summary", "NAME:mean|max|min|sum", TG_OPTION_LIST, FIELD(summaries),
     .help = "also log an array of the model, or with NAME.grad its gradient; may be repeated"},
};
// clang-format on
const tg_option_group tg_logging_options = {"TensorBoard", options, TG_COUNT(options)};

tg_status tg_monitor_create(tg_monitor **monitor, const tg_logging_settings *settings, int64_t final_step,
                            tg_program *program, const tg_row *capacity, tg_workspace *workspace,
                            const tg_comm *comm)
{
    tg_monitor *m = *monitor = tg_arena_take(&workspace->host, 1, sizeof *m);
    tg_rank_load *loads = tg_arena_take(&workspace->host, comm->size, sizeof *loads);
    if (!m || !loads) return tg_workspace_status(workspace, "the log");
    *m = (tg_monitor){.period = settings->period, .final_step = final_step, .loads = loads};
    return tg_summaries_create(&m->summaries, settings->summaries, program, capacity, workspace, comm);
}

void tg_monitor_destroy(tg_monitor *monitor)
{
    if (monitor) tg_tensorboard_close(&monitor->tensorboard);
}

bool tg_monitor_logs(const tg_monitor *monitor, int64_t step, bool ends_epoch)
{
    return monitor->period && (step % monitor->period == 0 || ends_epoch || step == monitor->final_step);
}

void tg_monitor_note(tg_monitor *monitor, int64_t step, float loss, float rate)
{
    tg_tensorboard_add(&monitor->tensorboard, TG_STEP_TAGS "loss", step, loss);
    tg_tensorboard_add(&monitor->tensorboard, TG_STEP_TAGS "learning_rate", step, rate);
    tg_tensorboard_flush(&monitor->tensorboard); /* a failure comes up when the results are next written */
}
