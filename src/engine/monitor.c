#include "engine/monitor.h"

tg_status tg_monitor_create(tg_monitor *m, const tg_logging_settings *settings, int64_t final_step,
                            tg_program *program, const tg_row *capacity, tg_backend *backend,
                            const tg_comm *comm)
{
    *m = (tg_monitor){
        .period = settings->period, .final_step = final_step, .workspace = tg_workspace_for(backend)};
    return tg_comm_agree(comm, tg_summaries_create(&m->summaries, settings->summaries, program, capacity,
                                                   &m->workspace, comm));
}

void tg_monitor_destroy(tg_monitor *monitor)
{
    tg_tensorboard_close(&monitor->tensorboard);
    tg_workspace_release(&monitor->workspace);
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
